import pytest

from streamd.config.settings import Settings, load_settings
from streamd.errors import UserError

COMPLETE = """\
kafka:
  brokers: [127.0.0.1:9092]
  topics: [telemetry]
tick: 10s
state_dir: state
http:
  listen: 127.0.0.1:9464
"""


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (path := tmp_path / "streamd.yaml").write_bytes(text.encode(encoding))
        return load_settings(path)

    return load


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (COMPLETE.replace("\n", "\r\n"), "utf-8-sig"),
        (COMPLETE, "utf-16"),
        (f"---\n{COMPLETE}window:\n#  ticks: 500\n", "utf-8"),
        (COMPLETE.replace("10s", "10"), "utf-8"),
        (COMPLETE.replace("[telemetry]", "telemetry"), "utf-8"),
    ],
)
def test_a_file_as_people_save_it_means_the_same(load, text, encoding):
    assert load(text, encoding).model_dump() == load(COMPLETE).model_dump()


def test_variables_override_single_keys(load, monkeypatch):
    monkeypatch.setenv("STREAMD_KAFKA__BROKERS", "a:1,b:2")
    monkeypatch.setenv("STREAMD_TICK", "1m30s")
    monkeypatch.setenv("STREAMD_SERVICE_HOST", "as Kubernetes sets it")
    settings = load(COMPLETE)
    assert (settings.kafka.brokers, settings.tick) == (("a:1", "b:2"), 90)
    assert [topic.name for topic in settings.kafka.topics] == ["telemetry"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kafka:\n  brokres: [a]", "kafka.brokres: unknown key; did you mean brokers?"),
        ("network:\n  forbid: [{sorce: a, target: b}]", "did you mean source?"),
        ("tick: soon", "tick: 'soon' is not a duration"),
        ("tick: 0s", "tick: Input should be greater than"),
        ("tick: 1:30", "tick: '1:30' is not a duration"),
        ("kinds: {'cpu*': gage}", "kinds.cpu*: Input should be 'gauge'"),
        ("tick: 5s\ntick: 6s", "line 2: tick is set twice"),
        ("kafka:\n\tbrokers: a", "has a tab"),
        ("state_dir:\xa0a\ntick: 1", "has a no-break space"),
        ("- a\n- b", "lines of `key: value`"),
        ("maintenance: [{start: 2027-01-02, end: 2027-01-01}]", "end must be after start"),
        ("a: " + "[" * 5000, "nested too deeply"),
    ],
)
def test_a_bad_setting_names_its_key_or_line(load, text, message):
    with pytest.raises(UserError) as caught:
        load(text)
    assert message in str(caught.value)


def test_a_broken_line_is_not_quoted_because_it_may_hold_a_secret(load):
    with pytest.raises(UserError) as caught:
        load("http:\n  token: hunter2: {")
    assert "hunter2" not in str(caught.value)


def test_names_that_look_like_other_things_stay_text(load):
    settings = load(
        "kinds: {007: status, on: gauge}\nnetwork: {forbid: [{source: 010, target: no}]}"
    )
    assert list(settings.kinds) == ["007", "on"]
    assert settings.network.forbid[0].model_dump() == {"source": "010", "target": "no"}


def test_maintenance_times_without_an_offset_are_utc(load):
    settings = load("maintenance: [{start: 1970-01-02 00:00:00, end: 1970-01-03T01:00:00+01:00}]")
    blank = settings.maintenance[0].blank()
    assert (blank.start, blank.stop) == (86_400, 172_800)


def test_an_empty_file_gives_the_defaults(load):
    assert load("") == Settings()


@pytest.mark.parametrize("form", ["{},{}", '["{}", "{}"]'])
def test_any_list_in_a_variable_has_commas_or_is_json(load, monkeypatch, form):
    urls, brokers = ("http://a:9093", "http://b:9093"), ("[::1]:9092", "b:9092")
    monkeypatch.setenv("STREAMD_NOTIFY__ALERTMANAGERS", form.format(*urls))
    monkeypatch.setenv("STREAMD_HTTP__HOSTS", form.format("a", "b"))
    monkeypatch.setenv("STREAMD_KAFKA__BROKERS", form.format(*brokers))
    settings = load(COMPLETE)
    assert tuple(url.get_secret_value() for url in settings.notify.alertmanagers) == urls
    assert (settings.http.hosts, settings.kafka.brokers) == (("a", "b"), brokers)


def test_a_plain_password_goes_unencrypted_only_on_request(load):
    login = "sasl: {mechanism: PLAIN, username: sre, password: s3cret}"
    with pytest.raises(UserError, match="in the clear"):
        load(f"kafka: {{{login}}}")
    assert load(f"kafka: {{{login}, tls: true}}").kafka.protocol == "SASL_SSL"
    assert load(f"kafka: {{{login}, tls: false}}").kafka.protocol == "SASL_PLAINTEXT"
