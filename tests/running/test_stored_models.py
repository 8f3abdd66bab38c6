"""`models` lists the store, and `--prune` spares whatever is named, in use or being trained."""

import json
from pathlib import Path

import psutil

import stagewise
from stagewise import Stage
from stagewise.experiments.chain import Chain
from stagewise.experiments.scheduling import train_steps
from stagewise.experiments.session import Session
from stagewise.hosting.model_store import training_lock
from stagewise.hosting.parts import Part
from stagewise.storage.database import Database
from support.stored_runs import made_by

MEMORISER = "support.toy_systems:Memoriser"


def test_pruning_says_what_goes_and_keeps_all_that_a_run_needs(sample, home, cli, toy_log):
    stagewise.run(sample, MEMORISER, "dependency", sources={"pos": MEMORISER}, jackknife=2)
    (unused,) = stagewise.train(sample, MEMORISER, "lemma")["model"]
    listed = stagewise.stored_models().sort_values(["stages", "trained_on"])
    assert list(zip(listed["stages"], listed["trained_on"], listed["runs"], strict=True)) == [
        ("dependency", "sample-ud", [1]),
        ("lemma", "sample-ud", []),
        ("pos", "sample-ud", [1]),
        ("pos", "sample-ud, fold 1 of 2", [1]),
        ("pos", "sample-ud, fold 2 of 2", [1]),
    ]
    assert all(listed["megabytes"] > 0) and listed["train_words"].max() == 1822

    asked = cli("models", "--prune")
    assert unused in asked.stderr and "--yes" in asked.stderr and Path(unused).exists()
    pruned = json.loads(cli("models", "--prune", "--yes", "--format", "json").stdout)
    assert [row["model"] for row in pruned if row["status"] == "removed"] == [unused]
    toy_log()
    stagewise.run(sample, MEMORISER, "dependency", sources={"pos": MEMORISER}, jackknife=2)
    assert toy_log() == [] and len(stagewise.stored_models()) == 4

    stagewise.delete(run=1, yes=True)
    stagewise.stored_models(prune=True, yes=True)
    assert stagewise.stored_models().empty and not list(home.glob("models/*/*/"))


def test_a_model_that_a_command_is_training_or_using_is_spared(sample, home):
    def statuses():
        return sorted(stagewise.stored_models(prune=True, yes=True)["status"])

    with Session(sample) as session:
        part = Part.of(session.systems.resolve(MEMORISER), Stage.POS)
        chain = Chain.starting_at(Stage.POS, {Stage.POS: part})
        (step,) = train_steps(session, chain)[Stage.POS].values()
        step.do(session)
        (home / "models/Memoriser/.lemma-0.unfinished").mkdir()
        with training_lock(home / "models/Memoriser/lemma-0"):
            assert statuses() == ["in use", "in use"]
    assert statuses() == ["removed", "removed"]


def test_pruning_spares_a_model_whose_file_is_named_and_refuses_a_mistyped_database(sample, cli):
    (model,) = stagewise.train(sample, MEMORISER, "pos")["model"]
    database = Database.open()
    database.store(made_by("v1", recipe={"system": "parser", "model": f"{model}/table.json"}))
    done = cli("models", "--prune", "--yes", "--db", f"{database.label}x")
    assert done.returncode == 2 and "nothing was removed" in done.stderr
    assert list(stagewise.stored_models(prune=True, yes=True)["status"]) == ["used"]


def test_models_in_use_do_not_each_hold_a_file_open(sample, home):
    stagewise.train(sample, MEMORISER)
    open_files = set()
    with Session(sample) as session:
        for stage in (Stage.POS, Stage.LEMMA, Stage.DEPENDENCY):
            part = Part.of(session.systems.resolve(MEMORISER), stage)
            (step,) = train_steps(session, Chain.starting_at(stage, {stage: part}))[stage].values()
            assert step.is_done(session)
            open_files.add(sum(str(home) in file.path for file in psutil.Process().open_files()))
        assert list(stagewise.stored_models()["status"]) == ["in use"] * 3
    assert open_files == {1} and not [*home.glob("models/.*"), *home.glob("models/*/*.claim")]

    killed = home / "models/Memoriser" / f".{step.model(session).path.name}.0.claim"
    killed.touch()
    assert list(stagewise.stored_models()["status"]) == ["unused"] * 3 and not killed.exists()
