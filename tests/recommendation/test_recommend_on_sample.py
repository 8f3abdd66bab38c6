"""`recommend` on one small file, and with `--train-on`."""

import json

import pytest

import stagewise
from stagewise import Document, InputError, Sentence, read_document, to_conllu
from stagewise.analysis.runs.stored_data import find_stored_data
from stagewise.datasets.folds import Folds
from stagewise.recommendation.explanation.leaders import sentences_needed
from stagewise.report.recommendations import stored_recommendations
from stagewise.storage.database import Database

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::stagewise.StagewiseWarning")]

MEMORISER, CONSTANT = "testkit.toy_systems:Memoriser", "testkit.staged_systems:Constant"


def write(path, sentences):
    path.parent.mkdir(exist_ok=True)
    path.write_text(to_conllu(Document(sentences)))
    return path


def tagged(**tags):
    return Sentence(list(tags), upos=list(tags.values()))


@pytest.fixture
def public(tmp_path):
    """It knows the sample's rare words, but not its one common word."""
    sentences = (tagged(**{f"n{i}": "NOUN", "the": "DET"}) for i in range(20))
    return write(tmp_path / "public" / "train.conllu", sentences).parent


@pytest.fixture
def own(tmp_path):
    sentences = (tagged(**{f"n{i}": "NOUN", "heals": "VERB", "fast": "ADV"}) for i in range(20))
    return write(tmp_path / "own.conllu", sentences)


def test_it_weighs_three_trainings_and_deploys_a_model_of_all_the_sentences(
    own, public, tmp_path, cli, toy_log
):
    path = tmp_path / "pipeline.toml"
    line = ["recommend", own, "--train-on", public, "--systems", MEMORISER, "--folds", 2]
    line += ["--from", "pos", "-o", path]
    (result,) = json.loads(cli(*line, "--format", "json").stdout)
    scores = {row["training"]: row["score"] for row in result["trainings"]}
    assert scores == pytest.approx({"both": 100, "sample": 200 / 3, "public": 100 / 3})
    assert result["pipeline"] == {"pos": "Memoriser (both)"} and result["confirmed"]
    assert "are enough to tell Memoriser (both) from Memoriser (sample)" in result["verdict"]
    sizes = [entry["on"].count("\n\n") for entry in toy_log()]
    assert sizes == [20, 10, 10, 30, 30, 40]
    assert set(stagewise.runs()["system"]) == {
        "Memoriser[train_on=public]",
        "Memoriser[folds=2]",
        "Memoriser[folds=2,train_on=public+own]",
    }
    assert set(stagewise.stored_models()["status"]) == {"used"}
    database = Database.open()
    shown, is_stale = stored_recommendations(database, find_stored_data(database, own, "cv"))
    assert ([one["verdict"] for one in shown], is_stale) == ([result["verdict"]], [])

    # The stored runs stand for the system itself, and nothing is done twice.
    again = cli(*line[:4], *line[6:])
    assert "Memoriser (public)" in again.stdout and "in 2 folds" in again.stdout
    assert len(stagewise.runs()) == 3

    other = write(tmp_path / "other.conllu", [tagged(the="DET", heals="VERB")])
    deployed = stagewise.run(other, path, "pos").iloc[0]
    assert (deployed["system"], deployed["f1"]) == ("Memoriser[train_on=public+own]", 100)
    assert (deployed["trained_on"], deployed["train_words"], toy_log()) == ("public + own", 100, [])


def test_a_fold_has_no_part_in_the_choice_that_it_confirms(own):
    """Each tag is right in one fold alone, so whatever one fold chooses fails on the other."""
    numbers = Folds(read_document(own), 2).numbers
    write(
        own,
        (tagged(**{f"{w}{i}": ("NOUN", "VERB")[n] for w in "abc"}) for i, n in enumerate(numbers)),
    )
    result = stagewise.recommend(own, systems=[CONSTANT, f"{CONSTANT}[tag=VERB]"], folds=2)
    assert [row["score"] for row in result.chains] == [50, 50]
    assert [row["score"] for row in result.confirmation] == [0]
    assert "they score the same" in result.verdict


def test_it_chooses_by_a_comment_and_by_a_plug_in(own):
    @stagewise.metric("Verbs", stage="pos", only=lambda s: [f[0] == "v" for f in s.forms])
    def verbs(gold, system):
        return [ours == theirs for ours, theirs in zip(gold.upos, system.upos, strict=True)]

    notes = [tagged(**{f"v{i}": "VERB"}).replace(comments=["# genre = note"]) for i in range(10)]
    lists = [tagged(**{f"n{i}": "NOUN", "x": "NOUN"}) for i in range(10)]
    lists = [sentence.replace(comments=["# genre = list"]) for sentence in lists]
    write(own, (sentence for pair in zip(notes, lists, strict=True) for sentence in pair))
    systems = [CONSTANT, f"{CONSTANT}[tag=VERB]"]
    for aim, name, score in [
        ({}, "Constant", 200 / 3),
        ({"by": "meta:genre", "bucket": "note"}, "Constant[tag=VERB]", 100),
        ({"metric": "Verbs", "plugin": verbs}, "Constant[tag=VERB]", 100),
    ]:
        result = stagewise.recommend(own, systems=systems, folds=2, **aim)
        assert (result.name, result.confirmation[0]["score"]) == (name, pytest.approx(score))


