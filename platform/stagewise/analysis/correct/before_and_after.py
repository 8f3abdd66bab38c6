"""`impact` from Python."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import TYPE_CHECKING

from stagewise.analysis.runs.comparable_runs import why_unranked_rescored
from stagewise.analysis.runs.stored_data import StoredData, asked_data
from stagewise.core.document import Document
from stagewise.core.score_rows import Cell
from stagewise.core.stages import Stage
from stagewise.datasets.data_argument import DataLike, in_encoding
from stagewise.datasets.gold import GoldData
from stagewise.experiments.plugin_scoring import stored_evaluation
from stagewise.formats.gold_hashes import is_part_of
from stagewise.scoring.metrics.scorers import BUILT_IN
from stagewise.storage.database import Database
from stagewise.storage.history.latest import lateness, latest_results
from stagewise.storage.history.run_records import StoredRun
from stagewise.storage.history.stage_results import Result
from stagewise.support.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = ("system", "input", "metric", "before", "after", "change", "seeds", "note")


def impact(
    data: DataLike,
    corrected: DataLike | None = None,
    *,
    metric: str | Sequence[str] = (),
    labels: str = "main",
    split: str | None = None,
    dataset: str | None = None,
    encoding: str | None = None,
    db: str | os.PathLike[str] | None = None,
) -> "pd.DataFrame":
    """Each system's F1 before and after a correction of the gold, as a mean over its seeds.

    The stored predictions on `data` are scored against it and against `corrected`. If the files of
    `data` were corrected in place, leave `corrected` out: the database has the earlier gold. The
    default metric is each stage's headline. Nothing is run or stored.

    `note` names any corrected layer that the system was given as input, since it may answer
    differently when it is run again. It also says why a score is not ranked.
    """
    import pandas as pd

    names = [metric] if isinstance(metric, str) else metric
    chosen = [BUILT_IN.check_cell(Cell(name, labels=labels)) for name in names]
    BUILT_IN.check_name("labels", labels)
    new = GoldData(in_encoding(data if corrected is None else corrected, encoding))
    database = Database.open(db, read_only=True)
    stored = asked_data(database, data, split, dataset, encoding)
    new_split = new.splits[0] if new.is_one_file else stored.split
    runs = _earlier_runs(stored, new.hash(new_split, Stage))
    systems: dict[tuple[str, Stage, str, bool], list[Result]] = defaultdict(list)
    for one in latest_results(runs):
        key = one.run.info.system, one.info.stage, one.condition.inputs, one.info.oracle
        systems[key].append(one)
    rows: list[list[object]] = []
    for (_, stage, *_), seeds in sorted(systems.items(), key=lambda p: p[0][1].position):
        own = [m.name for m in chosen if m.stage is stage] if chosen else [stage.headline]
        rows += _rows(database, seeds, new.read(new_split), own, labels)
    if not rows:
        raise InputError(f"no run on {stored.title} has a score for {', '.join(names)}")
    frame = pd.DataFrame(rows, columns=list(_COLUMNS))
    frame.attrs["data"] = stored.title
    return frame


def _earlier_runs(stored: StoredData, new_hash: str) -> list[StoredRun]:
    """The runs on the gold before the correction: the data's own, or else its latest other gold."""
    runs = stored.runs
    if new_hash == stored.gold_hash and stored.on_other_gold:
        latest = max(stored.on_other_gold, key=lateness).info.gold_hash
        runs = [run for run in stored.on_other_gold if is_part_of(run.info.gold_hash, latest)]
    elif new_hash == stored.gold_hash and runs:
        raise InputError(
            f"the runs on {stored.title} were scored on this very annotation. Name the "
            "corrected file too, and the --split that it belongs to"
        )
    if not runs:
        raise InputError(f"no run is stored on {stored.title} as it was before")
    return runs


def _rows(
    database: Database, seeds: Sequence[Result], new: Document, metrics: Sequence[str], labels: str
) -> Iterator[list[object]]:
    """The rows of one system at one stage."""
    first = seeds[0]
    old = database.gold(first.run.info.gold_hash)
    if _characters(old) != _characters(new):
        raise InputError(
            f"{new.source} has other text than the gold of run {first.run.run_id}, so the stored "
            "predictions do not fit it. Check --split, or run the systems on it"
        )
    scores: dict[str, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
    for result in seeds if metrics else ():
        for side, gold in enumerate((old, new)):
            evaluation = stored_evaluation(database, result.run, gold, BUILT_IN)
            for row in evaluation.rows(metrics=metrics, labels=labels):
                scores[row.metric][side].append(row.f1 or 0.0)
    given = [layer for stage in first.info.gold_inputs for layer in stage.layers]
    changed = [x for x in given if [getattr(s, x) for s in old] != [getattr(s, x) for s in new]]
    notes = [f"was given the earlier {', '.join(changed)}"] if changed else []
    if reason := why_unranked_rescored(first):
        notes.append(reason)
    for metric, sides in scores.items():
        before, after = (fmean(side) if side else None for side in sides)
        change = None if before is None or after is None else after - before
        system = first.run.info.system, first.condition.inputs
        yield [*system, metric, before, after, change, len(seeds), "; ".join(notes) or None]


def _characters(document: Document) -> str:
    return "".join("".join(sentence.text for sentence in document).split())
