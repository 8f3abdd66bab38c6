import json
import shutil

import pytest

import stagewise
from stagewise import InputError, Sentence, StagewiseWarning
from stagewise.recommendation.candidates.competitors import has_changed
from stagewise.registry.resolver import Resolver
from stagewise.runtime import hardware
from stagewise.storage.database import Database
from stagewise.storage.history.latest import latest_results
from testkit.postgres import execute
from testkit.staged_systems import write_treebank

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::stagewise.StagewiseWarning")]


def named(*classes):
    return ",".join(f"testkit.staged_systems:{name}" for name in classes)


@pytest.fixture
def data(tmp_path):
    return write_treebank(tmp_path / "bank")


def test_the_best_chain_wins_though_its_tagger_is_not_the_best(data, tmp_path, cli, toy_log):
    path = tmp_path / "pipeline.toml"
    done = cli(
        "recommend", data, "--systems", named("Sharp", "Blunt"), "-o", path, "--format", "json"
    )
    (result,) = json.loads(done.stdout)
    assert result["stages"][0]["system"] == "Sharp"
    assert result["pipeline"] == {"pos": "Blunt", "dependency": "Sharp"} and result["confirmed"]
    assert [chain["score"] for chain in result["chains"]] == pytest.approx([100, 250 / 3, 60, 50])
    winner, single, gain = result["confirmation"]
    assert (winner["score"], single["name"]) == (100, "Blunt")
    assert gain["ci_low"] < gain["score"] == pytest.approx(50 / 3) and gain["p_value"] < 0.01
    assert [(row["gold_through"], row["score"]) for row in result["costs"]] == [
        (None, 100),
        ("pos", 100),
    ]

    # Each tagger warmed up once and ran once on a split, though two parsers follow it.
    log = [tuple(entry) for entry in toy_log()]
    assert (log.count(("Sharp", "pos", "dev")), log.count(("Blunt", "pos", "test"))) == (2, 1)
    splits = [split for *_, split in log]
    assert splits == sorted(splits), "the test split is touched only after all the work on dev"

    assert "better" in path.read_text()
    rerun = stagewise.run(data, path, "dependency", start="pos").query("metric == 'LAS'")
    assert set(rerun["run_id"]) == {winner["run_id"]}
    database = Database.open()
    assert database.recommendations()[-1].content["verdict"] == result["verdict"]

    # With no --systems it finds the same ones in the database, for another objective.
    objects = stagewise.recommend(data, by="deprel", bucket="obj", relevance="precision")
    assert {row["system"] for row in objects.stages} == {"Sharp", "Blunt"}
    assert objects.objective == "LAS precision (deprel=obj)"

    toy_log()
    shown = cli("recommend", data, "--no-run", "-o", path)
    assert "Unconfirmed" in shown.stdout and "Unconfirmed" in path.read_text() and toy_log() == []
    assert stagewise.recommend(data, no_run=True).pipeline == {
        "pos": "Sharp",
        "dependency": "Sharp",
    }


def test_a_warning_that_only_a_losing_chain_draws_is_in_the_notes(data, tmp_path):
    (tmp_path / "fussy.py").write_text(
        "from stagewise import warn\nfrom testkit.staged_systems import *\n"
        "class Fussy(Perfect):\n"
        "    def predict(self, stage, document):\n"
        "        if any(s.upos not in (None, TAGS) for s in document): warn('odd tags')\n"
        "        return super().predict(stage, document)\n"
    )
    result = stagewise.recommend(data, systems=f"{tmp_path}/fussy.py:Fussy,{named('Sharp')}")
    assert result.notes == ["Fussy, with pos by Sharp: odd tags"]


