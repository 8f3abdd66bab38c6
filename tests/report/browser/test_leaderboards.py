"""The leaderboards and the chart of speeds, held against the database."""

import re
from dataclasses import replace

import pytest

from stagewise import compare
from stagewise.cli.printing.output import format_p
from stagewise.storage.database import Database
from stagewise.support.errors import StagewiseWarning
from testkit.known_errors import HYBRID
from testkit.report_pages import (
    ISOLATED,
    PARSING,
    choose,
    latest,
    rows,
    saved,
    texts,
    visit,
)
from testkit.reported_runs import MARKUP, store_again

pytestmark = pytest.mark.slow


def test_leaderboard_has_the_scores_and_intervals_of_compare(page, database):
    with pytest.warns(StagewiseWarning, match="oracle"):
        expected = compare("sample", metric="LAS", show="systems", db=database.label)
    shown = {row[0]: row for row in rows(page, "[data-stage=dependency] .board")}
    drawn = texts(page, "[data-stage=dependency] svg text")
    assert len(expected) == 6
    for row in expected.itertuples():
        score = f"{row.f1:.2f}" + (f" ± {row.spread:.2f}" if row.system == "seeded" else "")
        assert shown[row.system][2:4] == [score, f"{row.ci_low:.2f} to {row.ci_high:.2f}"]
        assert f"[{row.ci_low:.2f}, {row.ci_high:.2f}]" in drawn
        assert any(text.startswith(score) for text in drawn)


def test_ranks_hold_within_gold_inputs_and_leave_oracles_out(page):
    ranks = [row[:2] for row in rows(page, "[data-stage=dependency] .board tbody")]
    assert ranks == [
        *(["first", "1"], ["seeded", "2"], ["second", "3"], ["helped (oracle)", "–"]),
        *(["careful", "1"], [MARKUP, "2"]),
    ]


def test_training_data_warnings_and_displaced_runs_stand_beside_the_scores(
    report, database, tmp_path
):
    other = Database.open(tmp_path / "origins.db")
    run = latest(database, "first")
    for system, code, bank, warnings in (
        ("small", "edited away", "tiny", ()),
        ("small", "v1", "tiny", ()),
        ("large", "v2", MARKUP, ("it has seen the answers",)),
    ):
        origin = {"trained_on": bank, "train_hash": bank, "system_hash": code}
        stages = [replace(info, **origin) for info in run.info.stages]
        known = replace(run, info=replace(run.info, stages=stages))
        store_again(database, known, into=other, system=system, seed=1, warnings=warnings)
    with pytest.warns(StagewiseWarning):
        page = report("sample", "origins", other.label)
    cautions = [
        f"These systems were trained on different data: small on tiny; large on {MARKUP}.",
        "large: it has seen the answers",
    ]
    assert texts(page, "[data-stage=dependency] .notice") == cautions
    assert page.inner_text("body").count("it has seen the answers") == 1
    assert [row[-2] for row in rows(page, "[data-stage=dependency] .board tbody")] == [
        "tiny",
        MARKUP,
    ]
    assert texts(page, "#compared") == ["System: small, trained on tiny."]
    assert "Training data differs." in page.text_content("[data-stage=dependency] figure")
    for place in ("#confusions", ".example"):
        visit(page, a="large", **{"matrix-of": "large"})
        assert any("Its run carries a warning." in line for line in saved(page, place)[1])
    assert "Run 1 is not counted as a seed of small" in page.text_content("#summary")


def test_panels_that_share_a_name_say_what_sets_them_apart(report, database, tmp_path):
    other = Database.open(tmp_path / "panels.db")
    for source, model, warnings in (("first", "old", ("it leaks",)), ("careful", "new", ())):
        run = latest(database, source)
        stages = [replace(i, recipe={"system": "a"}, model_hash=model) for i in run.info.stages]
        known = replace(run, info=replace(run.info, stages=stages))
        store_again(database, known, into=other, system="mine", seed=1, warnings=warnings)
    with pytest.warns(StagewiseWarning):
        page = report("sample", "panels", other.label)
    namesake, leak = texts(page, "[data-stage=dependency] .notice")
    assert leak == "mine: it leaks"
    assert namesake.startswith("mine is not the same system in each")


@pytest.mark.parametrize("ems", [None, 0.45, 0.65], ids=["installed font", "narrow", "wide"])
def test_a_third_panel_goes_beneath_the_two_ends_on_the_same_scale(page, ems):
    script = """ems => {
        const raw = report.boards.findLast((board) => board.stage === "dependency");
        const [top, between] = ["gold words, pos", "gold words"].map(
            (inputs) => ({ ...raw, inputs }),
        );
        const measured = textWidth;
        if (ems) textWidth = (text, size = 12) => text.length * size * ems;
        const { rows: arranged, layout } = arrangePanels([top, between, raw]);
        const rows = arranged.map((row) => panels(row, layout));
        textWidth = measured;
        return rows.map((row) => [row.textContent, row.scale("x")]);
    }"""
    rows = page.evaluate(script, ems)
    (top, top_scale), (bottom, bottom_scale) = rows
    assert "words, pos" in top and "from raw text" in top and "Pipeline, from gold words" in bottom
    assert top_scale["domain"] == bottom_scale["domain"]
    assert top_scale["range"] == pytest.approx(bottom_scale["range"], abs=2)


def test_speed_ticks_leave_room_for_their_labels(page):
    assert page.evaluate("logTicks([3800, 21000], 1000)") == [5000, 7000, 10000, 15000, 20000]
    assert page.evaluate("logTicks([30, 1500], 1000)") == [50, 100, 200, 500, 1000]


