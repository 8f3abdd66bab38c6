"""What a reader must know before trusting a recommendation's scores."""

from collections.abc import Iterable, Mapping, Sequence

from stagewise.comparison.origins import Origin, cautions
from stagewise.core.stages import Stage
from stagewise.recommendation.candidates import Candidate
from stagewise.storage.records import StoredRun
from stagewise.storage.results import Result


def notes_on(
    candidates: Mapping[Stage, Sequence[Candidate]], chain_runs: Iterable[StoredRun] = ()
) -> list[str]:
    """Differences in training data, and the warnings of the runs whose scores it shows."""
    tables = [
        {one.label: Origin.of([Result(one.run, one.info)]) for one in options}
        for options in candidates.values()
    ]
    notes = [note for origins in tables for note in cautions(origins)]
    said = {warning for origins in tables for one in origins.values() for warning in one.warnings}
    for run in chain_runs:
        notes += [f"Run {run.run_id}: {text}" for text in run.info.warnings if text not in said]
    return list(dict.fromkeys(notes))
