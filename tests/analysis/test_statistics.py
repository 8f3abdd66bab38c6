import itertools
import random
import tracemalloc

import numpy as np
import pytest

from stagewise import Document, InputError, Sentence, StagewiseWarning, read_document
from stagewise.comparison.sentence_counts import sentence_counts
from stagewise.comparison.sparse_counts import SparseCounts
from stagewise.comparison.statistics import holm, resample
from stagewise.core import limits
from stagewise.core.rows import Cell
from stagewise.scoring.evaluation import Evaluation

pytestmark = pytest.mark.filterwarnings("ignore::stagewise.StagewiseWarning")


def tagged(wrong_by_sentence, length=6):
    return Document(
        Sentence(["w"] * length, upos=["X"] * wrong + ["NOUN"] * (length - wrong))
        for wrong in wrong_by_sentence
    )


def difference(gold, a, b, cell=Cell("UPOS"), **more):  # noqa: B008
    systems = {"a": [Evaluation(gold, a)], "b": [Evaluation(gold, b)]}
    return resample(systems, cell, **more).differences[0]


@pytest.fixture(scope="module")
def czech(shared):
    pair = shared / "data" / "scored-pairs" / "czech-pud"
    return Evaluation(read_document(pair / "gold.conllu"), read_document(pair / "system.conllu"))


@pytest.mark.parametrize("base", ["token", "sentence", "upos", "deprel"])
@pytest.mark.parametrize("factor", ["all", "distance", "deprel"])
def test_sentence_counts_add_up_to_the_scorers_rows(czech, base, factor):
    rows = czech.rows(metrics=["CLAS"], bases=[base], factors=[factor], labels=["full"])
    for relevance in ("precision", "recall", "f1"):
        table = sentence_counts([czech], Cell("CLAS", base, factor, "full"), relevance)
        scores = dict(zip(table.buckets, table.score(table.totals()[0, 0]), strict=True))
        expected = {row.bucket: getattr(row, relevance) for row in rows}
        assert scores == pytest.approx(
            {bucket: np.nan if x is None else x for bucket, x in expected.items()}, nan_ok=True
        )


@pytest.mark.parametrize("base", ["token", "sentence", "upos"])
def test_the_p_value_is_that_of_trying_every_swap_of_whole_sentences(base):
    gold = Document(Sentence(["ab", "c", "de"], upos=["N", "V", "N"]) for _ in range(6))
    outputs = [
        gold[0],
        gold[0].replace(upos=["V", "V", "N"]),
        Sentence(["a", "b", "c", "de"], upos=["N", "N", "V", "N"]),
        Sentence(["abc", "de"], upos=["N", "N"]),
    ]
    a, b = [outputs[i] for i in (0, 0, 1, 0, 2, 0)], [outputs[i] for i in (2, 3, 0, 1, 3, 3)]

    def f1(sentences):
        return Evaluation(gold, Document(sentences)).rows(metrics=["UPOS"], bases=[base])[0].f1

    gaps = []
    for swaps in itertools.product((0, 1), repeat=6):
        first, second = zip(
            *((x, y)[:: 1 - 2 * s] for x, y, s in zip(a, b, swaps, strict=True)), strict=True
        )
        gaps.append(abs(f1(first) - f1(second)))
    exact = np.mean(np.array(gaps) >= gaps[0] - 1e-9)
    found = difference(gold, Document(a), Document(b), Cell("UPOS", base))
    assert found.delta == pytest.approx(f1(a) - f1(b))
    assert 0.03 < exact < 0.5 and found.p_value == pytest.approx(exact, abs=0.015)


def test_identical_systems_have_p_one_and_a_sure_gap_has_the_smallest_p():
    gold, same = tagged([0] * 40), tagged([1, 2] * 20)
    tie = difference(gold, same, same)
    assert (tie.delta, tie.ci_low, tie.ci_high, tie.p_value) == (0, 0, 0, 1)
    assert difference(gold, gold, same, resamples=999).p_value == 1 / 1000


