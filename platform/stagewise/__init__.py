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
    from stagewise.api.checking import check
    from stagewise.api.comparing import compare
    from stagewise.api.grids import grid, grid_results
    from stagewise.api.queries import runs, sql
    from stagewise.api.recommending import recommend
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
    "recommend": "stagewise.api.recommending",
    "to_conll2009": "stagewise.formats.propositions",
    "to_universal_propositions": "stagewise.formats.propositions",
    "compare": "stagewise.api.comparing",
    "grid": "stagewise.api.grids",
    "grid_results": "stagewise.api.grids",
    "check": "stagewise.api.checking",
    "download": "stagewise.formats.download",
    "read_document": "stagewise.formats.reading",
    "parse_conllu": "stagewise.formats.conllu",
    "to_conllu": "stagewise.formats.conllu",
    "ConlluDataset": "stagewise.formats.datasets",
    "from_token_lists": "stagewise.formats.token_lists",
    "to_token_lists": "stagewise.formats.token_lists",
    "content_hash": "stagewise.packing",
    "score": "stagewise.api.scores",
    "import_predictions": "stagewise.api.running",
    "run": "stagewise.api.running",
    "systems": "stagewise.api.running",
    "train": "stagewise.api.running",
    "runs": "stagewise.api.queries",
    "sql": "stagewise.api.queries",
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
    "Sentence",
    "Stage",
    "StagewiseError",
    "StagewiseWarning",
    "Token",
    "check",
    "compare",
    "content_hash",
    "download",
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
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'stagewise' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)
