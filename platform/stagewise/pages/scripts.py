"""The scripts that a page holds, and the policy that lets only them run."""

import base64
import hashlib
from collections.abc import Iterable, Sequence
from importlib.resources import files

_LIBRARIES = {"d3": "d3.min.js", "plot": "plot.umd.min.js"}
_SHARED = ("elements.js", "lettering.js", "arcs.js")


def asset(package: str, name: str, folder: str = "assets") -> str:
    return (files(package) / folder / name).read_text(encoding="utf-8")


def page_scripts(libraries: Iterable[str], package: str, own: Iterable[str]) -> list[str]:
    """Each library with its licence, then the shared scripts and the page's own, in one scope."""
    sources = [asset("stagewise.pages", name) for name in _SHARED]
    sources += [asset(package, name) for name in own]
    return [*map(_library, libraries), "\n".join(['"use strict";', *sources])]


def script_elements(scripts: Sequence[str]) -> str:
    return "\n".join(f"<script>{script}</script>" for script in scripts)


def policy(scripts: Sequence[str]) -> str:
    """Nothing is fetched, and only these very scripts run. A chart becomes a PNG as an image."""
    digests = (base64.b64encode(hashlib.sha256(s.encode()).digest()).decode() for s in scripts)
    allowed = " ".join(f"'sha256-{digest}'" for digest in digests)
    return (
        f"default-src 'none'; script-src {allowed}; style-src 'unsafe-inline'; "
        "img-src blob: data:; base-uri 'none'; form-action 'none'"
    )


def _library(name: str) -> str:
    licence = asset("stagewise.pages", f"{name}.LICENSE", "vendor")
    return f"/*\n{licence}*/\n{asset('stagewise.pages', _LIBRARIES[name], 'vendor')}"
