"""`find` from Python."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from stagewise.analysis.find.found_words import FoundWords
from stagewise.analysis.find.searched_runs import searched_runs
from stagewise.analysis.find.word_counts import word_counts
from stagewise.analysis.find.word_filter import rows_where
from stagewise.analysis.find.word_table import WordTable
from stagewise.analysis.runs.stored_data import asked_data, stored_names
from stagewise.core.stages import Stage
from stagewise.datasets.data_argument import DataLike, gold_files
from stagewise.formats.conllu import to_conllu
from stagewise.scoring.alignment.units import Unit
from stagewise.scoring.plugins.plugin_loading import Plugins, load_scorers
from stagewise.storage.database import Database
from stagewise.storage.engine.values import storable_name
from stagewise.support.errors import InputError
from stagewise.support.output_files import OutputFile

if TYPE_CHECKING:
    import pandas as pd

Systems = str | Sequence[str] | None


@dataclass(frozen=True)
class FindRequest:
    """The arguments of `find`, from Python or from the command."""

    data: DataLike
    right: Systems
    wrong: Systems
    system: Systems
    where: str | None
    group_by: str | Sequence[str] | None
    metric: str | None
    labels: str
    start: str | None
    split: str | None
    seed: int | None
    limit: int | None
    output: str | Path | None
    overwrite: bool
    plugin: Plugins
    dataset: str | None
    encoding: str | None
    db: str | os.PathLike[str] | None


def find(
    data: DataLike,
    *,
    right: Systems = None,
    wrong: Systems = None,
    system: Systems = None,
    where: str | None = None,
    group_by: str | Sequence[str] | None = None,
    metric: str | None = None,
    labels: str = "main",
    start: str | None = None,
    split: str | None = None,
    seed: int | None = None,
    limit: int | None = None,
    output: str | Path | None = None,
    overwrite: bool = False,
    plugin: Plugins = None,
    dataset: str | None = None,
    encoding: str | None = None,
    db: str | os.PathLike[str] | None = None,
) -> "pd.DataFrame":
    """A row for each gold word that the systems of `right` get right and those of `wrong` do not.

    The frame's `attrs` hold the `metric`, the `total` before any limit, and each system's id in
    `runs`.

    A system with several seeds is searched in its latest run. Its columns `seeds` and `right_seeds`
    say in how many it gets the word right.

    `group_by` names columns, or `feats:Case` for one feature. The rows are then the groups, with
    the `count` of words found and its `share` of all found, and the group's `total` of gold words
    and the `rate` at which they were found. Both are percentages. With several seeds,
    `in_every_seed` counts the words that all of them would give.

    Without `start`, each system's latest run with the most gold input is searched. One that may not
    be ranked is searched only if it is named. A token or a sentence stands at its first word, and
    an enhanced edge at its dependent. `Semantic` cannot be searched: use `Senses` or `Arguments`.
    For `Entities` a row is a gold entity, with `entity`, `entity_type` and `entity_length` for each
    side, and a system's `error`: "type", "boundary", "both" or "missed".

    The gold and each system have these columns, for `where` and `group_by`, under a prefix as in
    `gold_upos` and `udpipe_upos`. A system's prefix is its name in lower case, with `_` for other
    signs.

    - `form`, `lemma`, `upos`, `xpos`, `feats`, `deps`, `sense`, `role`: NULL for `_`.
    - `deprel`, cut at the colon unless `labels` is full, and `subtype`, which follows the colon.
    - `head`: its ID in the gold sentence, 0 for the root, or NULL if the gold lacks that word.
      `head_form`, `head_upos`, `head_deprel` and so on are the head's annotation.
    - The factors `distance`, `depth`, `children`, `direction`, `projectivity`, and a plug-in's.
    - For the gold only, `misc`.
    - For a system only: `right`, `confidence`, `frequency` (the form's count in training), and
      `instead`, its own words where it lacks this one.
    - For a parser only, `error`: `head`, `label`, `both`, `word` if it lacks the word, or NULL.
      Without a prefix it is that of the first `wrong` system.

    Without a prefix there are `sent_id`, `word`, `sentence_words`, `meta_text`, `meta_KEY` for the
    comment `# KEY =`, and an argument's `predicate` and `predicate_form`.

    >>> find("UD_French-ParTUT", right="biaffine", wrong="udpipe", where="distance > 5")
    """
    found = find_words(FindRequest(**locals()))
    frame = found.answer().frame()
    runs = {name: one.run.run_id for name, one in found.runs.systems.items()}
    frame.attrs |= {"metric": found.runs.metric, "total": found.total, "runs": runs}
    return frame


def find_words(asked: FindRequest) -> FoundWords:
    """Searches the runs, and writes any `output`."""
    scorers, labels, limit = load_scorers(asked.plugin), asked.labels, asked.limit
    if asked.metric and scorers.metric(asked.metric).unit is Unit.SEMANTIC:
        raise InputError(f"{asked.metric} pools two kinds of unit. Search Senses or Arguments")
    scorers.check_name("labels", labels)
    if limit is not None and limit < 1:
        raise InputError("--limit must be at least 1")
    file = None
    if asked.output is not None:
        file = OutputFile(asked.output, overwrite=asked.overwrite, inputs=gold_files(asked.data))
    first = Stage.named(asked.start) if asked.start else None
    database = Database.open(asked.db, read_only=True)
    stored = asked_data(database, asked.data, asked.split, asked.dataset, asked.encoding)
    rights, wrongs, others = (
        stored_names(database, stored, _names(typed))
        for typed in (asked.right, asked.wrong, asked.system)
    )
    if both := [name for name in rights if name in wrongs]:
        raise InputError(f"{both[0]} is given as both --right and --wrong, so no word can fit")
    names = list(dict.fromkeys([*rights, *wrongs, *others]))
    runs = searched_runs(database, stored, names, asked.metric, first, asked.seed, scorers)
    searched = {name: one.evaluation for name, one in runs.systems.items()}
    table = WordTable(searched, runs.metric, labels, {n: x.seeds for n, x in runs.systems.items()})
    fits, always = np.ones(len(table), bool), []
    for nickname, named in (("right", rights), ("wrong", wrongs)):
        for name in named:
            fits &= table.is_right[name] == (nickname == "right")
            if name in table.seeds:
                wanted = table.seeds[name] if nickname == "right" else 0
                always.append(table.right_seeds[name] == wanted)
        if named:
            table.nickname(named[0], nickname)
    columns = table.columns | table.unlisted
    if error := columns.get(f"{table.prefixes[next(iter([*wrongs, *searched]))]}_error"):
        columns.setdefault("error", error)
    if asked.where is not None:
        fits &= rows_where(asked.where, columns, labels)
    steady, groups = np.logical_and.reduce([fits, *always]) if always else None, None
    if group_by := asked.group_by:
        listed = ",".join([group_by] if isinstance(group_by, str) else group_by).split(",")
        groups = word_counts(columns, [name.strip() for name in listed], fits, steady)
        groups, limit = groups._replace(rows=groups.rows[:limit]), None
    rows = np.flatnonzero(fits)
    rows = rows[np.argsort(table.words[rows], kind="stable")]
    found = FoundWords(
        runs, table, rows[:limit], len(rows), None if steady is None else int(steady.sum()), groups
    )
    if file is not None:
        file.write(to_conllu(found.marked_sentences(), semantics="misc"))
    return found


def _names(systems: Systems) -> list[str]:
    return list(map(storable_name, [systems] if isinstance(systems, str) else systems or ()))
