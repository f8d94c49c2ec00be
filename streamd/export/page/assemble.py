"""Joins the page's parts into one file that can run nothing else, and ask no other site."""

import base64
import hashlib
from functools import cache
from pathlib import Path
from string import Template

from streamd.export.text import to_json

FOLDER = Path(__file__).parent
# They share one scope, and each uses only the ones before it while it loads.
SCRIPTS = ("dom", "source", "layout", "scope", "graph", "charts", "details", "triage", "status")


@cache
def live_html() -> str:
    """The page that reads the API."""
    return assemble(None)


def assemble(answers: list[dict[str, object]] | None) -> str:
    """With `answers`, the page reads those in place of the API."""
    licences = _read(*sorted(FOLDER.glob("vendor/*.LICENSE")))
    libraries = f"/*\n{licences}*/\n{_read(*sorted(FOLDER.glob('vendor/*.js')))}"
    script = _read(*(FOLDER / "scripts" / f"{name}.js" for name in (*SCRIPTS, "main")))
    policy = (
        f"default-src 'none'; script-src {_digest(libraries)} {_digest(script)}; "
        "style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'; "
        f"""connect-src '{"self" if answers is None else "none"}'"""
    )
    return Template(_read(FOLDER / "index.html")).substitute(
        policy=policy,
        style=_read(*FOLDER.glob("vendor/*.css"), FOLDER / "style.css"),
        # No text of a user's may end the script element that holds it.
        saved=to_json(answers).replace("<", "\\u003c"),
        libraries=libraries,
        script=script,
    )


def _read(*paths: Path) -> str:
    return "\n".join(path.read_text("utf-8") for path in paths)


def _digest(script: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
