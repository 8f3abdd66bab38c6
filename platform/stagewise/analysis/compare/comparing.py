"""`compare` from Python."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from stagewise.analysis.compare.compare_tables import Comparison
from stagewise.analysis.compare.gate import Gate, gate
from stagewise.analysis.compare.gate_pairings import file_pairings, stored_pairings
from stagewise.analysis.compare.ranked_scores import Ranking, Resampling, Row
from stagewise.analysis.runs.comparable_runs import ComparableRuns
from stagewise.analysis.runs.table_notes import warn_about
from stagewise.analysis.runs.unstored_runs import file_runs, with_mapping
from stagewise.analysis.statistics.significance import RESAMPLES
from stagewise.core.score_rows import Cell
from stagewise.core.stages import Stage
from stagewise.scoring.conventions.mappings import MappingLike, read_mapping
from stagewise.scoring.plugins.plugin_loading import Plugins, load_scorers
from stagewise.support.errors import InputError, unknown_name, warn

if TYPE_CHECKING:
    import pandas as pd

    from stagewise.datasets.data_argument import DataLike

TABLES = ("pairs", "systems", "gaps", "confusions")


@dataclass(frozen=True)
class CompareRequest:
    """The arguments of `compare`, from Python or from the command."""

    data: "DataLike"
    systems: Sequence[str | Path]
    show: str
    baseline: str | Path | None
    fail_if_worse: bool
    margin: float
    metric: str | Sequence[str] | None
    base: str
    by: str
    bucket: str
    labels: str
    relevance: str
    split: str | None
    start: str | None
    dataset: str | None
    resamples: int
    seed: int
    plugin: Plugins
    mapping: MappingLike
    allow_text_mismatch: bool
    encoding: str | None
    db: str | None


def compare(
    data: "DataLike",
    *systems: str | Path,
    show: str = "pairs",
    baseline: str | Path | None = None,
    fail_if_worse: bool = False,
    margin: float = 0.0,
    metric: str | Sequence[str] | None = None,
    base: str = "token",
    by: str = "all",
    bucket: str = "all",
    labels: str = "main",
    relevance: str = "f1",
    split: str | None = None,
    start: str | None = None,
    dataset: str | None = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
    plugin: Plugins = None,
    mapping: MappingLike = None,
    allow_text_mismatch: bool = False,
    encoding: str | None = None,
    db: str | None = None,
) -> "pd.DataFrame":
    """Compares stored runs on a data set, or system files against the gold file `data`.

    `show` picks the table: pairs, systems, gaps or confusions.
    The frame's `attrs["signatures"]` record the release, the gold, the score and the test. Runs on
    the same gold are found under any data set's name, and are `system@dataset` where names clash.

    With a `baseline`, each system is tested against it on the headline metric of each of its
    stages, and `attrs["verdict"]` sums that up. `fail_if_worse` then raises `StagewiseError` if a
    system is significantly worse, by more than `margin` points, or could not be compared. Holm's
    correction is within each system. With seeds, a system is also worse if each of its seeds is
    significantly worse than each of the baseline's. A stored system is tested from every input that
    it shares with the baseline, and must have the one with the least gold; `start` picks another.
    """
    comparison = build_comparison(CompareRequest(**locals()))
    import pandas as pd

    if isinstance(comparison, Gate):
        comparison.enforce()
        frame = pd.DataFrame(comparison.rows)
        frame.attrs.update(verdict=comparison.verdict, signatures=comparison.signatures)
        return frame
    frame = pd.DataFrame(table_rows(comparison, show))
    frame.attrs["signatures"] = list(map(comparison.signature, comparison.rankings))
    return frame


def table_rows(comparison: Comparison, show: str) -> list[Row]:
    rows = [row for ranking in comparison.rankings for row in getattr(comparison, show)(ranking)]
    if not rows:
        warn_of_no_rows(comparison, show)
    warn_about([ranking.runs for ranking in comparison.rankings])
    return rows


def warn_of_no_rows(comparison: Comparison, show: str) -> None:
    is_alone = show != "confusions" and all(len(r.systems) < 2 for r in comparison.rankings)
    cause = ": only one system has a score that may be ranked. Try --show systems"
    if not any(ranking.systems for ranking in comparison.rankings):
        cause = ": no system may be ranked. Try --show systems"
    warn(f"there are no {show}{cause if is_alone else ''}")


def build_comparison(asked: CompareRequest) -> Comparison | Gate:
    """Scores and tests the systems."""
    _check(asked)
    scorers = load_scorers(asked.plugin, asked.by)
    named = [asked.metric] if isinstance(asked.metric, str) else asked.metric or ()
    metrics = list(dict.fromkeys(named))
    for name in metrics:
        scorers.check_name("metric", name)
    for kind, name in (("base", asked.base), ("factor", asked.by), ("labels", asked.labels)):
        scorers.check_name(kind, name)
    method = Resampling(asked.relevance, asked.resamples, asked.seed)
    cell = Cell("", asked.base, asked.by, asked.labels, asked.bucket)
    rules, baseline = read_mapping(asked.mapping), asked.baseline
    is_file = isinstance(asked.data, str | Path) and Path(asked.data).is_file()
    everyone = asked.systems if baseline is None else [*asked.systems, baseline]
    if is_file and any(map(_names_a_file, everyone)):
        # A gate reports a metric that a file lacks as a failure, and not as bad input.
        needed = (metrics, cell) if baseline is None else ([Stage.TOKENIZATION.headline], Cell(""))
        sets = file_runs(
            Path(str(asked.data)), list(map(Path, everyone)), *needed,
            allow_text_mismatch=asked.allow_text_mismatch, encoding=asked.encoding, mapping=rules,
            scorers=scorers,
        )  # fmt: skip
        if baseline is None:
            return _scored(sets, method)
        pairings = list(file_pairings(sets[0], metrics, cell))
        return gate(pairings, list(sets[0].entries)[-1], method, asked.margin, asked.fail_if_worse)
    # Comparing files should not wait for SQLAlchemy.
    from stagewise.analysis.runs.run_selection import check_stored, runs_from, runs_on_one_treebank
    from stagewise.analysis.runs.stored_data import asked_data, stored_names
    from stagewise.storage.database import Database

    first = Stage.named(asked.start) if asked.start else None
    # A gate must not pass on dev because the runs on test are missing.
    split = (asked.split or "test") if asked.fail_if_worse else asked.split
    database = Database.open(asked.db, read_only=True)
    found = asked_data(database, asked.data, split, asked.dataset, asked.encoding)
    names = stored_names(database, found, asked.systems)
    for name in map(str, everyone):
        if _names_a_file(name) and all(run.info.system != name for run in found.runs):
            raise InputError(f"to compare files such as {name}, give the gold file first")
    if baseline is not None:
        [baseline] = stored_names(database, found, [baseline])
        check_stored(found, [baseline, *names])
        stages = {scorers.metric(name).stage for name in metrics}
        sets = runs_from(database, found, first, stages, scorers)
        pairings = list(stored_pairings(found, sets, names, baseline, metrics, cell, rules))
        warn_about([pairing.runs for pairing in pairings if not pairing.obstacle])
        return gate(pairings, baseline, method, asked.margin, asked.fail_if_worse)
    sets = runs_on_one_treebank(database, found, names, metrics, cell, first, scorers)
    return _scored([with_mapping(runs, rules) for runs in sets] if rules else sets, method)


def _check(asked: CompareRequest) -> None:
    if asked.show not in TABLES:
        raise unknown_name("table", asked.show, TABLES)
    if asked.baseline is not None and asked.show != "pairs":
        raise InputError(f"--baseline has one table, so it cannot go with --show {asked.show}")
    if asked.baseline is None and (asked.fail_if_worse or asked.margin):
        raise InputError("--fail-if-worse and --margin need a --baseline to compare with")
    if not 0 <= asked.margin < 100:
        raise InputError("--margin must be at least 0, and below 100")
    if asked.by == "all" and asked.bucket != "all":
        raise InputError("--bucket needs --by, as in --by deprel --bucket nsubj")


def _scored(sets: Sequence[ComparableRuns], method: Resampling) -> Comparison:
    comparison = Comparison([Ranking.of(runs, method) for runs in sets])
    for ranking in comparison.rankings:
        if not ranking.systems and not ranking.apart.estimates:
            runs = ranking.runs
            raise InputError(f"no system has a {runs.cell.metric} score on {runs.title}")
    return comparison


def _names_a_file(system: str | Path) -> bool:
    """Whether the argument is a file, or is named like one, so that an error can say so."""
    is_file = os.path.isfile(system)  # noqa: PTH113 - pathlib raises on a hybrid's long name
    return is_file or bool(re.search(r"\.conll\w*(\.gz)?$", str(system)))
