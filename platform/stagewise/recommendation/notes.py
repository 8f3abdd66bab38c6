"""What a reader must know before trusting a recommendation's scores."""

from collections.abc import Iterable, Mapping, Sequence

from stagewise.comparison.origins import Origin, cautions
from stagewise.core.stages import Stage
from stagewise.recommendation.candidates import Candidate
from stagewise.recommendation.choice import Trial
from stagewise.storage.records import StoredRun
from stagewise.storage.results import Result


def notes_on(
    candidates: Mapping[Stage, Sequence[Candidate]],
    chain_runs: Iterable[StoredRun] = (),
    trials: Iterable[Trial] = (),
    *,
    of_training: bool = True,
) -> list[str]:
    """Differences in training data, and the warnings of the runs and chains that it shows."""
    tables = [
        {one.label: Origin.of([Result(one.run, one.info)]) for one in options}
        for options in candidates.values()
    ]
    if not of_training:
        tables = [{label: Origin(warnings=o.warnings) for label, o in t.items()} for t in tables]
    notes = [note for origins in tables for note in cautions(origins)]
    said = {warning for origins in tables for one in origins.values() for warning in one.warnings}
    for run in chain_runs:
        notes += [f"Run {run.run_id}: {text}" for text in run.info.warnings if text not in said]
        said.update(run.info.warnings)
    chains: dict[str, list[str]] = {}
    for trial in trials:
        for text in (text for text in trial.warnings if text not in said):
            chains.setdefault(text, []).append(trial.name)
    for text, (first, *others) in chains.items():
        notes.append(f"{first}{f' and {len(others)} more' if others else ''}: {text}")
    return list(dict.fromkeys(notes))