def test_speed_is_the_whole_pipelines_and_is_charted_by_processor(page):
    choose(page, speed_board=PARSING)
    assert "533 words/s" in texts(page, "#speed svg text")  # 1 / (1/1000 + … + 1/8000)
    assert f"not timed: {MARKUP}" in page.text_content("#speed")
    choose(page, speed_board=ISOLATED)
    slide_rule, abacus = texts(page, "#speed figure")
    assert "slide rule" in slide_rule and "50 words/s" in slide_rule and "seeded" not in slide_rule
    assert "abacus" in abacus and "1,000 words/s" in abacus and "first" not in abacus


def test_one_imported_system_without_upos_gets_a_page(report):
    page = report("hebrew")
    assert "pos: XPOS F1" in page.text_content("#leaderboards")
    assert "No recommendation is stored" in page.text_content("#recommendation")
    assert "no run was timed" in page.text_content("#speed")
    assert "sampled" not in page.text_content("#examples")


def test_pairs_have_the_tests_of_compare(page, database):
    with pytest.warns(StagewiseWarning, match="oracle"):
        expected = compare("sample", metric="LAS", db=database.label)
    shown = {(a, b): rest for a, b, *rest in rows(page, "#pairs-dependency tbody")}
    assert len(shown) == len(expected) == 4
    for row in expected.itertuples():
        sign = 1 if row.delta > 0 else -1
        low, high = sorted([sign * row.ci_low, sign * row.ci_high])
        assert shown[(row.system_a, row.system_b)[::sign]][:5] == [
            f"{abs(row.delta):.2f}",
            f"{low:.2f} to {high:.2f}",
            *(format_p(p).replace("e-0", "e-") for p in (row.p_value, row.p_adjusted)),
            re.sub(".* is better", "A is better", row.verdict),
        ]


def test_the_leaders_verdict_needs_no_click(page, known):
    assert texts(page, "[data-stage=dependency] > .verdict") == [
        "From gold words, pos, lemma: first is significantly better than second. "
        "Against seeded it is too close to call.",
        f"From raw text: careful is significantly better than {MARKUP}.",
    ]
    close = "From gold words, pos, lemma: parser against ann is too close to call."
    assert texts(known, "[data-stage=dependency] > .verdict")[0] == close


def test_seeds_are_explained_beside_the_tests_and_in_saved_charts(page):
    visit(page, stage="dependency")
    assert "the tests also the luck of training" in page.inner_text("[data-stage=dependency]")
    assert "seeds" not in page.inner_text("[data-stage=pos]")
    for place in ("[data-stage=dependency]", "#curves"):
        assert "the standard deviation over seeds" in saved(page, place)[1][1]


def test_an_oracle_is_hollow_and_has_an_interval_but_no_test(page):
    shown = {row[0]: row for row in rows(page, "[data-stage=dependency] .board")}
    assert shown["helped (oracle)"][2:4] == shown["first"][2:4]
    assert "helped" not in page.text_content("#pairs-dependency")
    assert texts(page, "[data-stage=dependency] .unranked") == [
        "helped (oracle) is not ranked: an oracle, in which gold helped."
    ]
    assert page.locator("[data-stage=dependency] [aria-label=dot] [fill='#fff']").count() == 1


def test_runs_read_as_ids(page, database):
    shown = {row[0]: row[-1] for row in rows(page, "[data-stage=dependency] .board")}
    a, b = (run.run_id for run in database.runs() if run.info.system == "seeded")
    assert shown["seeded"] == f"runs #{a}, #{b}"
    assert shown["second"] == f"run #{latest(database, 'second').run_id}"


def test_each_leaderboard_says_what_its_metric_means(known):
    parsing, tagging = (
        known.inner_text(f"[data-stage={s}] .meaning") for s in ("dependency", "pos")
    )
    assert "LAS (labelled attachment score)" in parsing and "head and the label" in parsing
    assert "UPOS (universal part of speech)" in tagging


def test_a_blank_row_says_why(known):
    assert texts(known, "[data-stage=dependency] svg .blank text") == ["not run"] * 3
    why = known.inner_text("[data-stage=dependency] p.blank")
    assert "parser has no stored run from raw text. Raw text needs a tokenizer" in why
    assert "hybrid#4 has no stored run from gold words, pos, lemma. A hybrid" in why
    assert "bob has no stored run from gold words, pos, lemma." in why and "ann" not in why


def test_a_long_name_is_only_in_tooltips_and_the_legend(known):
    assert HYBRID not in known.inner_text("main")
    assert texts(known, "[data-stage=dependency] svg text title") == [HYBRID]
    assert texts(known, "#full-names :is(dt, dd)") == ["hybrid#4", HYBRID]
    shorten = "([names, text]) => shortener(names)(text)"
    names = {"a[x=1]": "a", "a[x=1]-fast": "b", "c": "C$&"}
    text = "a[x=1]-fast, a[x=1] and c. Not éc, c-d or c.py"
    assert known.evaluate(shorten, [names, text]) == "b, a and C$&. Not éc, c-d or c.py"


def test_no_panel_is_mostly_not_run(page):
    drawn = texts(page, "[data-stage=dependency] svg text")
    assert "not run" not in drawn and drawn.count("careful") == drawn.count("first") == 1
    assert texts(page, "[data-stage=dependency] p.blank") == []
    dropped = page.evaluate("""() => {
        const [isolated, raw] = report.boards.filter((board) => board.stage === "dependency");
        const lone = { ...raw, inputs: "gold words", entries: [raw.entries[0]], pairs: [] };
        const card = leaderboard("dependency", [isolated, lone, raw]);
        return [card.querySelector("figure"), card].map((node) => node.textContent);
    }""")
    assert "Pipeline, from gold words" not in dropped[0]
    assert "Only one system was run from gold words." in dropped[1]
