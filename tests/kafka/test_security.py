"""TLS, mutual TLS, PLAIN and SCRAM against a real broker, with both clients."""

import logging
from contextlib import ExitStack

import pytest
import trustme
from cryptography.hazmat.primitives import serialization

from streamd.config.limits import Limits
from streamd.errors import UserError
from streamd.events import Events
from streamd.ingest.kafka import open_source, send_events
from tests.kafka.feeds import CLIENTS, feed_of, settings_for
from tests.servers import require
from tests.servers.kafka import Broker

PASSWORD, WRONG_PASSWORD, KEY_PASSWORD = "right-s3cret", "wrong-s3cret", "key-s3cret"
MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")


def private_key(certificate, encryption):
    key = serialization.load_pem_private_key(certificate.private_key_pem.bytes(), None)
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, encryption
    )


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    ours, other = trustme.CA(), trustme.CA()
    locked = serialization.BestAvailableEncryption(KEY_PASSWORD.encode())
    for name, authority in ("ours", ours), ("other", other):
        authority.cert_pem.write_to_path(folder / f"{name}-ca.pem")
        user = authority.issue_cert("user.example")
        user.cert_chain_pems[0].write_to_path(folder / f"{name}-user.pem")
        (folder / f"{name}-user.key").write_bytes(private_key(user, locked))
    for name, host in ("server", "127.0.0.1"), ("misnamed", "elsewhere.example"):
        server = ours.issue_cert(host)
        key = private_key(server, serialization.NoEncryption())
        (folder / f"{name}.pem").write_bytes(key + server.cert_chain_pems[0].bytes())
    (folder / "password").write_text(f"{PASSWORD}\n")
    return folder


@pytest.fixture(scope="module")
def secure(tmp_path_factory, files):
    require("java", "mvn")
    login = "org.apache.kafka.common.security.{} required{};"
    scram = login.format("scram.ScramLoginModule", "")
    properties = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": (files / "server.pem").as_posix(),
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": (files / "ours-ca.pem").as_posix(),
        "listener.name.mutual.ssl.client.auth": "required",
        "listener.name.misnamed.ssl.keystore.location": (files / "misnamed.pem").as_posix(),
        "sasl.enabled.mechanisms": ",".join(MECHANISMS),
        "listener.name.login.plain.sasl.jaas.config": login.format(
            "plain.PlainLoginModule", f' user_sre="{PASSWORD}"'
        ),
        "listener.name.login.scram-sha-256.sasl.jaas.config": scram,
        "listener.name.login.scram-sha-512.sasl.jaas.config": scram,
    }
    listeners = {"TLS": "SSL", "MUTUAL": "SSL", "MISNAMED": "SSL", "LOGIN": "SASL_SSL"}
    users = [f"--add-scram={name}=[name=sre,password={PASSWORD}]" for name in MECHANISMS[1:]]
    folder = tmp_path_factory.mktemp("secure")
    with Broker(folder, None, listeners, properties, users).running() as broker:
        yield broker


def identity(files, authority):
    user = {
        "cert_file": files / f"{authority}-user.pem",
        "key_file": files / f"{authority}-user.key",
    }
    return {"ca_file": files / "ours-ca.pem", "password": KEY_PASSWORD, **user}


@pytest.mark.parametrize("way", ["TLS", "MUTUAL", *MECHANISMS])
def test_records_are_written_and_read(secure, files, client, way):
    more = {"brokers": [secure.addresses.get(way, secure.addresses["LOGIN"])]}
    more["tls"] = identity(files, "ours") if way == "MUTUAL" else {"ca_file": files / "ours-ca.pem"}
    if way in MECHANISMS:
        more["sasl"] = {"mechanism": way, "username": "sre", "password_file": files / "password"}
    topic = f"{way}-{client}"
    settings = settings_for(secure, client, topic, **more)
    send_events([Events.from_rows([(1, "a", 7.0)])], settings, topic)
    with feed_of(settings) as feed:
        assert feed.catch_up().values == [7]


def test_each_refusal_names_its_cause_and_no_secret(secure, files, caplog):
    caplog.set_level(logging.DEBUG)
    trust = {"ca_file": files / "ours-ca.pem"}
    wrong = {"username": "sre", "password": WRONG_PASSWORD}
    cases = [
        *(("LOGIN", trust, wrong | {"mechanism": name}, "authentication") for name in MECHANISMS),
        ("TLS", {"ca_file": files / "other-ca.pem"}, None, "certificate verify failed"),
        ("TLS", True, None, "certificate verify failed"),
        ("MISNAMED", trust, None, "certificate verify failed"),
        ("MUTUAL", trust, None, "cannot connect"),
        ("MUTUAL", identity(files, "other"), None, "cannot connect"),
    ]
    topic, said = secure.create_topic(), []
    with ExitStack() as stack:
        feeds = []
        for listener, tls, sasl, cause in cases:
            for client in CLIENTS:
                brokers = [secure.addresses[listener]]
                settings = settings_for(secure, client, topic, brokers=brokers, tls=tls, sasl=sasl)
                feeds.append((stack.enter_context(feed_of(settings)), cause))
                said += [repr(settings), settings.model_dump_json(), feeds[-1][0].poll().obstacle]
        for feed, cause in feeds:
            said.append(feed.until(lambda poll: poll.obstacle))
            assert cause in said[-1].lower()
            assert not feed.last.connected
    assert "s3cret" not in " ".join([*said, caplog.text])


def test_unusable_files_are_refused_at_once(secure, files, client):
    sasl = {"mechanism": "PLAIN", "username": "sre", "password_file": files / "absent"}
    for more, cause in [
        ({"tls": {"ca_file": files / "password"}}, "cannot load the authorities"),
        ({"tls": identity(files, "ours") | {"password": WRONG_PASSWORD}}, "the key's password"),
        ({"sasl": sasl, "tls": True}, "cannot read the password"),
    ]:
        with pytest.raises(UserError, match=cause):
            open_source(settings_for(secure, client, "any", **more), Limits())
