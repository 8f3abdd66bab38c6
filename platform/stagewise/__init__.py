"""Stagewise: evaluate NLP systems stage by stage, and build the best hybrid pipeline."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from stagewise.core.contract import CombiningSystem, Dataset, NLPSystem
from stagewise.core.document import Document, _rebuild
from stagewise.core.errors import (
    AdapterError,
    InputError,
    StagewiseError,
    StagewiseWarning,
    unknown_name,
    warn,
)
from stagewise.core.files import write_atomically
from stagewise.core.home import home_folder
from stagewise.core.sentence import MALFORMED, Argument, Multiword, Sentence, Span, Token
from stagewise.core.settings import setting
from stagewise.core.stages import Stage
from stagewise.core.value_kinds import check_table

if TYPE_CHECKING:
    from stagewise.auditing.auditing import audit
    from stagewise.comparison.agreement import agree
    from stagewise.comparison.comparing import compare
    from stagewise.comparison.finding import find
    from stagewise.comparison.ranking_treebanks import rank
    from stagewise.comparison.rescoring import rescore
    from stagewise.comparison.stored_output import predictions
    from stagewise.conformance.checking import check
    from stagewise.core.calibration import Calibration
    from stagewise.core.children import ChildProcess
    from stagewise.core.trees import are_trees
    from stagewise.datasets.downloading import download
    from stagewise.datasets.files import ConlluDataset
    from stagewise.deploy.exporting import export
    from stagewise.deploy.many_files import annotate_files
    from stagewise.deploy.pipeline import Pipeline, annotate
    from stagewise.experiments.commands import import_predictions, run, train
    from stagewise.experiments.inventory import stored_models
    from stagewise.figures.plotting import plot
    from stagewise.formats.conllu import parse_conllu, to_conllu
    from stagewise.formats.decoding import read_lines
    from stagewise.formats.json_lines import to_dict
    from stagewise.formats.packing import content_hash
    from stagewise.formats.propositions import to_conll2009, to_universal_propositions
    from stagewise.formats.reading import read_document
    from stagewise.formats.token_lists import from_token_lists, to_token_lists
    from stagewise.formats.toml_tables import read_toml
    from stagewise.grids.running import grid, grid_results
    from stagewise.recommendation.recommending import recommend
    from stagewise.registry.catalogue import systems
    from stagewise.report.writing import write_report
    from stagewise.scoring.declaring import factor, metric
    from stagewise.scoring.files import multiword_loss, score
    from stagewise.serving.running import serve
    from stagewise.storage.deleting import delete
    from stagewise.storage.merging import merge
    from stagewise.storage.queries import runs, sql
    from stagewise.storage.renaming import rename

__version__ = "0.2.0"

# Pickles name the modules that these had in the first release, and an adapter that is passed as
# an object is known by its pickle. New names would break the former and retrain the latter.
for _pickled in (Argument, Document, Multiword, Sentence, Stage, Token, _rebuild):
    _released = _pickled.__module__.replace(".core.", ".")
    sys.modules[_released] = sys.modules[_pickled.__module__]
    _pickled.__module__ = _released

# Imported on first use, so that an adapter or `stagewise score` does not wait for pandas and SQL.
_LAZY = {
    "Calibration": "stagewise.core.calibration",
    "ChildProcess": "stagewise.core.children",
    "ConlluDataset": "stagewise.datasets.files",
    "Pipeline": "stagewise.deploy.pipeline",
    "agree": "stagewise.comparison.agreement",
    "annotate": "stagewise.deploy.pipeline",
    "annotate_files": "stagewise.deploy.many_files",
    "are_trees": "stagewise.core.trees",
    "audit": "stagewise.auditing.auditing",
    "check": "stagewise.conformance.checking",
    "compare": "stagewise.comparison.comparing",
    "content_hash": "stagewise.formats.packing",
    "delete": "stagewise.storage.deleting",
    "download": "stagewise.datasets.downloading",
    "export": "stagewise.deploy.exporting",
    "factor": "stagewise.scoring.declaring",
    "find": "stagewise.comparison.finding",
    "from_token_lists": "stagewise.formats.token_lists",
    "grid": "stagewise.grids.running",
    "grid_results": "stagewise.grids.running",
    "import_predictions": "stagewise.experiments.commands",
    "merge": "stagewise.storage.merging",
    "metric": "stagewise.scoring.declaring",
    "multiword_loss": "stagewise.scoring.files",
    "parse_conllu": "stagewise.formats.conllu",
    "plot": "stagewise.figures.plotting",
    "predictions": "stagewise.comparison.stored_output",
    "rank": "stagewise.comparison.ranking_treebanks",
    "read_document": "stagewise.formats.reading",
    "read_lines": "stagewise.formats.decoding",
    "read_toml": "stagewise.formats.toml_tables",
    "recommend": "stagewise.recommendation.recommending",
    "rename": "stagewise.storage.renaming",
    "rescore": "stagewise.comparison.rescoring",
    "run": "stagewise.experiments.commands",
    "runs": "stagewise.storage.queries",
    "score": "stagewise.scoring.files",
    "serve": "stagewise.serving.running",
    "sql": "stagewise.storage.queries",
    "stored_models": "stagewise.experiments.inventory",
    "systems": "stagewise.registry.catalogue",
    "to_conll2009": "stagewise.formats.propositions",
    "to_conllu": "stagewise.formats.conllu",
    "to_dict": "stagewise.formats.json_lines",
    "to_token_lists": "stagewise.formats.token_lists",
    "to_universal_propositions": "stagewise.formats.propositions",
    "train": "stagewise.experiments.commands",
    "write_report": "stagewise.report.writing",
}

__all__ = [
    "MALFORMED",
    "AdapterError",
    "Argument",
    "Calibration",
    "ChildProcess",
    "CombiningSystem",
    "ConlluDataset",
    "Dataset",
    "Document",
    "InputError",
    "Multiword",
    "NLPSystem",
    "Pipeline",
    "Sentence",
    "Span",
    "Stage",
    "StagewiseError",
    "StagewiseWarning",
    "Token",
    "agree",
    "annotate",
    "annotate_files",
    "are_trees",
    "audit",
    "check",
    "check_table",
    "compare",
    "content_hash",
    "delete",
    "download",
    "export",
    "factor",
    "find",
    "from_token_lists",
    "grid",
    "grid_results",
    "home_folder",
    "import_predictions",
    "merge",
    "metric",
    "multiword_loss",
    "parse_conllu",
    "plot",
    "predictions",
    "rank",
    "read_document",
    "read_lines",
    "read_toml",
    "recommend",
    "rename",
    "rescore",
    "run",
    "runs",
    "score",
    "serve",
    "setting",
    "sql",
    "stored_models",
    "systems",
    "to_conll2009",
    "to_conllu",
    "to_dict",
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
