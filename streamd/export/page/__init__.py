"""The page: one HTML file with its scripts and styles inside, served live or saved."""

from streamd.export.page.assemble import live_html
from streamd.export.page.saved import save_html

__all__ = ["live_html", "save_html"]
