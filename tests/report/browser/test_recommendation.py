"""The recommendation, and why it passes over a system that is better alone."""

import pytest

import stagewise
from testkit.report_pages import rows, texts
from testkit.reported_runs import MARKUP, recommendation

pytestmark = pytest.mark.slow


def test_recommendation_is_shown(page):
    assert texts(page, "#recommendation .chain bdi") == ["careful", MARKUP]
    assert "It wins." in page.text_content("#recommendation")


def test_an_unconfirmed_recommendation_is_marked(page, known):
    assert texts(page, "#recommendation .badge") == ["run on test"]
    assert texts(known, "#recommendation .badge.unconfirmed") == ["unconfirmed"]
    assert "The chain has not been run." in known.inner_text("#recommendation")


def first_card(page, **changes):
    script = """made => {
        const card = html("div", null, recommendation(made, 1));
        return [".lead", ".input"].map((part) => card.querySelector(part).textContent);
    }"""
    return page.evaluate(script, recommendation("sample", **changes))


@pytest.mark.parametrize(
    ("gain", "margin", "side", "verdict"),
    [
        (1.5, 1, "above", "That gain is significant."),
        (1.5, 2, "above", "That gain is not significant: it could be chance."),
        (-1.5, 1, "below", "That loss is significant."),
    ],
)
def test_the_first_card_says_what_was_chosen_and_whether_it_gains(
    page, gain, margin, side, verdict
):
    tested = [
        {"role": "winner", "name": "hybrid"},
        {"role": "best single", "name": "p"},
        {"role": "gain", "score": gain, "ci_low": gain - margin, "ci_high": gain + margin},
    ]
    lead, _ = first_card(page, pipeline={"pos": "t", "dependency": "p"}, confirmation=tested)
    assert lead == (
        "Use the hybrid below, which joins t and p. "
        f"On test it scores 1.50 points {side} the best single system, p. {verdict}"
    )


def test_the_first_card_says_from_what_input(page):
    assert "by LAS F1, with raw text as its input." in page.text_content("#recommendation .input")
    lead, given = first_card(page, pipeline={"dependency": "p"}, starts_at="dependency")
    assert lead.strip() == "Use p." and "with gold words, pos, lemma as its input" in given


def test_a_stage_has_the_name_that_commands_use(page):
    names = texts(page, "#recommendation .chain small")
    assert names == ["tokenization", "dependency"]
    assert all(f"{name}: " in page.text_content("#leaderboards") for name in names)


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
            "in this place, the pipeline scores 87.00 LAS F1 on dev, against the winner's 88.00.",
        ),
        ({"chains": [WINNER, chain("best", 86, 900, "q")]}, "best pipeline with it scores 86.00"),
        ({"chains": [WINNER, chain("best", 88.2, 50)]}, "Speed decided: it runs at 50 words/s"),
        ({"chains": [WINNER, chain("best", 88, 890)]}, "So it would gain nothing."),
        (
            {"chains": [WINNER], "rejected": [chain("best", 0, 0) | {"reason": "other tags"}]},
            "was rejected: other tags",
        ),
        ({"chains": [WINNER], "settings": {"min_speed": 800}}, "below the minimum speed"),
        ({"settings": {"min_speed": 800}}, "also asks for speed"),
    ],
)
def test_a_tagger_that_is_second_best_alone_is_explained(page, changes, reason):
    stages = [alone("pos", "best", 96, False), alone("pos", "used", 95, True)]
    (text,) = surprises(page, stages=[*stages, alone("dependency", "p", 90, True)], **changes)
    opening = "Why used for pos? best is better alone on dev (96.00 against 95.00 UPOS F1). "
    assert text.startswith(opening) and reason in text


def test_the_unseen_sentences_tell_which_is_better_alone(page):
    stages = [alone("pos", "best", 96, False), alone("pos", "used", 95, True)]
    stages = [row | {"unseen_score": x} for row, x in zip(stages, (93, 94), strict=True)]
    assert surprises(page, stages=stages, folds=2) == []


def test_a_candidate_that_may_not_be_ranked_is_shown_with_its_reason(page):
    made = recommendation("sample", unranked=[alone("pos", "leaky", 99, 0) | {"reason": "seen"}])
    shown = page.evaluate("made => choiceTables(made).filter(Boolean)[0].textContent", made)
    assert "Not ranked" in shown and "leakyUPOS F199.00seen" in shown


def test_a_parser_that_is_better_alone_has_no_later_stage_to_blame(page):
    stages = [alone("dependency", "q", 91, False), alone("dependency", "p", 90, True)]
    (text,) = surprises(page, stages=stages, chains=[WINNER, chain("used", 87, 900, "q")])
    assert text.endswith("in a pipeline it must cope with predicted input.")


def test_a_part_that_is_behind_only_on_test_is_explained(page):
    assert surprises(page, stages=[alone("dependency", "first", 90, True)]) == []
    stages = [
        alone("dependency", "second", 90, True),
        alone("dependency", "seeded (seed 2)", 89, 0),
    ]
    assert surprises(page, stages=[row | {"measure": "UAS F1"} for row in stages]) == [
        "Why second for dependency? Alone it is number 3 on test, by LAS F1. "
        "The recommendation did not weigh first. The choice was made on dev, by UAS F1, and there "
        "seeded did not beat it. Only dev chooses, so that test can check the choice."
    ]


def test_a_first_stage_is_explained_by_its_chains_run(page):
    stages = [
        alone("tokenization", "cutter", 99, True),
        alone("tokenization", "careful", 98, False),
    ]
    (text,) = surprises(page, stages=stages, name=MARKUP)
    assert text.startswith("Why cutter for tokenization? Alone it is number 2 on test")


@pytest.mark.filterwarnings("ignore::stagewise.StagewiseWarning")
def test_a_choice_by_folds_is_not_called_dev_or_test(report, sample, tmp_path):
    db = str(tmp_path / "runs.db")
    made = stagewise.recommend(
        sample / "sample-ud-dev.conllu",
        systems=["testkit.toy_systems:Memoriser"],
        train_on=sample / "sample-ud-train.conllu",
        folds=2,
        start="pos",
        output=tmp_path / "pipeline.toml",
        db=db,
    )
    page = report(made.dataset, "folds", db, split="cv")
    card = page.text_content("#recommendation")
    assert texts(page, "#recommendation .badge") == ["cross-validated"]
    assert "in 2 folds" in card and "on dev" not in card and "on test" not in card
    assert len(made.trainings) == 3
    legend = dict(zip(texts(page, "#full-names dt"), texts(page, "#full-names dd"), strict=True))
    shown = rows(page, "table:has(caption:text('each training set')) tbody")
    assert [[training, legend.get(name, name), *rest] for training, name, *rest in shown] == [
        [r["training"], r["name"], f"{r['score']:.2f}", f"{r['ci_low']:.2f} to {r['ci_high']:.2f}"]
        for r in made.trainings
    ]
    tests = stagewise.compare(made.dataset, metric="UPOS", split="cv", db=db)
    shown = rows(page, "#pairs-pos tbody")
    assert sorted(float(row[5]) for row in shown) == pytest.approx(
        sorted(tests["p_adjusted"]), abs=1e-4
    )
    assert "compare DATA --metric UPOS --split cv" in page.text_content("#pairs-pos")
