"""The work behind `run`, `train` and `import`, which grids also hand to their workers."""

from pathlib import Path

from stagewise.core.errors import InputError, warn
from stagewise.core.stages import Stage
from stagewise.experiments.planning import Request, plan
from stagewise.experiments.recording import Recorder
from stagewise.experiments.runner import Runner
from stagewise.formats.reading import read_document
from stagewise.registry.spec import SystemSpec
from stagewise.storage.records import StoredRun


def evaluate(
    recorder: Recorder, request: Request, split: str, name: str | None = None, again: bool = False
) -> list[StoredRun]:
    planned = plan(request, recorder.runner.gold(split))
    if split == "train":
        warn("scores on the training split say little about new text")
    label = _checked_name(planned.label if name is None else name)
    return [recorder.record(chain, split, label, again=again) for chain in planned.chains]


def train_models(runner: Runner, request: Request) -> list[tuple[Stage, SystemSpec]]:
    """Every model that the same request to `run` needs. The test split is not read."""
    if "train" not in runner.dataset.splits:
        raise InputError(
            f"{runner.dataset.name} has no training split. "
            "To evaluate a model trained elsewhere, pass it to `stagewise run` with --model PATH"
        )
    found: dict[tuple[Stage, str], SystemSpec] = {}
    for chain in plan(request, runner.gold("train")).chains:
        for stage, spec in runner.resolve(chain).systems.items():
            for part in spec.members or (spec,):
                if part.model is not None:
                    found[stage, part.model] = part
    if not found:
        warn("there is nothing to train: this system does not learn")
    return [(stage, spec) for (stage, _), spec in found.items()]


def import_file(
    recorder: Recorder,
    file: Path,
    split: str,
    name: str,
    start: str | None = None,
    encoding: str | None = None,
    again: bool = False,
) -> StoredRun:
    first = Stage.named(start) if start else Stage.TOKENIZATION
    predictions = read_document(file, gold=False, encoding=encoding)
    return recorder.record_file(predictions, split, _checked_name(name), first, again=again)


def _checked_name(name: str) -> str:
    if not name.strip():
        raise InputError("--name must not be empty")
    return name
