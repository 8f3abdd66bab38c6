"""Puts the content, the scripts and the styles into one HTML file."""

import base64
import gzip
import html
import json
from string import Template

from stagewise.pages.scripts import asset, page_scripts, policy, script_elements
from stagewise.report.leaderboards import Json

_STYLES = ("page.css", "tables.css", "figures.css")
# They share one scope, and `main.js` starts the page.
_SCRIPTS = (
    "content.js",
    "names.js",
    "address.js",
    "choices.js",
    "glossary.js",
    "figures.js",
    "saving.js",
    "tables.js",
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
    "marking.js",
    "example.js",
    "examples.js",
    "main.js",
)


def report_page(content: Json) -> str:
    scripts = page_scripts(["d3", "plot"], "stagewise.report", _SCRIPTS)
    return Template(asset("stagewise.report", "page.html")).substitute(
        title=html.escape(f"{content['dataset']} ({content['split']})"),
        policy=policy(scripts),
        style="\n".join(asset("stagewise.report", name) for name in _STYLES),
        content=_packed(content),
        scripts=script_elements(scripts),
    )


def _packed(content: Json) -> str:
    """The content as gzipped JSON in base64, so that no word or name can end its element."""
    text = json.dumps(content, separators=(",", ":"), allow_nan=False)
    return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()