def test_a_genre_that_lies_in_one_fold_confirms_nothing(own):
    marks = [["# newdoc", f"# genre = {genre}"] for genre in ("note", "list", "list")]
    write(own, (tagged(**{f"v{i}": "VERB"}).replace(comments=m) for i, m in enumerate(marks)))
    aim = {"systems": [CONSTANT, f"{CONSTANT}[tag=VERB]"], "by": "meta:genre"}
    result = stagewise.recommend(own, bucket="note", **aim)
    assert (result.name, result.confirmed, result.confirmation) == ("Constant[tag=VERB]", False, [])
    assert "lies in one fold" in result.verdict
    assert stagewise.recommend(own, bucket="list", **aim).confirmation[0]["score"] == 100


def test_a_frontier_has_each_seed_under_the_name_that_the_tables_give_it(own):
    stagewise.run(own, MEMORISER, "pos", folds=2)
    stagewise.run(own, MEMORISER, "pos", folds=2, seed=2)
    stagewise.recommend(own, folds=2, start="pos")
    figure = stagewise.plot("frontier", [own], resamples=10)
    rows = figure.rows
    labels = {"Memoriser (sample)", "Memoriser (seed 2) (sample)"}
    assert {row["label"] for row in rows} == labels
    assert labels < {text.get_text() for text in figure.legends[0].texts}
    assert sum(row["recommended"] for row in rows) == 1


def test_a_small_sample_is_told_how_many_sentences_would_do(own):
    write(own, (tagged(**{f"w{i}": "NOUN" if i % 5 < 3 else "VERB"}) for i in range(20)))
    result = stagewise.recommend(own, systems=[CONSTANT, f"{CONSTANT}[tag=VERB]"])
    # A gap of 0.2 with a deviation of 0.98 for each sentence: (2.8 * 0.98 / 0.2) ** 2 is 188.
    # The interval of 20 sentences is a little wider than that deviation gives.
    (row,) = result.leaders
    assert (result.folds, row["delta"]) == (5, 20) and 150 <= row["sentences_needed"] <= 260
    assert f"about {row['sentences_needed']} sentences would do" in result.verdict
    assert sentences_needed(200, 1.0, 3.92) == 1600


def test_its_frontier_is_of_the_folds_though_the_file_has_since_been_a_test_split(own):
    stagewise.recommend(own, systems=[CONSTANT], folds=2)
    stagewise.run(own, CONSTANT, "pos")
    assert stagewise.plot("frontier", own, resamples=10).get_suptitle().startswith("own (cv)")


def test_public_data_that_holds_the_sample_is_not_chosen(own, public):
    write(public / "train.conllu", [*read_document(own), tagged(the="DET")])
    result = stagewise.recommend(own, systems=[MEMORISER], train_on=public, folds=2, start="pos")
    assert result.pipeline == {"pos": "Memoriser (sample)"}
    assert {row["system"] for row in result.unranked} == {"Memoriser (public)", "Memoriser (both)"}


def test_with_a_dev_split_it_trains_there_and_chooses_here(own, public, tmp_path):
    gold = read_document(own)
    for split, sentences in {"train": gold[:5], "dev": gold[5:10], "test": gold[10:]}.items():
        data = write(tmp_path / "bank" / f"{split}.conllu", sentences).parent
    result = stagewise.recommend(data, systems=[MEMORISER], train_on=public, start="pos")
    assert (result.name, result.folds) == ("Memoriser[train_on=public]", None)
    assert result.confirmation[0]["score"] == pytest.approx(100 / 3)
    # Those runs must not lend their name to the system as it is trained here.
    result = stagewise.recommend(data, start="pos")
    assert [(row["system"], row["trained_on"]) for row in result.stages] == [("Memoriser", "bank")]


def test_bad_input_is_refused_before_any_training(own, public, toy_log):
    for choices, message in [
        ({"folds": 21}, "the 20 sentences of own into 21 folds"),
        ({"train_on": "nowhere"}, "no such file"),
        ({"train_on": public, "no_run": True}, "--no-run runs nothing"),
        ({"by": "frequency", "bucket": "0"}, "training split"),
        ({"metric": "LAS"}, "no gold for dependency"),
    ]:
        with pytest.raises(InputError, match=message):
            stagewise.recommend(own, systems=[MEMORISER], **choices)
    assert toy_log() == []
