"""The manual describes the product as it is."""

import re
import shlex
from pathlib import Path

import pytest

from streamd.cli import COMMANDS
from streamd.config.settings import load_settings
from tests.config.manual import page
from tests.servers.daemon import streamd

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These need a broker, or never end.
NOT_RUN = re.compile(r"streamd (run|demo|produce)\b|--brokers|--topic")


def blocks(path, language):
    return re.findall(rf"^```{language}\n(.*?)^```", path.read_text(), re.DOTALL | re.MULTILINE)


def test_the_settings_page_is_made_from_the_code():
    assert (ROOT / "docs" / "settings.md").read_text() == page()


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere_and_settings_examples_load(path, tmp_path):
    for target in re.findall(r"\]\((?!http)([^)#]+)", path.read_text()):
        assert (path.parent / target).exists(), target
    for text in blocks(path, "yaml"):
        if "scrape_configs" not in text:
            (file := tmp_path / "streamd.yaml").write_text(text)
            load_settings(file)


def test_the_readme_lists_every_page_and_command():
    readme = PAGES[0].read_text()
    assert [path.name for path in PAGES[1:] if f"docs/{path.name}" not in readme] == []
    assert [name for name in COMMANDS if f"streamd {name}" not in readme] == []


def test_the_readmes_commands_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = [line for block in blocks(PAGES[0], "sh") for line in block.splitlines()]
    commands = [line for line in lines if line.startswith("streamd ") and not NOT_RUN.search(line)]
    assert len(commands) >= 5
    for command in commands:
        words, _, output = command.partition(" #")[0].partition(" > ")
        printed = streamd(*shlex.split(words)[1:]).stdout
        if output:
            Path(output.strip()).write_text(printed)
