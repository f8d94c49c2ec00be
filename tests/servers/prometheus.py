"""Real Prometheus and Alertmanager, and a webhook for them to call. Each is a context manager.

with webhook() as hook, alertmanager(folder, hook.url) as manager:
    with prometheus(folder, daemon_url, manager.url) as server:
        server.query("streamd_edge_gamma")
"""

import json
import shutil
import subprocess
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import yaml

from tests.servers import free_port, require, wait_for

DEPLOY = Path(__file__).parents[2] / "deploy"
http = httpx.Client(trust_env=False, timeout=30)


@dataclass
class Prometheus:
    url: str

    def query(self, expression):
        """The (labels, value) of each series, now."""
        answer = http.get(f"{self.url}/api/v1/query", params={"query": expression}).json()
        assert answer["status"] == "success", answer
        return [(row["metric"], float(row["value"][1])) for row in answer["data"]["result"]]


@dataclass
class Alertmanager:
    url: str

    def firing(self):
        return http.get(f"{self.url}/api/v2/alerts").json()


@dataclass
class Webhook:
    """Answers with `status`, once `gate` is open. `bodies` holds the JSON that it accepted."""

    url: str = ""
    status: int = 200
    bodies: list = field(default_factory=list)
    gate: threading.Event = field(default_factory=threading.Event)

    def alerts(self, status):
        return [one for body in self.bodies for one in body["alerts"] if one["status"] == status]


@contextmanager
def prometheus(folder, target_url, alertmanager_url=None):
    """Scrapes the target, and evaluates the shipped rules, twice a second."""
    require("prometheus")

    def static(url):
        return {"static_configs": [{"targets": [urlsplit(url).netloc]}]}

    config = {
        "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
        "rule_files": [str(DEPLOY / "prometheus" / "rules.yml")],
        "scrape_configs": [{"job_name": "streamd", **static(target_url)}],
        "alerting": {"alertmanagers": [static(alertmanager_url)] if alertmanager_url else []},
    }
    flags = [f"--storage.tsdb.path={folder / 'tsdb'}", "--rules.alert.resend-delay=1s"]
    with _run("prometheus", folder, config, flags) as url:
        yield Prometheus(url)


@contextmanager
def alertmanager(folder, webhook_url):
    """The shipped route, without its waits, to a webhook."""
    program = "alertmanager" if shutil.which("alertmanager") else "prometheus-alertmanager"
    require(program)
    config = yaml.safe_load((DEPLOY / "prometheus" / "alertmanager.yml").read_text())
    config["route"].update(group_wait="0s", group_interval="1s")
    config["receivers"][0]["webhook_configs"] = [{"url": webhook_url, "send_resolved": True}]
    flags = [f"--storage.path={folder / 'alerts'}", "--cluster.listen-address="]
    with _run(program, folder, config, flags) as url:
        yield Alertmanager(url)


@contextmanager
def webhook():
    hook = Webhook()
    hook.gate.set()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            hook.gate.wait()
            status = hook.status
            if status == 200:
                hook.bodies.append(body)
            self.send_response(status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        hook.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield hook
        finally:
            hook.gate.set()
            server.shutdown()


@contextmanager
def _run(program, folder, config, flags):
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{program}.yml"
    path.write_text(yaml.safe_dump(config))
    address = f"127.0.0.1:{free_port()}"
    command = [program, f"--config.file={path}", f"--web.listen-address={address}", *flags]
    with (
        (folder / f"{program}.log").open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=log) as process,
    ):

        def ready():
            assert process.poll() is None, Path(log.name).read_text()
            try:
                return http.get(f"http://{address}/-/ready").is_success
            except httpx.TransportError:
                return False

        try:
            wait_for(ready, what=f"{program} being ready")
            yield f"http://{address}"
        finally:
            process.kill()