def test_a_plug_in_that_reads_lemmas_gets_the_lemmatizer_that_suits_it(data, tmp_path):
    @stagewise.metric("Verb", stage="dependency", needs=("lemmas", "heads"))
    def verb(gold, system):
        return [gold.lemmas[1] == system.lemmas[1]] * 3

    for path in data.iterdir():
        lemmatized = stagewise.read_document(path).map(lambda s: s.replace(lemmas=list("abc")))
        path.write_text(stagewise.to_conllu(lemmatized))
    (file := tmp_path / "lemmatizers.py").write_text(
        "from stagewise import *\n"
        "class Nouns(NLPSystem):\n"
        "    stages, lemmas = {Stage.LEMMA}, list('axc')\n"
        "    def predict(self, stage, document):\n"
        "        return document.map(lambda s: s.replace(lemmas=self.lemmas))\n"
        "class Verbs(Nouns): lemmas = list('xbx')\n"
        "class Blind(NLPSystem):\n"
        "    stages = {Stage.DEPENDENCY}\n"
        "    def reads(self, stage): return set()\n"
        "    def predict(self, stage, document):\n"
        "        return document.map(lambda s: s.replace(heads=[2, 0, 2], deprels=['dep'] * 3))\n"
    )
    systems = [f"{file}:{name}" for name in ("Nouns", "Verbs", "Blind")]
    result = stagewise.recommend(data, systems=systems, metric="Verb", plugin=verb)
    assert result.pipeline == {"lemma": "Verbs", "dependency": "Blind"}


def test_changing_the_test_split_cannot_change_the_choice(data, tmp_path):
    first = stagewise.recommend(data, systems=named("Sharp", "Blunt"))
    # On this test split the loser is the better system, and its test scores are stored first.
    write_treebank(data, test_labels=("nsubj", "root", "iobj"))
    stagewise.run(data, named("Blunt"), "dependency", start="pos")
    second = stagewise.recommend(data)
    assert second.pipeline == first.pipeline
    assert [chain["score"] for chain in second.chains] == [chain["score"] for chain in first.chains]
    assert ": better (for these two models)" in first.verdict and ": worse" in second.verdict


def test_a_tie_goes_to_the_faster_and_the_winner_may_be_a_single_system(data):
    result = stagewise.recommend(data, systems=named("Slow", "Perfect"))
    assert result.name == "Perfect" and result.verdict.startswith("No hybrid beat Perfect")
    assert [chain["name"] for chain in result.chains if chain["frontier"]] == ["Perfect"]


def test_a_floor_on_speed_rules_out_the_accurate_but_slow(data):
    result = stagewise.recommend(data, systems=named("Slow", "Blunt"), min_speed=700)
    assert result.name == "Blunt"
    with pytest.raises(InputError, match="fast enough"):
        stagewise.recommend(data, systems=named("Blunt"), min_speed=1e12)


def test_chains_whose_tag_sets_do_not_fit_are_rejected(data):
    result = stagewise.recommend(data, systems=named("Penn", "Sharp"))
    (rejected,) = result.rejected
    assert rejected["pipeline"] == {"pos": "Penn", "dependency": "Sharp"}
    assert "gives upos such as NN" in rejected["reason"]


def test_chains_that_lack_a_required_layer_are_rejected(data):
    for path in data.iterdir():
        document = stagewise.read_document(path).map(lambda s: s.replace(xpos=s.upos))
        path.write_text(stagewise.to_conllu(document))
    result = stagewise.recommend(data, systems=named("Untagged", "Sharp", "Needy"))
    assert result.pipeline["pos"] == "Sharp"
    with pytest.raises(InputError, match=r"Needy \(dependency\) needs upos"):
        stagewise.recommend(data, systems=named("Untagged", "Needy"))
    # A perfect XPOS is no rival to another tagger's UPOS, and a chain without UPOS has no MLAS.
    stagewise.run(data, named("Blunt"), "pos", split="dev")
    taggers = stagewise.recommend(data, systems="Untagged,Blunt", no_run=True)
    assert taggers.pipeline == {"pos": "Blunt"}
    parser = "testkit.toy_systems:LeftBranching"
    with pytest.raises(InputError, match=r"(?s)no pipeline fits.*no MLAS score: .* has no upos"):
        stagewise.recommend(data, systems=f"{named('Untagged')},{parser}", metric="MLAS")


