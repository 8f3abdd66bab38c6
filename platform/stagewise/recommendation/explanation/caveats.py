"""The notes that go with a recommendation."""

from collections.abc import Iterable, Iterator

from stagewise.analysis.runs.training_notes import Origin, differing_training, run_warnings
from stagewise.recommendation.candidates.stage_scores import Candidate, Candidates
from stagewise.recommendation.choice import Choice, Trial
from stagewise.recommendation.confirmation import Confirmation
from stagewise.recommendation.held_out import BOTH, PUBLIC, SAMPLE, HeldOutData
from stagewise.recommendation.objective import Objective
from stagewise.storage.history.run_records import StoredRun


def training_legend(held_out: HeldOutData) -> Iterator[str]:
    """A note that explains the names of the training sets, if there are folds."""
    session, training = held_out.session, held_out.training
    if training.folds:
        size = f"{len(held_out.gold):,} sentences in all"
        own = f"{SAMPLE} is the other folds of {session.data.name} ({size})"
        if public := " + ".join(one.name for one in session.trainings.others(training)):
            yield f"Training data: {PUBLIC} is {public}, {own}, and {BOTH} joins them."
        else:
            yield f"Training data: {own}. --train-on DATA weighs a public treebank too."


def candidate_notes(candidates: Candidates, *, compare_training: bool = True) -> list[str]:
    """Notes on the candidates' training data, on seen sentences, and their runs' warnings."""
    everyone = [*candidates.ranked, *(one for one, _ in candidates.unranked)]
    notes = list(filter(None, map(_published_model, everyone)))
    if candidates.seen:
        notes.append(
            "The order comes from the scores on unseen sentences, which leave out the "
            f"{len(candidates.seen):,} that a candidate has learnt from."
        )
    for options in candidates.by_stage.values():
        origins = {one.label: Origin.of([one.result]) for one in options}
        notes += differing_training(origins) if compare_training else []
        notes += run_warnings(origins)
    return list(dict.fromkeys(notes))


def chain_notes(
    choice: Choice, runs: Iterable[StoredRun], confirmation: Confirmation, objective: Objective
) -> list[str]:
    """Notes on the test sentences, on unknown speeds, and warnings that only chains gave."""
    notes = []
    if confirmation.runs and confirmation.seen:
        notes.append(
            f"{len(confirmation.seen):,} of the test sentences are in dev or in a model's "
            "training data too. They count in the scores, but not in any verdict."
        )
    untimed = [trial.label for trial in choice.trials if trial.words_per_second is None]
    if untimed and (objective.min_speed or objective.tolerance):
        notes.append(f"{_first_of(untimed)}: the speed is unknown, so it cannot count as fast.")
    said = {text for one in choice.candidates.ranked for text in one.result.run.info.warnings}
    for run in runs:
        notes += [f"Run {run.run_id}: {text}" for text in run.info.warnings if text not in said]
        said.update(run.info.warnings)
    chains: dict[str, list[str]] = {}
    for trial in choice.trials:
        for text in (text for text in dict.fromkeys(trial.warnings) if text not in said):
            chains.setdefault(text, []).append(trial.label)
    return notes + [f"{_first_of(names)}: {text}" for text, names in chains.items()]


def unweighed_notes(baseline: Trial | None) -> Iterator[str]:
    if baseline and baseline.unweighed:
        yield (
            f"Not compared: the baseline's {', '.join(baseline.unweighed)}, for which the data has "
            "no gold or the objective no need. A pipeline that replaces it lacks that output."
        )


def _first_of(names: list[str]) -> str:
    return names[0] if len(names) == 1 else f"{names[0]} (and {len(names) - 1} more)"


def _published_model(candidate: Candidate) -> str | None:
    """A note on a published model's training data. None if Stagewise trained the model."""
    info = candidate.result.info
    if info.published:
        corpora = " + ".join(info.published)
        return f"By its own metadata, {candidate.label}'s model was trained on {corpora}."
    if "model" in (info.recipe or {}) and not (info.train_hash or info.train_words):
        return (
            f"{candidate.label}'s model does not say what it was trained on, so it may have seen "
            "these sentences."
        )
    return None
