"""`--train-on`, `--train-size` and `--folds`: what a model learns from, and the run's name."""

import re
import shutil

import pytest

import stagewise
from stagewise import Document, InputError, StagewiseWarning, read_document, to_conllu
from stagewise.datasets.folds import Folds
from stagewise.figures.plotting import plot

pytestmark = pytest.mark.slow

MEMORISER, LEFT = "testkit.toy_systems:Memoriser", "testkit.toy_systems:LeftBranching"


@pytest.fixture
def own(sample, tmp_path):
    """One file, with no split in its name."""
    return shutil.copy(sample / "sample-ud-test.conllu", tmp_path / "own.conllu")


def texts(document):
    return [sentence.text for sentence in document]


def learnt(toy_log):
    """The sentences of each training since the last call."""
    return [re.findall(r"# text = (.*)", entry["on"]) for entry in toy_log()]


def board():
    rows = stagewise.sql("SELECT * FROM leaderboard WHERE metric = 'UPOS'")
    return {row.system: (row.trained_on, row.train_words) for row in rows.itertuples()}


def with_documents(gold, lengths):
    starts = {sum(lengths[:n]) for n in range(len(lengths))}
    return Document(
        s.replace(comments=[f"# newdoc id = d{i}"] * (i in starts)) for i, s in enumerate(gold)
    )


def test_other_training_data_shares_its_model_and_has_a_name_of_its_own(sample, own, toy_log):
    stagewise.run(sample, MEMORISER, "pos")
    plain = stagewise.run(sample, MEMORISER, "pos", train_on=sample)
    crossed = stagewise.run(own, MEMORISER, "pos", train_on=sample)
    assert len(learnt(toy_log)) == 1
    assert (set(plain["run_id"]), set(plain["system"])) == ({1}, {"Memoriser"})
    # The same sentences and model, so the same cube, down to the frequencies in training.
    assert crossed["f1"].equals(plain["f1"])
    dev = sample / "sample-ud-dev.conllu"
    extra = shutil.copy(dev, own.with_name("extra.conllu"))
    stagewise.run(own, MEMORISER, "pos", train_on=[sample, extra, sample])
    train = read_document(sample / "sample-ud-train.conllu")
    assert learnt(toy_log) == [texts(train) + texts(read_document(dev))]
    assert board() == {
        "Memoriser": ("sample-ud", 1822),
        "Memoriser[train_on=sample-ud]": ("sample-ud", 1822),
        "Memoriser[train_on=sample-ud+extra]": (
            "sample-ud + extra",
            1822 + read_document(dev).word_count,
        ),
    }


@pytest.mark.filterwarnings("ignore::stagewise.StagewiseWarning")
def test_a_dev_file_does_not_pass_for_its_treebank(sample):
    dev = sample / "sample-ud-dev.conllu"
    stagewise.run(sample, MEMORISER, "pos", train_on=dev)
    # Each fold's training is guided by the treebank's dev split, which is the data itself.
    with pytest.warns(StagewiseWarning, match="100% of the words .* will not be ranked"):
        stagewise.run(dev, MEMORISER, "pos", train_on=sample, folds=2)
    assert {row.system: row.trained_on for row in stagewise.runs().itertuples()} == {
        "Memoriser[train_on=sample-ud-dev]": "sample-ud-dev",
        "Memoriser[folds=2,train_on=sample-ud+sample-ud-dev]": "sample-ud + sample-ud-dev",
    }


@pytest.mark.filterwarnings("ignore::stagewise.StagewiseWarning")
def test_frequency_buckets_of_other_training_data_are_not_paired(sample):
    unknown = {}
    for size in (10, 100):
        rows = stagewise.run(sample, MEMORISER, "pos", train_size=size)
        cell = "metric == 'UPOS' and base == 'token' and factor == 'frequency' and bucket == '0'"
        (row,) = rows.query(cell).itertuples()
        unknown[row.system] = row.gold_total
    with pytest.raises(InputError, match="a bucket holds other words"):
        stagewise.compare(sample, by="frequency")
    assert len(stagewise.compare(sample, by="upos", bucket="NOUN")) == 1
    drawn = plot("curve", [sample], by="frequency", bucket="0", resamples=10).rows
    assert {row["system"]: row["gold_total"] for row in drawn} == unknown
    assert len(set(unknown.values())) == 2


