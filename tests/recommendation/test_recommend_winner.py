"""What may decide a recommendation: unseen sentences, then the other layers, then speed."""

from types import SimpleNamespace

import pytest

import stagewise
from stagewise import Document, InputError, Sentence, to_conllu
from stagewise.core.score_rows import Cell
from stagewise.recommendation.objective import Objective, frontier
from stagewise.storage.history.run_records import OWN_TIMING
from testkit.staged_systems import (
    TAGS,
    Blunt,
    BluntTagger,
    Constant,
    Parrot,
    Published,
    Rich,
    Rules,
    Sharp,
    SlowParrot,
    Whole,
    write_treebank,
)

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::stagewise.StagewiseWarning")]


def words(prefix, count, tag):
    return [Sentence([f"{prefix}{number}"], upos=[tag]) for number in range(count)]


def bank(tmp_path, **splits):
    (folder := tmp_path / "UD_Toy-Bank").mkdir(exist_ok=True)
    for split, sentences in splits.items():
        (folder / f"xx_bank-ud-{split}.conllu").write_text(to_conllu(Document(sentences)))
    return folder


CONSTANT = "testkit.staged_systems:Constant"
LEARNT = words("a", 20, "AUX")


@pytest.mark.parametrize("is_given", [False, True])
def test_a_model_that_has_seen_much_of_dev_is_shown_apart(tmp_path, home, cli, is_given):
    data = bank(tmp_path, train=LEARNT, dev=LEARNT + words("v", 5, "VERB") + words("n", 5, "NOUN"))
    parrot = "testkit.staged_systems:Parrot"
    if is_given:
        stagewise.run(data, parrot, "pos", split="dev", db=str(tmp_path / "other.db"))
        parrot += f"[model={next(home.glob('models/Parrot/pos-*'))}]"
    chosen = stagewise.recommend(data, systems=[parrot, Rules])
    for result in (chosen, stagewise.recommend(data, no_run=True)):
        assert result.pipeline == {"pos": "Rules"}
        (row,) = result.unranked
        assert row["score"] == pytest.approx(250 / 3) and "67%" in row["reason"]
    assert "Not ranked" in cli("recommend", data, "--no-run", "-o", tmp_path / "p.toml").stdout
    with pytest.raises(InputError, match=r"(?s)no system may be chosen for pos.*67%"):
        stagewise.recommend(data, systems=[parrot])


def test_a_few_seen_sentences_count_in_the_scores_but_not_in_the_order(tmp_path):
    dev = LEARNT[:4] + words("v", 2, "VERB") + words("n", 94, "NOUN")
    data = bank(tmp_path, train=LEARNT, dev=dev)
    chosen = stagewise.recommend(data, systems=[Parrot, Rules])
    for result in (chosen, stagewise.recommend(data, no_run=True)):
        assert result.pipeline == {"pos": "Rules"}
        assert [row["score"] for row in result.stages] == pytest.approx([96, 98])
        assert [row["unseen_score"] for row in result.stages] == pytest.approx([100, 9400 / 96])


def test_a_few_seen_sentences_do_not_decide_in_folds_either(tmp_path):
    sample = LEARNT[:4] + words("n", 94, "NOUN")
    for place, verb in enumerate(words("v", 3, "VERB")):
        sample.insert(40 * place, verb)
    (own := tmp_path / "own.conllu").write_text(to_conllu(Document(sample)))
    public = bank(tmp_path, train=LEARNT)
    result = stagewise.recommend(own, systems=[Parrot, Rules], train_on=public, folds=2)
    assert result.name == "Rules"
    assert max(row["score"] for row in result.chains) > result.chains[0]["score"]


def test_a_test_split_that_the_winner_has_learnt_confirms_nothing(tmp_path):
    data = bank(tmp_path, train=LEARNT, dev=words("n", 9, "NOUN"), test=LEARNT)
    result = stagewise.recommend(data, systems=[Parrot])
    assert (result.confirmed, result.confirmation) == (False, [])
    assert "unconfirmed" in result.verdict and "100%" in result.verdict


def test_a_single_system_that_has_learnt_the_test_split_is_no_baseline(tmp_path):
    data = bank(tmp_path, train=LEARNT, dev=words("n", 9, "NOUN"), test=LEARNT)
    result = stagewise.recommend(data, systems=[SlowParrot, f"{CONSTANT}[tag=X]"], tolerance=100)
    assert [row["role"] for row in result.confirmation] == ["winner"]
    assert "SlowParrot cannot be set against it there: 100%" in result.verdict


