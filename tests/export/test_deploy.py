"""The files under deploy/, against the real tools and streamd's own settings."""

import re
import runpy
import subprocess

import pytest
import yaml

from streamd.config.settings import load_settings
from streamd.export.catalogue import CATALOGUE
from tests.servers import require
from tests.servers.prometheus import DEPLOY


@pytest.mark.parametrize(
    "command",
    [
        "promtool check rules prometheus/rules.yml",
        "promtool test rules prometheus/rules.test.yml",
        "promtool check config --syntax-only compose/prometheus.yml",
        "amtool check-config prometheus/alertmanager.yml",
    ],
)
def test_prometheus_tools_pass(command):
    require(command.split()[0])
    result = subprocess.run(command.split(), cwd=DEPLOY, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("name", ["prometheus/rules.yml", "grafana/streamd.json"])
def test_only_real_metrics_are_queried(name):
    queried = set(re.findall(r"(?<!:)streamd_\w+", (DEPLOY / name).read_text()))
    assert queried and queried <= {metric.name for metric in CATALOGUE}


def test_the_dashboard_is_what_its_program_builds():
    build = runpy.run_path(str(DEPLOY / "grafana" / "dashboard.py"))["build"]
    assert (DEPLOY / "grafana" / "streamd.json").read_text() == build() + "\n"


@pytest.mark.parametrize("folder", ["compose", "kubernetes/single"])
def test_settings_load_with_the_variables_of_the_image(folder, monkeypatch):
    for name, value in re.findall(r"(STREAMD_\w+)=(\S+)", (DEPLOY / "Dockerfile").read_text()):
        monkeypatch.setenv(name, value)
    settings = load_settings(DEPLOY / folder / "streamd.yaml")
    assert (settings.http.listen, settings.state_dir) == ("0.0.0.0:9464", "/var/lib/streamd")


def test_compose_publishes_on_loopback_only_and_mounts_files_that_exist():
    services = yaml.safe_load((DEPLOY / "compose" / "compose.yaml").read_text())["services"]
    ports = [port for service in services.values() for port in service.get("ports", [])]
    mounts = [m.split(":")[0] for service in services.values() for m in service.get("volumes", [])]
    assert {port.split(":")[0] for port in ports} == {"127.0.0.1"}
    assert {(DEPLOY / "compose" / mount).is_file() for mount in mounts if "/" in mount} == {True}
