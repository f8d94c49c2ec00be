"""Who may read and write, and what a bad start says."""

import logging
import socket
import ssl

import httpx
import pytest
import trustme
from pydantic import ValidationError
from starlette.requests import Request

from streamd.config.export import HttpSettings, MetricsSettings, NotifySettings
from streamd.errors import UserError
from streamd.export.access import Access
from streamd.export.server import HttpServer
from streamd.snapshot import Board
from tests.export.boards import serve, snapshot_of

TOKEN = "sesame-7f3a"
BEARER = {"authorization": f"Bearer {TOKEN}"}
REQUESTS = ("GET /healthz", "GET /metrics", "GET /", "GET /api/v1/network", "POST /api/v1/forget")


@pytest.fixture(scope="module")
def snapshot():
    return snapshot_of()


def statuses(access, **headers):
    def status(line):
        method, path = line.split()
        pairs = [(k.encode(), v.encode()) for k, v in {"host": "127.0.0.1", **headers}.items()]
        scope = {"type": "http", "method": method, "path": path, "headers": pairs}
        refusal = access.refusal(Request(scope))
        return refusal.status_code if refusal else 200

    return [status(line) for line in REQUESTS]


@pytest.mark.parametrize(
    ("loopback", "settings", "headers", "expected"),
    [
        #                                        probe metrics page API write
        (True, {}, {}, [200, 200, 200, 200, 200]),
        (True, {}, {"host": "rebound.example:9464"}, [200, 403, 403, 403, 403]),
        (True, {}, {"origin": "http://127.0.0.1:8000"}, [200, 200, 200, 200, 403]),
        (True, {"token": TOKEN}, {}, [200, 401, 401, 401, 401]),
        (False, {}, {}, [200, 200, 403, 403, 403]),
        (False, {}, {"host": "streamd:9464"}, [200, 200, 403, 403, 403]),
        (False, {}, {"authorization": "Bearer "}, [200, 200, 403, 403, 403]),
        (False, {"open": True}, {}, [200, 200, 200, 200, 403]),
        (False, {"open": True}, {"host": "rebound.example"}, [200, 200, 403, 403, 403]),
        (False, {"open": True, "token": TOKEN}, {}, [200, 401, 200, 200, 401]),
        (False, {"token": TOKEN}, {}, [200, 401, 401, 401, 401]),
        (False, {"token": TOKEN}, {**BEARER, "host": "any.example"}, [200] * 5),
        (False, {"token": TOKEN}, {**BEARER, "origin": "null"}, [200, 200, 200, 200, 403]),
    ],
)
def test_rules_of_access(loopback, settings, headers, expected):
    assert statuses(Access(HttpSettings(**settings), loopback), **headers) == expected


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:9464", 200),
        ("[::1]:9464", 200),
        ("Page.Example", 200),
        ("alias.example:1", 200),
        ("localhost.rebound.example", 403),
        ("127.0.0.1.rebound.example", 403),
        ("[", 403),
        ("", 403),
    ],
)
def test_only_known_host_names_are_served(host, status):
    settings = HttpSettings(public_url="https://page.example/streamd", hosts="alias.example")
    assert statuses(Access(settings, True), host=host)[3] == status


def test_a_web_page_cannot_make_the_daemon_forget(snapshot):
    body = b'{"stream": "db"}'
    json = {"content-type": "application/json"}
    with serve(snapshot) as served:
        for headers in [
            {**json, "origin": "https://other.example"},
            {**json, "host": "rebound.example"},
            {"content-type": "text/plain"},
            {"content-type": "application/x-www-form-urlencoded"},
            {},
        ]:
            answer = served.client.post("/api/v1/forget", content=body, headers=headers)
            assert answer.is_client_error
            assert "access-control-allow-origin" not in answer.headers
        assert served.client.get("/api/v1/forget?stream=db").status_code == 405
        assert served.forgotten == []
        assert served.client.post("/api/v1/forget", content=body, headers=json).status_code == 202


def test_the_token_comes_from_a_file_and_reaches_no_log(snapshot, tmp_path, caplog):
    (tmp_path / "token").write_text(f"{TOKEN}\n")
    caplog.set_level(logging.DEBUG)
    with serve(snapshot, token_file=tmp_path / "token") as served:
        get = served.client.get
        assert get("/api/v1/network", headers=BEARER).status_code == 200
        assert get("/api/v1/network", auth=("anyone", TOKEN)).status_code == 200
        assert get("/").headers["www-authenticate"].startswith("Basic")
        for wrong in (b"Bearer sesame", b"Basic ???x", b"Bearer \xff", b"Basic"):
            assert get("/api/v1/openapi.json", headers={"authorization": wrong}).status_code == 401
    assert TOKEN not in caplog.text + repr(HttpSettings(token=TOKEN))


def test_tls(snapshot, tmp_path):
    authority = trustme.CA()
    issued = authority.issue_cert("127.0.0.1")
    issued.cert_chain_pems[0].write_to_path(tmp_path / "cert")
    issued.private_key_pem.write_to_path(tmp_path / "key")
    trust = ssl.create_default_context()
    authority.configure_trust(trust)
    with serve(
        snapshot, verify=trust, tls_cert=tmp_path / "cert", tls_key=tmp_path / "key"
    ) as served:
        assert served.url.startswith("https://")
        assert served.client.get("/healthz").text == "ok\n"
        with pytest.raises(httpx.TransportError):
            served.client.get(served.url.replace("https", "http"))


def server_with(**settings):
    http = HttpSettings(**{"listen": "127.0.0.1:0", **settings})
    return HttpServer(http, MetricsSettings(), lambda: Board({}), print)


@pytest.mark.parametrize(
    ("key", "content"),
    [("tls_cert", "no PEM"), ("tls_cert", None), ("token_file", " \n"), ("token_file", None)],
)
def test_a_bad_file_names_its_setting(tmp_path, key, content):
    if content is not None:
        (tmp_path / "file").write_text(content)
    with pytest.raises(UserError, match=f"http.{key}"):
        server_with(**{key: tmp_path / "file"}).start()


def test_a_taken_port_is_refused_and_a_stopped_server_frees_its_own():
    first = server_with()
    first.start()
    address = first.url.removeprefix("http://")
    with pytest.raises(UserError, match=f"{address}.*in use"):
        server_with(listen=address).start()
    assert first.alive
    first.stop()
    assert not first.alive
    socket.create_server(("127.0.0.1", int(address.split(":")[1]))).close()


@pytest.mark.parametrize("listen", ["9464", "host", "host:65536", "http://host:1", "host:-1"])
def test_a_bad_address_is_refused(listen):
    with pytest.raises(ValidationError, match="HOST:PORT"):
        HttpSettings(listen=listen)


@pytest.mark.parametrize(
    "url", [f"ftp://{TOKEN}@host", f"http://me:{TOKEN}", f"http://h/\n{TOKEN}"]
)
def test_a_bad_url_is_refused_without_being_shown(url):
    with pytest.raises(ValidationError, match="expected a URL") as refusal:
        NotifySettings(webhook=url)
    assert TOKEN not in str(refusal.value)