def test_the_gain_on_test_leaves_out_the_sentences_that_dev_has_too(tmp_path):
    data = write_treebank(tmp_path / "bank")
    dev, test = (list(stagewise.read_document(data / f"{n}.conllu")) for n in ("dev", "test"))
    (data / "test.conllu").write_text(to_conllu(Document([*test, dev[0]])))
    winner, single, gain = stagewise.recommend(data, systems=[Sharp, Blunt]).confirmation
    assert (winner["score"], single["score"]) == pytest.approx((100, 5300 / 63))
    assert gain["score"] == pytest.approx(50 / 3)


def test_a_published_model_is_traced_and_not_chosen_on_its_own_treebank(tmp_path):
    data = bank(tmp_path, train=words("v", 9, "VERB"), test=words("n", 9, "NOUN"))
    result = stagewise.recommend(data, systems=[Published, Constant], folds=2)
    assert result.name == "Constant" and result.unranked[0]["system"] == "Published"
    assert any("Published's model was trained on UD Toy Bank" in note for note in result.notes)


def test_a_tie_goes_to_the_better_layers_unless_speed_is_asked_for(tmp_path):
    data = write_treebank(tmp_path / "bank")
    kept = stagewise.recommend(data, systems=[BluntTagger, Whole])
    assert (kept.name, kept.worse_layers) == ("Whole", [])
    hurried = stagewise.recommend(data, systems=[BluntTagger, Whole], tolerance=0.1)
    assert hurried.pipeline["pos"] == "BluntTagger"
    assert "Its UPOS score is 33.33 points worse than the best single system's" in hurried.verdict


@pytest.mark.parametrize("has_test", [True, False])
def test_the_verdict_names_a_layer_that_the_winner_makes_worse(tmp_path, has_test):
    data = write_treebank(tmp_path / "bank")
    if not has_test:
        (data / "test.conllu").unlink()
    result = stagewise.recommend(data, systems=[Sharp, BluntTagger])
    (row,) = result.worse_layers
    assert (row["metric"], row["delta"]) == ("UPOS", pytest.approx(-20))
    assert "Its UPOS score is 20.00 points worse" in result.verdict


def test_a_layer_that_only_the_single_system_writes_is_named(tmp_path):
    data = write_treebank(tmp_path / "bank")
    for path in data.iterdir():
        path.write_text(
            to_conllu(stagewise.read_document(path).map(lambda s: s.replace(xpos=TAGS)))
        )
    assert "It has no XPOS score" in stagewise.recommend(data, systems=[Rich, BluntTagger]).verdict


def test_a_floor_that_no_chain_meets_is_reported_with_the_nearest_chains(tmp_path):
    aim = {"data": write_treebank(tmp_path / "bank"), "min_speed": 1e12}
    with pytest.raises(InputError, match=r"with pos by .*: [\d,]+ words/s, 100.00 LAS F1 on dev"):
        stagewise.recommend(systems=[BluntTagger, Whole], **aim)
    with pytest.raises(InputError, match=r"words/s, 66.67 UPOS F1, 100.00 LAS F1 alone"):
        stagewise.recommend(no_run=True, **aim)


def test_an_unknown_speed_feeds_no_floor_tie_or_frontier():
    def option(score, speed):
        return SimpleNamespace(score=score, layer_scores=0, words_per_second=speed)

    untimed, slow, fast = option(90, None), option(90, 10), option(89.5, 100)
    plain, tolerant = Objective(Cell("LAS")), Objective(Cell("LAS"), tolerance=1)
    assert not Objective(Cell("LAS"), min_speed=1).is_fast_enough(untimed)
    assert plain.best([untimed, slow]) is untimed and plain.best([slow, untimed]) is slow
    assert tolerant.best([untimed, fast]) is untimed
    assert tolerant.best([slow, untimed, fast]) is fast
    assert frontier([untimed, slow, fast]) == [fast, slow]


def test_models_of_replaced_training_data_do_not_compete(tmp_path):
    dev = LEARNT[9:10] + words("n", 39, "NOUN")
    for train in (LEARNT, LEARNT[:10], LEARNT[:5]):
        data = bank(tmp_path, train=train, dev=dev, test=words("t", 9, "NOUN"))
        if train != LEARNT[:5]:
            stagewise.run(data, Parrot, "pos", split="dev" if train is LEARNT else "test")
    result = stagewise.recommend(data)
    assert [(row["system"], row["score"]) for row in result.stages] == [("Parrot", 97.5)]


def test_stored_speeds_of_an_earlier_release_meet_no_floor(tmp_path, monkeypatch):
    data = bank(tmp_path, dev=words("n", 9, "NOUN"))
    stagewise.run(data, Rules, "pos", split="dev")
    assert stagewise.recommend(data, no_run=True, min_speed=0.01).stages[0]["words_per_second"]
    monkeypatch.setitem(OWN_TIMING, "timing", "later")
    assert stagewise.recommend(data, no_run=True).stages[0]["words_per_second"] is None
    with pytest.raises(InputError, match="speed unknown, 100"):
        stagewise.recommend(data, no_run=True, min_speed=0.01)
