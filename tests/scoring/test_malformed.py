"""`MALFORMED` is wrong under every metric, also where a blank or a guess would be right."""

import pytest

from stagewise import MALFORMED, Document, Sentence
from stagewise.scoring.evaluation import Evaluation

pytestmark = pytest.mark.filterwarnings("ignore:the system's trees", "error:.*another scheme")

GOLD = Sentence(
    ("go", "ing", "!"),
    lemmas=("go", None, "!"),
    upos=("VERB", "X", "PUNCT"),
    xpos=("VB", None, None),
    feats=("Mood=Imp", None, "Own=Yes"),
    heads=(0, 1, 1),
    deprels=("root", "goeswith", "punct"),
    senses=("go.01", None, None),
    arguments=[(1, 1, "A0")],
)
BAD = GOLD.replace(
    **dict.fromkeys(("lemmas", "upos", "xpos", "feats", "deprels"), [MALFORMED] * 3),
    heads=[4] * 3,
    senses=(MALFORMED, None, None),
    arguments=[(1, 1, MALFORMED)],
)


def rows(*system):
    evaluation = Evaluation(Document([GOLD] * len(system)), Document(system))
    return {
        row.metric: row
        for row in evaluation.rows()
        if row.metric not in ("Tokens", "Sentences", "Words")
    }


def test_nothing_is_right_and_no_metric_is_lost():
    scores = rows(BAD)
    assert scores.keys() == rows(GOLD).keys()
    assert {(row.gold_correct, row.system_correct) for row in scores.values()} == {(0, 0)}


def test_it_costs_precision_as_well_as_recall():
    for row in rows(GOLD, BAD).values():
        assert row.recall == 50 >= row.precision, row.metric
