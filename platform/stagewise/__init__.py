"""Stagewise: evaluate NLP systems stage by stage, and build the best hybrid pipeline."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from stagewise.contract import CombiningSystem, Dataset, NLPSystem
from stagewise.document import Document
from stagewise.errors import (
    AdapterError,
    InputError,
    StagewiseError,
    StagewiseWarning,
    unknown_name,
    warn,
)
from stagewise.files import write_atomically
from stagewise.home import home_folder
from stagewise.sentence import Argument, Multiword, Sentence, Token
from stagewise.settings import setting
from stagewise.stages import Stage

if TYPE_CHECKING:
    from stagewise.api.annotating import Pipeline, annotate
    from stagewise.api.checking import check
    from stagewise.api.comparing import compare
    from stagewise.api.exporting import export
    from stagewise.api.grids import grid, grid_results
    from stagewise.api.queries import runs, sql
    from stagewise.api.recommending import recommend
    from stagewise.api.reporting import write_report
    from stagewise.api.running import import_predictions, run, systems, train
    from stagewise.api.scores import score
    from stagewise.formats.conllu import parse_conllu, to_conllu
    from stagewise.formats.datasets import ConlluDataset
    from stagewise.formats.download import download
    from stagewise.formats.propositions import to_conll2009, to_universal_propositions
    from stagewise.formats.reading import read_document
    from stagewise.formats.token_lists import from_token_lists, to_token_lists
    from stagewise.packing import content_hash

__version__ = "0.1.0"

# Imported on first use, so that an adapter or `stagewise score` does not wait for pandas and SQL.
_LAZY = {
    "ConlluDataset": "stagewise.formats.datasets",
    "Pipeline": "stagewise.api.annotating",
    "annotate": "stagewise.api.annotating",
    "check": "stagewise.api.checking",
    "compare": "stagewise.api.comparing",
    "content_hash": "stagewise.packing",
    "download": "stagewise.formats.download",
    "export": "stagewise.api.exporting",
    "from_token_lists": "stagewise.formats.token_lists",
    "grid": "stagewise.api.grids",
    "grid_results": "stagewise.api.grids",
    "import_predictions": "stagewise.api.running",
    "parse_conllu": "stagewise.formats.conllu",
    "read_document": "stagewise.formats.reading",
    "recommend": "stagewise.api.recommending",
    "run": "stagewise.api.running",
    "runs": "stagewise.api.queries",
    "score": "stagewise.api.scores",
    "sql": "stagewise.api.queries",
    "systems": "stagewise.api.running",
    "to_conll2009": "stagewise.formats.propositions",
    "to_conllu": "stagewise.formats.conllu",
    "to_token_lists": "stagewise.formats.token_lists",
    "to_universal_propositions": "stagewise.formats.propositions",
    "train": "stagewise.api.running",
    "write_report": "stagewise.api.reporting",
}

__all__ = [
    "AdapterError",
    "Argument",
    "CombiningSystem",
    "ConlluDataset",
    "Dataset",
    "Document",
    "InputError",
    "Multiword",
    "NLPSystem",
    "Pipeline",
    "Sentence",
    "Stage",
    "StagewiseError",
    "StagewiseWarning",
    "Token",
    "annotate",
    "check",
    "compare",
    "content_hash",
    "download",
    "export",
    "from_token_lists",
    "grid",
    "grid_results",
    "home_folder",
    "import_predictions",
    "parse_conllu",
    "read_document",
    "recommend",
    "run",
    "runs",
    "score",
    "setting",
    "sql",
    "systems",
    "to_conll2009",
    "to_conllu",
    "to_token_lists",
    "to_universal_propositions",
    "train",
    "unknown_name",
    "warn",
    "write_atomically",
    "write_report",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'stagewise' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)