def test_it_rejects_about_five_percent_of_equal_pairs_and_intervals_cover():
    rng = np.random.default_rng(1)
    gold = tagged([0] * 150, length=20)
    # Sentences differ in difficulty, as real ones do, and the systems share it.
    rates = rng.beta(2, 6, 150)
    systems = [tagged(rng.binomial(20, rates), length=20) for _ in range(600)]
    found = [
        difference(gold, *systems[2 * pair : 2 * pair + 2], resamples=300, seed=pair)
        for pair in range(300)
    ]
    assert 0.02 <= np.mean([d.p_value < 0.05 for d in found]) <= 0.08
    assert 0.90 <= np.mean([d.ci_low <= 0 <= d.ci_high for d in found]) <= 0.98


def test_one_extra_wrong_label_in_each_of_30_czech_sentences_is_significant(czech):
    gold, system = czech.gold, czech.system
    right = czech.outcomes("LAS").system.correct
    sentences, starts = list(system), system.columns.sentence_starts
    for index in random.Random(1).sample([i for i in range(len(system)) if right[starts[i]]], 30):
        sentences[index] = system[index].replace(deprels=["wrong", *system[index].deprels[1:]])
    found = difference(gold, system, Document(sentences), Cell("LAS"))
    assert found.delta == pytest.approx(200 * 30 / (18609 + 18665))
    assert found.p_value < 0.001 and found.ci_low > 0
    # The systems' own intervals overlap almost wholly: only pairing can see the difference.
    assert found.b.ci_low < found.a.score < found.b.ci_high


def test_seeds_give_their_mean_and_spread():
    gold = tagged([0] * 10, length=10)
    seeds = [Evaluation(gold, tagged([wrong] * 10, length=10)) for wrong in (1, 2, 3)]
    estimate = resample({"a": seeds}, Cell("UPOS"), resamples=10).estimates[0]
    assert (estimate.score, estimate.spread, estimate.seeds) == pytest.approx((80, 10, 3))


def test_sparse_counts_give_the_sums_of_the_full_table():
    rng = np.random.default_rng(0)
    present = rng.random((300, 2500)) < 1 / np.arange(1, 301)[:, None]  # slots × sentences
    present[:, 0] = True
    full = rng.integers(9, size=(3, *present.shape)) * present
    weights = rng.integers(4, size=(5, 2500)).astype(float)
    counts = SparseCounts(*np.nonzero(present), full[:, present], width=3)
    assert (counts.sums(weights) == np.einsum("ds,cks->dck", weights, full)).all()


def test_memory_follows_the_words_and_not_sentences_times_tags():
    gold = Document(Sentence(["w"], xpos=[f"T{n}"]) for n in range(3000))
    tracemalloc.start()
    found = difference(gold, gold, gold, Cell("XPOS", "xpos"), resamples=20)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    # The full table alone would take 576 MB.
    assert found.a.score == 100 and peak < 50e6


def three_systems():
    return {str(n): [Evaluation(tagged([0] * 4), tagged([n] * 4))] for n in range(3)}


def test_past_the_limit_on_pairs_each_system_still_has_its_interval(monkeypatch):
    whole = resample(three_systems(), Cell("UPOS"), resamples=20)
    monkeypatch.setattr(limits, "PAIRED_TESTS", 2)
    with pytest.warns(StagewiseWarning, match="3 paired tests, and the limit is 2"):
        cut = resample(three_systems(), Cell("UPOS"), resamples=20)
    assert not cut.differences and repr(cut.estimates) == repr(whole.estimates)


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("MOST_RESAMPLES", 10, "at least 1 and at most 10"),
        ("KEPT_DRAWS", 30, "at most 10 resamples, not 11"),
        ("DRAWN_RATIOS", 60, "at most 10 resamples, not 11"),
    ],
)
def test_a_refusal_says_how_many_resamples_fit(monkeypatch, limit, value, message):
    monkeypatch.setattr(limits, limit, value)
    assert len(resample(three_systems(), Cell("UPOS"), resamples=10).differences) == 3
    with pytest.raises(InputError, match=message):
        resample(three_systems(), Cell("UPOS"), resamples=11)


def test_too_many_counts_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "COMPARED_COUNTS", 11)
    with pytest.raises(InputError, match="3 runs on UPOS takes 12 counts, and the limit is 11"):
        resample(three_systems(), Cell("UPOS"))


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005, 0.9]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.9])