def test_speeds_from_other_hardware_are_measured_again_or_not_compared(data, monkeypatch):
    stagewise.run(data, named("Sharp"), "pos", split="dev")
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(hardware, "processor_name", lambda: "another processor")
        stagewise.run(data, named("Blunt"), "pos", split="dev")
    stored = stagewise.recommend(data, no_run=True)
    assert "different hardware" in stored.notes[0]
    assert [row["words_per_second"] for row in stored.stages] == [None, None]
    stagewise.recommend(data, metric="UPOS")
    assert stagewise.recommend(data, no_run=True).notes == []


def test_without_dev_it_refuses_to_choose_on_test(data):
    stagewise.run(data, named("Sharp"), "pos")
    with pytest.raises(InputError, match="Test scores never choose"):
        stagewise.recommend(data, no_run=True)
    (data / "dev.conllu").unlink()
    with pytest.raises(InputError, match="no dev split"):
        stagewise.recommend(data)


def test_a_speed_on_other_threads_is_measured_again_or_not_compared(data):
    stagewise.run(data, named("Sharp"), "pos", split="dev", threads=1)
    stagewise.run(data, named("Blunt"), "pos", split="dev", threads=2)
    assert "thread counts" in stagewise.recommend(data, no_run=True).notes[0]
    (data / "test.conllu").unlink()
    result = stagewise.recommend(data, metric="UPOS", threads=2)
    assert [row["threads"] for row in result.stages] == [2, 2]


def test_a_tolerance_does_not_weaken_the_best_single_system(data):
    result = stagewise.recommend(data, systems=named("Slow", "Sharp"), metric="UPOS", tolerance=20)
    winner, single, gain = result.confirmation
    assert (winner["name"], single["name"]) == ("Sharp", "Slow") and gain["score"] < 0
    assert "with gold input before pos" in result.verdict


@pytest.mark.parametrize("twin", ["Sharp[seed=2]", "Sharp[preset=quick]"])
def test_seeds_and_copies_of_one_system_do_not_fill_the_shortlist(data, twin):
    (data / "test.conllu").unlink()
    result = stagewise.recommend(data, systems=named("Sharp", twin, "Blunt"))
    assert result.pipeline["pos"] == "Blunt"


def test_systems_with_the_same_class_name_both_compete(data, tmp_path):
    files = {tmp_path / "old.py": "Blunt", tmp_path / "new.py": "Perfect"}
    for path, parent in files.items():
        path.write_text(f"from testkit.staged_systems import *\nclass Mine({parent}): pass")
    (data / "test.conllu").unlink()
    for systems in ([f"{path}:Mine" for path in files], None):
        result = stagewise.recommend(data, systems=systems, metric="UPOS")
        assert len(result.stages) == 2 and result.name.endswith("new.py:Mine")


def test_a_replaced_model_does_not_compete_and_a_lost_one_is_trained_again(data, home):
    gold = stagewise.read_document(data / "dev.conllu")
    (data / "test.conllu").unlink()
    # Its words are all known, though none of its sentences is.
    turned = [Sentence(s.forms[::-1], upos=s.upos[::-1]) for s in gold]
    for train in (turned[:5], turned):
        (data / "train.conllu").write_text(stagewise.to_conllu(train))
        stagewise.run(data, "testkit.toy_systems:Memoriser", "pos", split="dev")
    for _ in range(2):
        result = stagewise.recommend(data, metric="UPOS", start="pos")
        assert [(row["system"], row["score"]) for row in result.stages] == [("Memoriser", 100)]
        shutil.rmtree(home / "models")


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"by": "deprel", "bucket": "nsubjj"}, "Did you mean 'nsubj'"),
        ({"metric": "Arguments"}, "none of the systems has a srl stage"),
        ({"metric": "ELAS"}, "there is no ELAS score"),
        ({"metric": "UPOS", "start": "dependency"}, "--from dependency comes after pos"),
        ({"by": "frequency", "bucket": "0"}, "training split"),
    ],
)
def test_an_impossible_objective_is_refused_before_any_work(data, toy_log, choices, message):
    with pytest.raises(InputError, match=message):
        stagewise.recommend(data, systems=named("Sharp"), **choices)
    assert toy_log() == []


