"""The recommendation, and why it passes over a system that is better alone."""

import pytest

from support.report_pages import (
    texts,
)
from support.reported_runs import MARKUP, recommendation


def test_recommendation_is_shown(page):
    assert texts(page, "#recommendation .chain bdi") == ["careful", MARKUP]
    assert "It wins." in page.text_content("#recommendation")


def test_an_unconfirmed_recommendation_is_marked(page, known):
    assert texts(page, "#recommendation .badge") == ["run on test"]
    assert texts(known, "#recommendation .badge.unconfirmed") == ["unconfirmed"]
    assert "The chain has not been run." in known.inner_text("#recommendation")


def alone(stage, system, score, chosen):
    return {
        "stage": stage,
        "system": system,
        "measure": "UPOS F1",
        "score": score,
        "chosen": chosen,
    }


def chain(tagger, score, speed, parser="p"):
    pipeline = {"pos": tagger, "dependency": parser}
    winner = tagger == "used"
    return {"pipeline": pipeline, "score": score, "words_per_second": speed, "winner": winner}


def surprises(page, **changes):
    made = recommendation("sample", pipeline={"pos": "used", "dependency": "p"}, **changes)
    return page.evaluate("made => surprises(made).map((node) => node.textContent)", made)


WINNER = chain("used", 88, 900)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        (
            {"chains": [WINNER, chain("best", 87.5, 900, "q"), chain("best", 87, 900)]},
            "in this place, the chain scores 87.00 LAS F1 on dev, against the winner's 88.00.",
        ),
        ({"chains": [WINNER, chain("best", 86, 900, "q")]}, "best chain with it scores 86.00"),
        ({"chains": [WINNER, chain("best", 88.2, 50)]}, "Speed decided: it runs at 50 words/s"),
        ({"chains": [WINNER, chain("best", 88, 900)]}, "So it would gain nothing."),
        (
            {"chains": [WINNER], "rejected": [chain("best", 0, 0) | {"reason": "other tags"}]},
            "was rejected: other tags",
        ),
        ({"chains": [WINNER], "settings": {"min_speed": 800}}, "below the speed floor"),
        ({"settings": {"min_speed": 800}}, "also asks for speed"),
    ],
)
def test_a_tagger_that_is_second_best_alone_is_explained(page, changes, reason):
    stages = [alone("pos", "best", 96, False), alone("pos", "used", 95, True)]
    (text,) = surprises(page, stages=[*stages, alone("dependency", "p", 90, True)], **changes)
    opening = "Why used for tagging? best is better alone on dev (96.00 against 95.00 UPOS F1). "
    assert text.startswith(opening) and reason in text


def test_a_part_that_is_behind_only_on_test_is_explained(page):
    assert surprises(page, stages=[alone("dependency", "first", 90, True)]) == []
    (text,) = surprises(page, stages=[alone("dependency", "second", 90, True)])
    assert "Alone it is number 3 on test, but none beat it on dev" in text