def test_a_joined_file_without_xpos_still_teaches_the_tagger(sample, own, toy_log):
    gold = read_document(own)
    own.write_text(to_conllu(gold.map(lambda sentence: sentence.replace(xpos=None))))
    with pytest.warns(StagewiseWarning, match="own has no XPOS, so a model of sample-ud . own"):
        stagewise.train(own, MEMORISER, "pos", train_on=[sample, own])
    assert learnt(toy_log)[0][200:] == texts(gold)


def test_samples_nest_and_each_size_is_a_system_whose_seeds_merge(sample, toy_log):
    for size, seed in [(10, 1), (40, 1), (40, 2)]:
        stagewise.run(sample, MEMORISER, "pos", train_size=size, seed=seed)
    small, large, again = learnt(toy_log)
    assert (len(small), len(large), again) == (10, 40, large)
    assert set(small) < set(large)
    assert large != texts(read_document(sample / "sample-ud-train.conllu"))[:40]
    shown = stagewise.compare(sample, show="systems")
    assert dict(zip(shown["system"], shown["seeds"], strict=True)) == {
        "Memoriser[train_size=10]": 1,
        "Memoriser[train_size=40]": 2,
    }
    stagewise.train(sample, MEMORISER, "pos", train_size=10)
    assert toy_log() == []


def test_folds_store_one_run_in_which_no_model_has_seen_its_sentences(own, toy_log, tmp_path):
    stagewise.run(own, MEMORISER, "pos", start="tokenization", folds=3)
    gold, trainings = read_document(own), learnt(toy_log)
    assert [sum(text in one for one in trainings) for text in texts(gold)] == [2] * len(gold)
    output = stagewise.predictions(own, "Memoriser[folds=3]", split="cv")
    assert "".join(f for s in output for f in s.forms) == "".join(f for s in gold for f in s.forms)

    results = stagewise.run(own, MEMORISER, "pos", folds=3)
    assert (set(results["split"]), set(results["run_id"]), toy_log()) == ({"cv"}, {2}, [])
    output = stagewise.predictions(own, "Memoriser[folds=3]", split="cv", start="pos")
    for answer, sentence in zip(gold, output, strict=True):
        known = {f for s in gold if s.text in fold_of(answer, trainings) for f in s.forms}
        assert [tag != "X" for tag in sentence.upos] == [f in known for f in answer.forms]
    assert set(stagewise.run(own, MEMORISER, "pos", folds=3)["run_id"]) == {2}
    assert set(stagewise.stored_models()["status"]) == {"used"}
    stagewise.run(own, MEMORISER, "pos", folds=2)
    assert len(stagewise.compare(own, split="cv", start="pos", show="systems")) == 2
    stagewise.write_report(own, split="cv", output=tmp_path / "report.html")
    assert "<h1>own (cv)</h1>" in (tmp_path / "report.html").read_text()


def fold_of(sentence, trainings):
    return next(one for one in trainings if sentence.text not in one)


def test_folds_add_to_other_training_data(sample, own, toy_log):
    stagewise.run(own, MEMORISER, "pos", folds=2, train_on=[sample, own])
    public, (first, second) = (
        texts(read_document(sample / "sample-ud-train.conllu")),
        learnt(toy_log),
    )
    assert first[: len(public)] == second[: len(public)] == public
    assert sorted(first[len(public) :] + second[len(public) :]) == sorted(texts(read_document(own)))
    words = 1822 + read_document(own).word_count / 2
    assert board() == {
        "Memoriser[folds=2,train_on=sample-ud+own]": ("sample-ud + own", round(words))
    }


