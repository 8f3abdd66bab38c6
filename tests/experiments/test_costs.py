"""What a command will cost is known first, and nothing is trained in vain."""

import json
import re
import shutil
from types import SimpleNamespace

import pytest

import stagewise
from stagewise import InputError
from stagewise.experiments.costs.model_progress import ModelProgress
from stagewise.experiments.plans.planning import plan
from stagewise.experiments.plans.requests import Request
from stagewise.experiments.session import Session
from stagewise.experiments.steps.scheduling import run_step
from stagewise.models.manifest import MANIFEST
from stagewise.runtime import training_trial
from testkit.costly_systems import Crashing, Endless, Learner, Modelless
from testkit.staged_systems import write_treebank
from testkit.toy_students import PUPIL

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::stagewise.StagewiseWarning")]
LEARNER = "testkit.costly_systems:Learner"


@pytest.fixture
def data(tmp_path):
    folder = write_treebank(tmp_path / "bank")
    (folder / "train.conllu").write_text(
        (folder / "dev.conllu").read_text().replace("dev", "train")
    )
    for path in folder.iterdir():
        lemmatized = stagewise.read_document(path).map(lambda s: s.replace(lemmas=list("abc")))
        path.write_text(stagewise.to_conllu(lemmatized))
    return folder


def test_a_dry_run_stores_nothing_and_then_goes_by_stored_times(data, home, tmp_path, cli):
    output = ["-o", tmp_path / "p.toml"]
    for line in (["run", data, LEARNER, "pos"], ["train", data, LEARNER, "pos", *output]):
        assert re.match(r"\d of \d steps are to do: about", cli(*line, "--dry-run").stdout)
    line = ["recommend", data, "--systems", LEARNER, "--metric", "UPOS", "--folds", 2, *output]
    work = json.loads(cli(*line, "--dry-run", "--format", "json").stdout)
    assert [row["basis"] for row in work if row["step"] == "train"] == ["trial"] * 3
    assert not [*home.glob("models/*/*"), *tmp_path.glob("*.toml")] and stagewise.runs().empty

    stagewise.run(data, LEARNER, "pos")
    assert set(stagewise.run(data, LEARNER, "pos", dry_run=True)["status"]) == {"stored"}
    (path,) = home.glob(f"models/*/*/{MANIFEST}")
    manifest = json.loads(path.read_text())
    manifest["training"]["own_seconds"] = 600
    path.write_text(json.dumps(manifest))
    work = stagewise.run(data, LEARNER, "pos", seed=2, dry_run=True)
    assert list(work["basis"]) == ["stored times"] * 2 and work["seconds"][0] == 600
    assert stagewise.train(data, LEARNER, "pos", train_size=15, dry_run=True)["seconds"][0] == 450
    assert stagewise.train(data, LEARNER, "pos", train_size=5, dry_run=True)["basis"][0] == "trial"
    assert "about 10 min left in all" in cli("train", data, LEARNER, "pos", "--seed", 2).stderr


def test_a_student_goes_by_the_stored_time_of_one_that_learnt_the_same_text(data, tmp_path):
    (text := tmp_path / "text").mkdir()
    shutil.copy(data / "train.conllu", text)
    options = {"model_labelled": text}
    stagewise.train(data, PUPIL, "pos", options=options)
    work = stagewise.train(data, PUPIL, "pos", options=options, seed=2, dry_run=True)
    assert list(work["basis"]) == ["stored times"]


def test_train_opens_no_database_to_name_a_system(data, home):
    stagewise.train(data, "testkit.toy_systems:LeftBranching", preset="quick")
    assert not (home / "stagewise.db").exists()


def test_a_trial_stops_a_long_training(data, monkeypatch):
    monkeypatch.setattr("stagewise.support.progress._SECONDS_TO_MEASURE", 0.05)
    assert stagewise.train(data, Endless, "pos", dry_run=True)["seconds"][0] > 3600


def test_a_trial_extends_the_pace_of_the_last_phase():
    clock = iter([1, 2, 4, 6, 10])
    watch = training_trial._Watch(SimpleNamespace(own_since=lambda start: next(clock)), 0)
    for done, total in [(0, None), (0, 10), (1, 10), (3, 10)]:
        watch.report(done, total, "")
    with pytest.raises(training_trial._EnoughSeen):
        watch.report(7, 10, "")
    assert watch.estimate == 10 + 3


def test_progress_counts_the_models_that_are_not_stored(data, cli):
    stagewise.train(data, Learner, "lemma")
    said = cli("run", data, LEARNER).stderr
    assert re.findall(r"\(model (\d) of (\d)", said) == [("1", "2"), ("2", "2")]
    assert said.count("Reusing the trained model") == 1


def test_the_first_model_tells_the_time_of_its_like_and_bounds_the_others(data):
    def outlook(*requests):
        with Session(data) as session:
            gold = session.data.read("test")
            chains = (c for one in requests for c in plan(session.systems, one, gold).chains)
            steps = [run_step(session, chain, "test", "toy") for chain in chains]
            ModelProgress.follow(session, steps)
            assert session.place_of(steps[0].needs[0].key) == "model 1 of 2"
            return session.outlook(600)

    tagger = Request(Learner, "pos")
    assert outlook(tagger, Request(Learner, "pos", seed=2)) == "about 20 min left in all"
    assert outlook(tagger, Request(Learner, "lemma")) == "at least 10 min left in all"


def test_the_verdict_names_a_candidate_that_crashed_in_training(data):
    result = stagewise.recommend(data, systems=[Crashing, Learner], metric="UPOS")
    assert result.verdict.endswith("Left out, wholly or in part: Crashing.")
    assert re.match("(?s)Crashing is left out of pos: .*out of memory", result.notes[0])


def test_a_stage_that_nothing_reads_is_trained_only_on_request(data, home):
    stagewise.run(data, Learner, "dependency", start="pos")
    assert list(stagewise.recommend(data, systems=[Learner], metric="LAS").pipeline) == [
        "pos",
        "dependency",
    ]
    assert {path.name.split("-")[0] for path in home.glob("models/*/[!.]*")} == {
        "pos",
        "dependency",
    }
    assert "lemma" in stagewise.recommend(data, systems=[Learner], metric="BLEX").pipeline


def test_a_candidate_that_cannot_run_stops_recommend_before_any_training(data, home):
    with pytest.raises(InputError, match=r"Modelless cannot run pos.* pass SYSTEM\[model=PATH\]"):
        stagewise.recommend(data, systems=[Learner, Modelless])
    assert not list(home.glob("models/*/*"))


def test_train_writes_a_pipeline_file(data, tmp_path):
    stagewise.train(data, Learner, output=(path := tmp_path / "learner.toml"))
    scores = stagewise.run(data, path, start="pos", dry_run=True)
    assert list(scores["step"]) == ["run"]
    assert set(stagewise.run(data, path, start="pos")["stage"]) == {"pos", "lemma", "dependency"}
    path.write_text("# mine")
    with pytest.raises(InputError, match="--overwrite"):
        stagewise.train(data, Learner, output=path)
