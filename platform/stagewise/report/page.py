"""Puts the content, the scripts and the styles into one HTML file."""

import base64
import gzip
import hashlib
import html
import json
from importlib.resources import files
from string import Template

from stagewise.report.boards import Json

_LIBRARIES = {"d3.min.js": "d3.LICENSE", "plot.umd.min.js": "plot.LICENSE"}
_STYLES = ("page.css", "tables.css", "figures.css")
# They share one scope, and `main.js` starts the page.
_SCRIPTS = (
    "elements.js",
    "content.js",
    "address.js",
    "choices.js",
    "glossary.js",
    "figures.js",
    "saving.js",
    "recommendation.js",
    "reasons.js",
    "panels.js",
    "significance.js",
    "leaderboard.js",
    "speed.js",
    "curves.js",
    "confusions.js",
    "explorer.js",
    "sentences.js",
    "finding.js",
    "searching.js",
    "arcs.js",
    "marking.js",
    "example.js",
    "examples.js",
    "main.js",
)


def report_page(content: Json) -> str:
    scripts = [
        f"/*\n{_read('vendor', licence)}*/\n{_read('vendor', library)}"
        for library, licence in _LIBRARIES.items()
    ]
    scripts.append("\n".join(['"use strict";', *(_read("assets", name) for name in _SCRIPTS)]))
    return Template(_read("assets", "page.html")).substitute(
        title=html.escape(f"{content['dataset']} ({content['split']})"),
        policy=_policy(scripts),
        style="\n".join(_read("assets", name) for name in _STYLES),
        content=_packed(content),
        scripts="\n".join(f"<script>{script}</script>" for script in scripts),
    )


def _packed(content: Json) -> str:
    """Base64 has no markup, so no word or name can end its element."""
    text = json.dumps(content, separators=(",", ":"), allow_nan=False)
    return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()


def _policy(scripts: list[str]) -> str:
    """Nothing is fetched, and only these very scripts run. A chart becomes a PNG as an image."""
    digests = (base64.b64encode(hashlib.sha256(s.encode()).digest()).decode() for s in scripts)
    allowed = " ".join(f"'sha256-{digest}'" for digest in digests)
    return (
        f"default-src 'none'; script-src {allowed}; style-src 'unsafe-inline'; "
        "img-src blob: data:; base-uri 'none'; form-action 'none'"
    )


def _read(folder: str, name: str) -> str:
    return (files("stagewise.report") / folder / name).read_text(encoding="utf-8")