@pytest.mark.parametrize("lengths", [[2, 13, 9, 3, 3, 8, 2], [1] * 40, [10] * 4])
def test_a_document_stays_in_one_fold_and_the_outputs_return_in_order(own, lengths):
    gold = with_documents(read_document(own)[:40], lengths)
    folds = Folds(gold, 4)
    numbers = iter(folds.numbers)
    assert all(len({next(numbers) for _ in range(length)}) == 1 for length in lengths)
    assert all(map(len, folds.held_out))
    assert folds.merged([folds.cut(n, fold) for n, fold in enumerate(folds.held_out)]) == gold


@pytest.mark.parametrize("lengths", [[1, 1, 38], [19, 19, 2]])
def test_documents_that_make_lopsided_folds_are_refused(own, lengths):
    gold = with_documents(read_document(own)[:40], lengths)
    with pytest.raises(InputError, match=rf"about equal size.* has {max(lengths)} of the 40 sent"):
        Folds(gold, 3)


def test_a_name_claims_no_training_that_did_not_happen(sample):
    with pytest.warns(StagewiseWarning, match="--train-size has no effect"):
        assert set(stagewise.run(sample, LEFT, train_size=5)["system"]) == {"LeftBranching"}


def test_sentences_that_repeat_across_folds_are_warned_of(own):
    own.write_text(own.read_text() * 2)
    with pytest.warns(StagewiseWarning, match="the training or dev data has too"):
        stagewise.run(own, MEMORISER, "pos", folds=2)


def test_bad_input_is_refused_before_any_training(sample, own, tmp_path, toy_log):
    few = tmp_path / "few.conllu"
    few.write_text(to_conllu(with_documents(read_document(own)[:6], [3, 3])))
    (tmp_path / "tests").mkdir()
    shutil.copy(own, tmp_path / "tests" / "test.conllu")
    for data, choices, message in [
        (few, {"folds": 7}, "the 6 sentences of few into 7 folds"),
        (few, {"folds": 3}, "the 2 documents of few into 3 folds"),
        (own, {"folds": 1}, "at least 2"),
        (own, {"folds": 0}, "at least 2"),
        (sample, {"folds": 2, "split": "dev"}, "cannot go with --split dev"),
        (sample, {"split": "cv"}, "needs --folds"),
        (sample, {"train_size": 5000}, "more than the 200 training sentences"),
        (sample, {"train_size": 0}, "at least 1"),
        (own, {"train_size": 5}, "no training split"),
        (few, {"folds": 2, "train_size": 4}, "more than the 3 training sentences of few, fold 1"),
        (own, {"train_on": [sample, own]}, "both training data and the test data"),
        (own, {"train_on": tmp_path / "tests"}, "no training split, only test"),
        (own, {"train_on": "nowhere"}, "no such file"),
    ]:
        with pytest.raises(InputError, match=message):
            stagewise.run(data, MEMORISER, "pos", **choices)
    assert toy_log() == []


def test_a_grid_trains_each_model_once_and_names_each_cell(sample, own, tmp_path):
    grid = tmp_path / "study.toml"
    grid.write_text(f"""
        systems = "{MEMORISER}"
        stage = "pos"
        [[tables]]
        data = ["{sample}", "own.conllu"]
        train_on = "{sample}"
        train_size = [10, 20]
        [[tables]]
        data = "own.conllu"
        train_on = [[], ["{sample}", "own.conllu"]]
        folds = 2
    """)
    steps = stagewise.grid(grid, workers=1)
    assert steps.groupby("step")["status"].agg(list).to_dict() == {
        "train": ["done"] * 6,
        "run": ["done"] * 6,
    }
    results = stagewise.grid_results(grid)
    assert results["value"].notna().all()
    assert list(zip(results["split"], results["system"], results["trained_on"], strict=True)) == [
        ("test", "Memoriser[train_size=10]", "sample-ud"),
        ("test", "Memoriser[train_size=20]", "sample-ud"),
        ("test", "Memoriser[train_on=sample-ud,train_size=10]", "sample-ud"),
        ("test", "Memoriser[train_on=sample-ud,train_size=20]", "sample-ud"),
        ("cv", "Memoriser[folds=2]", "own"),
        ("cv", "Memoriser[folds=2,train_on=sample-ud+own]", "sample-ud + own"),
    ]
