"""What the page calls each system: the short name that the terminal's tables give it."""

from collections.abc import Iterable, Sequence

from stagewise.analysis.runs.display_names import DisplayNames
from stagewise.analysis.runs.short_names import candidate_names, terminal_names
from stagewise.report.leaderboards import Json
from stagewise.storage.history.run_records import StoredRun


def shown_names(
    drawn: Iterable[StoredRun],
    recommendations: Sequence[Json],
    stored: Sequence[StoredRun],
    display: DisplayNames,
) -> tuple[dict[str, str], list[str]]:
    """The name to show for each full one, and the shared settings that those leave out.

    A recommendation's candidates are named along with the `drawn` runs, since they may be from
    another split, and one short name must mean one system on the whole page.
    """

    def rows(*tables: str) -> list[Json]:
        return [row for one in recommendations for name in tables for row in one.get(name, ())]

    ids = {row.get("run_id") for row in rows("stages", "unranked", "confirmation")}
    runs = [*(run for run in stored if run.run_id in ids), *drawn]
    labels = [row["system"] for row in rows("stages", "unranked")]
    names = terminal_names(
        {run.info.name: run for run in runs}, [*labels, *(run.info.name for run in stored)]
    )
    # After folds, a candidate's label is no run's name.
    others = [label for label in labels if DisplayNames(names.shown).shown(label) == label]
    brief, _ = candidate_names([*map(str, names.shown.values()), *others])
    return display.in_place_of({n: brief[n] for n in others} | names.shown), names.shared
