"""`distill --dry-run`: the steps, with an estimate of the student's time before it has its text."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from stagewise.core.document import Document
from stagewise.distillation.dev_table import GOLD_ONLY, STUDENT, TEACHER
from stagewise.distillation.work import Distillation
from stagewise.experiments.costs.dry_run import planned_work
from stagewise.formats.conllu import sentence_blocks

_STAND_IN_SENTENCES = 500

Row = dict[str, Any]


def planned_steps(work: Distillation) -> pd.DataFrame:
    """A row for each step, in order."""
    session, gold_only = work.session, work.gold_only_steps()
    [teacher] = planned_work(session, [work.teacher_run()])
    session.pool.release_all()
    roles = {
        TEACHER: [teacher, teacher | _annotation(work)],
        STUDENT: _student(work, teacher),
        GOLD_ONLY: planned_work(session, gold_only),
    }
    return pd.DataFrame({"role": role} | row for role, rows in roles.items() for row in rows)


def _annotation(work: Distillation) -> Row:
    pending, total = work.labelling.pending(), len(work.labelling.text.sizes)
    may_try = not any(
        one.system.is_metered or one.system.ask("privacy_notice", one.stage)
        for one in work.teacher.walk()
    )
    seconds = work.labelling.trial_seconds(pending) if pending and may_try else None
    return {
        "step": "annotate",
        "detail": f"{len(pending):,} of {total:,} chunks of text" if pending else "the text",
        "status": "to do" if pending else "stored",
        "seconds": seconds,
        "basis": "trial" if seconds else None,
    }


def _student(work: Distillation, teacher: Row) -> list[Row]:
    """The student's training and its run. `teacher` is the row of the teacher's run."""
    session, student = work.session, work.student
    run = {"stage": student.stages[-1].value, "seed": student.system.spec.seed, "status": "to do"}
    runs = [teacher | run | {"seconds": None, "basis": None}]
    if (counts := work.labelling.stored_counts()) and counts["words"]:
        taught = student.taught(session, work.labelling.folder)
        trains = planned_work(session, work.trains(taught))
        if all(row["status"] == "stored" for row in trains):
            runs = planned_work(session, [work.student_run(taught, counts["words"])])
    else:
        with TemporaryDirectory(prefix="stagewise-") as scratch:
            characters = sum(work.labelling.text.sizes.values())
            _write_stand_in(Path(scratch), session.data.read("train"), characters)
            trains = planned_work(session, work.trains(student.taught(session, Path(scratch))))
    name = work.name or student.label(work.teacher.name)
    return [row | {"system": name} for row in (*trains, *runs)]


def _write_stand_in(folder: Path, gold: Document, characters: int) -> None:
    """Fills the folder with about that much of the gold, repeated, for a trial to train on."""
    sample = gold[: min(_STAND_IN_SENTENCES, 1 + characters * len(gold) // _characters(gold))]
    (first := folder / "0.conllu").write_text(sentence_blocks(sample, "misc"), encoding="utf-8")
    for number in range(1, round(characters / _characters(sample))):
        (folder / f"{number}.conllu").symlink_to(first)


def _characters(document: Document) -> int:
    return sum(len(sentence.text) + 1 for sentence in document)
