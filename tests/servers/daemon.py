"""`streamd run` as a process of its own, and ways to feed it."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path

import yaml
from kafka import KafkaProducer
from prometheus_client.parser import text_string_to_metric_families

from streamd.ingest.formats.native import encode_native
from tests.servers import free_port, wait_for

# The variable names another installation's command to test, such as that of a wheel.
INSTALLED = os.environ.get("COMMAND_UNDER_TEST")
COMMAND = [INSTALLED] if INSTALLED else [sys.executable, "-m", "streamd"]
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def streamd(*arguments, status=0):
    """Run a command to its end."""
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done


def send(broker, topic, records, **options):
    """Send (value, partition[, key]) records. A value is bytes, None, or an object for JSON."""
    with contextlib.closing(KafkaProducer(bootstrap_servers=broker.address, **options)) as producer:
        for value, partition, *key in records:
            raw = value if value is None or isinstance(value, bytes) else json.dumps(value).encode()
            producer.send(topic, raw, *key, partition=partition)
        producer.flush()


def spread(events, partitions):
    """Records that give each stream a partition."""
    return list(zip(encode_native(events), (events.stream % partitions).tolist(), strict=True))


def committed(broker, topic):
    with broker.admin() as admin:
        offsets = admin.list_group_offsets(topic)[topic]
    return {place.partition: at.offset for place, at in offsets.items()}


def edges_of(document):
    return {(edge["source"], edge["target"]): edge for edge in document["edges"]}


class Streamd(contextlib.AbstractContextManager):
    """Started on entry and killed on exit. Sections of the settings are keyword arguments."""

    def __init__(self, folder, address, topic, environment=None, **settings):
        self.folder, self._environment = Path(folder), environment or {}
        self.folder.mkdir(parents=True, exist_ok=True)
        listen = f"127.0.0.1:{free_port()}"
        self.url, self.config = f"http://{listen}", self.folder / "streamd.yaml"
        kafka = {"brokers": [address], "topics": [topic], "group": topic}
        defaults = {"state_dir": str(self.folder / "state"), "http": {"listen": listen}}
        self.settings = defaults | settings | {"kafka": kafka | settings.get("kafka", {})}
        self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    def start(self):
        self.config.write_text(yaml.safe_dump(self.settings))
        with (self.folder / "streamd.log").open("ab") as log:
            command = [*COMMAND, "run", "--config", self.config]
            self.process = subprocess.Popen(command, stderr=log, env=os.environ | self._environment)
        self.wait(lambda: self.get("/healthz"), "the start")
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def terminate(self):
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(10)

    @contextlib.contextmanager
    def paused(self):
        self.process.send_signal(signal.SIGSTOP)
        yield
        self.process.send_signal(signal.SIGCONT)

    def log(self):
        return (self.folder / "streamd.log").read_text()

    def wait(self, condition, what="the condition", seconds=120):
        def checked():
            assert self.process.poll() is None, self.log()
            assert "Traceback" not in self.log()
            return condition()

        try:
            return wait_for(checked, seconds, what)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.log()[-3000:]}") from None

    def get(self, path, body=None):
        """The status and the text. With a body, this is a POST."""
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(
            self.url + path, data, {"content-type": "application/json"}
        )
        try:
            with _direct.open(request, timeout=60) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()

    def samples(self, name):
        families = text_string_to_metric_families(self.get("/metrics")[1])
        return [sample for family in families for sample in family.samples if sample.name == name]

    def metric(self, name, **labels):
        """The sum of the series that have these labels."""
        return sum(s.value for s in self.samples(name) if labels.items() <= s.labels.items())

    def outcomes(self):
        return {s.labels["outcome"]: s.value for s in self.samples("streamd_events_total")}

    def accepted(self):
        return json.loads(self.get("/api/v1/status")[1])["accepted"]

    def network_of(self, accepted, name=""):
        """The network, if it is served here and was inferred from exactly this many events."""
        status, text = self.get("/api/v1/network" + (f"?network={name}" if name else ""))
        document = json.loads(text)
        return status == 200 and document["graph"]["events"]["accepted"] == accepted and document

    def network(self, accepted, name="", seconds=120):
        what = f"a network of {accepted} events"
        return self.wait(lambda: self.network_of(accepted, name), what, seconds)