def test_a_users_own_pipeline_file_is_replaced_only_on_request(data, cli, tmp_path, monkeypatch):
    stagewise.run(data, named("Sharp"), "pos", split="dev")
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "pipeline.toml"
    path.write_text("# mine")
    assert cli("recommend", data, "--no-run").returncode == 2 and path.read_text() == "# mine"
    assert cli("recommend", data, "--no-run", "--overwrite").returncode == 0
    done = cli("recommend", data, "--no-run", "--systems", named("Sharp", "Blunt"))
    assert done.returncode == 0 and "Blunt is left out" in done.stderr


def test_without_running_a_part_is_not_named_after_a_pipeline_that_holds_it(data):
    stagewise.run(data, named("Sharp"), "pos", split="dev", name="my pipeline")
    stagewise.run(data, named("Sharp"), "pos", split="dev")
    assert [row["system"] for row in stagewise.recommend(data, no_run=True).stages] == ["Sharp"]


def test_a_pipeline_that_ends_in_semantic_roles(sample, tmp_path):
    systems = ["testkit.toy_systems:Memoriser", "srl[preset=quick,epochs=4]"]
    path = tmp_path / "roles.toml"
    result = stagewise.recommend(sample.with_name("sample-srl"), systems=systems, output=path)
    assert list(result.pipeline) == list(stagewise.Stage.SRL.with_upstream)
    assert result.objective == "Arguments F1" and result.confirmation[0]["score"] > 0
    assert len(result.costs) == 6 and "[stages.srl]" in path.read_text()


@pytest.fixture
def two_versions(data, tmp_path):
    """One file was run as `before`, edited for the worse, and run as `after`."""
    path = tmp_path / "mine.py"
    for name, parent in (("before", "Perfect"), ("after", "Blunt")):
        path.write_text(f"from testkit.staged_systems import *\nclass Mine({parent}): pass")
        stagewise.run(data, f"{path}:Mine", "pos", split="dev", name=name)


def test_edited_code_is_not_run_under_the_name_of_the_old(data, two_versions):
    board = "SELECT system, f1 FROM leaderboard WHERE metric = 'UPOS' AND split = 'dev' ORDER BY 1"
    scores = stagewise.sql(board)
    with pytest.warns(StagewiseWarning, match="before is left out: .* changed since run 1"):
        result = stagewise.recommend(data, metric="UPOS")
    assert [row["system"] for row in result.stages] == ["after"]
    assert stagewise.sql(board).equals(scores)


def test_without_running_old_code_is_ranked_but_not_written(data, two_versions, tmp_path):
    path = tmp_path / "pipeline.toml"
    with pytest.warns(StagewiseWarning, match="no pipeline file is written, since before"):
        result = stagewise.recommend(data, no_run=True, output=path)
    assert [row["system"] for row in result.stages] == ["before", "after"] and not path.exists()
    stagewise.recommend(data, no_run=True, systems=["after"], output=path)
    assert path.exists()


def test_of_two_versions_from_the_first_release_the_later_names_the_code(data, two_versions, home):
    execute(f"sqlite:///{home}/stagewise.db", "UPDATE stagewise_stages SET system_hash = NULL")
    assert [row["system"] for row in stagewise.recommend(data, metric="UPOS").stages] == ["after"]


def test_a_system_that_was_not_edited_is_not_taken_for_changed(sample):
    memoriser = "testkit.toy_systems:Memoriser"
    for system in (
        f"{memoriser}[preset=quick,fallback=NOUN,seed=2]",
        f"ensemble[members={memoriser}+{memoriser}[min_count=2]]",
        "testkit.shared_systems:Joint",
    ):
        stagewise.run(sample, system, "pos")
    results = latest_results(Database.open().runs())
    assert [has_changed(Resolver(), result) for result in results] == [False] * 3
