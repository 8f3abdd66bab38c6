"""`predictions` from Python."""

import os
import re
from collections.abc import Iterator
from itertools import accumulate, pairwise
from pathlib import Path

from stagewise.analysis.find.word_table import sentence_ids
from stagewise.analysis.runs.stored_data import StoredData, asked_data, stored_names
from stagewise.core.document import Document
from stagewise.core.layers import visible_text
from stagewise.core.stages import Stage
from stagewise.datasets.data_argument import DataLike, gold_files
from stagewise.formats.conllu import to_conllu
from stagewise.formats.entities.column_writer import to_entity_columns
from stagewise.formats.reader.layouts import ENTITY_SUFFIX
from stagewise.formats.span_tags import without_entity_marks
from stagewise.formats.writers.confidence_marks import (
    with_confidence_misc,
    with_entity_confidence_misc,
)
from stagewise.storage.database import Database
from stagewise.storage.engine.values import storable_name
from stagewise.storage.history.latest import lateness, latest_results
from stagewise.storage.history.run_records import StoredRun
from stagewise.storage.history.stage_results import describe_inputs
from stagewise.support.errors import InputError, unknown_name, warn
from stagewise.support.output_files import OutputFile
from stagewise.support.progress import say


def predictions(
    data: DataLike,
    system: str,
    *,
    start: str | None = None,
    split: str | None = None,
    seed: int | None = None,
    run: int | None = None,
    output: str | Path | None = None,
    overwrite: bool = False,
    confidence: bool = False,
    dataset: str | None = None,
    encoding: str | None = None,
    db: str | os.PathLike[str] | None = None,
) -> Document:
    """The stored output of a system's latest run, with the gold input that it was given.

    `start`, the command's `--from`, and `seed` narrow the choice; `run` names any of the system's
    runs by its id. With `output`, it is also written there as CoNLL-U, or as a column file of
    entities if the name ends in `.iob2`. Any confidences are kept, and `confidence` puts them in
    MISC too.
    """
    first = Stage.named(start) if start else None
    file = None
    if output is not None:
        file = OutputFile(output, overwrite=overwrite, inputs=gold_files(data))
    database = Database.open(db, read_only=True)
    stored = asked_data(database, data, split, dataset, encoding)
    [system] = stored_names(database, stored, [storable_name(system)])
    found = _choose(stored, system, first, seed, run)
    document = database.predictions(found.run_id)
    document = _with_gold_notes(document, database.gold(found.info.gold_hash))
    say(f"The output of {_described(found)}")
    for warning in found.info.warnings:
        warn(warning)
    if confidence:
        if not (document.has("confidences") or document.has("entity_confidences")):
            raise InputError(f"run {found.run_id} has no confidences")
        document = document.map(with_confidence_misc).map(with_entity_confidence_misc)
    if file is not None:
        is_column_file = re.search(rf"{ENTITY_SUFFIX}$", str(output).lower())
        file.write((to_entity_columns if is_column_file else to_conllu)(document))
    return document


def _with_gold_notes(document: Document, gold: Document) -> Document:
    """The document with the gold's sentence ids, comments and MISC, which systems never see.

    A sentence that starts or ends elsewhere than the gold's gets an id of its own.
    """
    sources = dict(zip(_places(gold), zip(gold, sentence_ids(gold), strict=True), strict=True))
    noted = []
    for number, (sentence, place) in enumerate(zip(document, _places(document), strict=True), 1):
        source, sent_id = sources.get(place, (sentence, f"predicted-{number}"))
        comments, misc = sentence.comments or source.comments, sentence.misc
        multiwords = sentence.multiwords
        if misc is None and list(source.tokens()) == list(sentence.tokens()):
            source = without_entity_marks(source)  # they would pass for the system's
            misc, multiwords = source.misc, source.multiwords
        one = sentence.replace(comments=comments, misc=misc, multiwords=multiwords)
        if one.sent_id is None:
            one = one.replace(comments=(f"# sent_id = {sent_id}", *comments))
        noted.append(one)
    return Document(noted)


def _places(document: Document) -> Iterator[tuple[int, int]]:
    """Where each sentence starts and ends, in visible characters."""
    return pairwise(accumulate((len(visible_text(s.text)) for s in document), initial=0))


def _choose(
    stored: StoredData, system: str, start: Stage | None, seed: int | None, run_id: int | None
) -> StoredRun:
    own = [run for run in stored.runs if run.info.system == system]
    if not own and any(run.info.system == system for run in stored.on_other_gold):
        raise InputError(f"{system} was run on other gold data than {stored.title} now has")
    if not own:
        names = sorted({run.info.system for run in stored.runs})
        raise unknown_name(f"system with runs on {stored.title}", system, names)
    if run_id is None:
        # The last stage's identity covers the whole output.
        own = [one.run for one in latest_results(own) if one.info is one.run.info.stages[-1]]
    fitting = [
        run
        for run in own
        if run_id in (None, run.run_id)
        and seed in (None, run.info.seed)
        and start in (None, run.info.stages[0].starts_at)
    ]
    if not fitting:
        listed = "".join(f"\n  {_described(run)}" for run in own)
        raise InputError(f"no run of {system} on {stored.title} fits. It has:{listed}")
    return max(fitting, key=lambda run: (not run.info.has_oracle, lateness(run)))


def _described(run: StoredRun) -> str:
    stages, seed = run.info.stages, run.info.seed
    names = ", ".join(info.stage for info in stages)
    text = f"run {run.run_id}: {names} from {describe_inputs(stages[-1].gold_inputs)}"
    if seed is not None:
        text += f", seed {seed}"
    return f"{text}, an oracle" if run.info.has_oracle else text
