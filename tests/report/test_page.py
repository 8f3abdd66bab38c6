"""The page in headless Chromium, held against the database."""

import itertools
import shutil
import struct
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from stagewise import compare, import_predictions
from stagewise.comparison.stored_runs import StoredEvaluations
from stagewise.core import limits
from stagewise.core.errors import StagewiseWarning
from stagewise.report.writing import write_report
from stagewise.storage.database import Database
from support.reported_runs import MARKUP, store_again

QUIET = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)
PARSING = "Dependency parsing: pipeline, from raw text"
ISOLATED = "Dependency parsing: isolated, from gold words, pos, lemma"
ROLES = "Semantic roles: pipeline, from raw text"


# Not for the whole session: Playwright keeps an event loop running while it is open.
@pytest.fixture(scope="module")
def browser(missing):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        missing("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield launched
        launched.close()


@pytest.fixture(scope="module")
def opened(browser, database, tmp_path_factory):
    """Opens a data set's report once, and notes whatever the page logs or asks for."""
    pages, complaints = {}, []

    def open_report(dataset, key=None, db=database.label):
        if (dataset, key) not in pages:
            path = tmp_path_factory.mktemp("page") / "report.html"
            address = write_report(dataset, path, db=db).as_uri()
            page = pages[dataset, key] = browser.new_page()
            page.set_default_timeout(120_000)
            page.on("console", lambda message: complaints.append(message.text))
            page.on("pageerror", lambda error: complaints.append(error.stack))
            page.on(
                "request",
                lambda r: r.url.startswith((address, "blob:")) or complaints.append(r.url),
            )
            page.goto(address)
            page.wait_for_selector("body[data-ready]")
        return pages[dataset, key]

    return open_report, complaints


@pytest.fixture
def report(opened):
    open_report, complaints = opened
    complaints.clear()
    yield open_report
    assert complaints == []


@pytest.fixture
def page(report):
    return report("sample")


def choose(page, **choices):
    for control, label in choices.items():
        page.select_option(f"#{control.replace('_', '-')}", label=label)


def rows(page, selector):
    script = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    return page.eval_on_selector_all(f"{selector} tr", script)


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def latest(database, system):
    return [run for run in database.runs() if run.info.system == system][-1]


def stored(database, system, **cell):
    cell = {"base": "token", "labels": "main", "factor": "all"} | cell
    return [row for _, row in database.scores(latest(database, system).run_id, **cell)]


def test_leaderboard_has_the_scores_and_intervals_of_compare(page, database):
    with pytest.warns(StagewiseWarning, match="oracle"):
        expected = compare("sample", metric="LAS", show="systems", db=database.label)
    shown = {row[0]: row for row in rows(page, "[data-stage=dependency] table")}
    drawn = texts(page, "[data-stage=dependency] svg text")
    assert len(expected) == 5
    for row in expected.itertuples():
        score = f"{row.f1:.2f}" + (f" ± {row.spread:.2f}" if row.system == "seeded" else "")
        assert shown[row.system][2:4] == [score, f"{row.ci_low:.2f} to {row.ci_high:.2f}"]
        assert f"[{row.ci_low:.2f}, {row.ci_high:.2f}]" in drawn
        assert any(text.startswith(score) for text in drawn)


def test_ranks_hold_within_gold_inputs_and_leave_oracles_out(page):
    ranks = [row[:2] for row in rows(page, "[data-stage=dependency] tbody")]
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
    assert texts(page, "#curves .notice") == cautions
    assert [row[-2] for row in rows(page, "[data-stage=dependency] tbody")] == ["tiny", MARKUP]
    assert "Training data differs." in page.text_content("[data-stage=dependency] figure")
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
    leak, namesake = texts(page, "[data-stage=dependency] .notice")
    assert leak == "From gold words, pos, lemma: mine: it leaks"
    assert namesake.startswith("mine is not the same system in each")


def test_a_third_panel_goes_beneath_the_two_ends_on_the_same_scale(page):
    rows = page.evaluate("""() => {
        const [isolated, raw] = report.boards.filter((board) => board.stage === "dependency");
        const between = { ...raw, inputs: "gold words" };
        return panelRows([isolated, between, raw]).map((row) => [row.textContent, row.scale("x")]);
    }""")
    (top, top_scale), (bottom, bottom_scale) = rows
    assert "Isolated" in top and "from raw text" in top and "Pipeline, from gold words" in bottom
    assert top_scale["domain"] == bottom_scale["domain"]
    assert top_scale["range"] == pytest.approx(bottom_scale["range"], abs=2)


def test_speed_ticks_leave_room_for_their_labels(page):
    assert page.evaluate("logTicks([3800, 21000])") == [5000, 7000, 10000, 15000, 20000]
    assert page.evaluate("logTicks([30, 1500])") == [50, 100, 200, 500, 1000]


def test_recommendation_is_shown(page):
    assert texts(page, "#recommendation .chain bdi") == ["careful", MARKUP]
    assert "It wins." in page.text_content("#recommendation")


def test_speed_is_the_whole_pipelines_and_is_charted_by_processor(page):
    choose(page, speed_board=PARSING)
    assert "533 words/s" in texts(page, "#speed svg text")  # 1 / (1/1000 + … + 1/8000)
    assert f"not timed: {MARKUP}" in page.text_content("#speed")
    choose(page, speed_board=ISOLATED)
    slide_rule, abacus = texts(page, "#speed figure")
    assert "slide rule" in slide_rule and "50 words/s" in slide_rule and "seeded" not in slide_rule
    assert "abacus" in abacus and "1,000 words/s" in abacus and "first" not in abacus


@pytest.mark.parametrize(
    ("board", "metric", "labels", "relevance", "base", "factor"),
    [
        (PARSING, "LAS", "full", "F1", "token", "deprel"),
        (PARSING, "MLAS", "main", "precision", "sentence", "distance"),
        (PARSING, "Branch", "main", "recall", "upos", "sentence_length"),
        (ROLES, "Arguments", "main", "F1", "deprel", "path_length"),
    ],
)
def test_controls_show_the_stored_numbers(
    page, database, board, metric, labels, relevance, base, factor
):
    choose(page, board=board, metric=metric)
    if board == PARSING:
        choose(page, labels=labels)
    choose(page, relevance=relevance, factor=factor, base=base)
    (_, _, *systems), *body = rows(page, "#curve-table")
    tips = texts(page, "#curves .scores title")
    assert sorted(systems) == [MARKUP, "careful"]
    for column, system in enumerate(systems, 2):
        shown = {row[0]: (int(row[1]), row[column].split(" of ")[0]) for row in body}
        for row in stored(database, system, metric=metric, labels=labels, base=base, factor=factor):
            value = getattr(row, relevance.lower())
            text = "–" if value is None else f"{value:.2f}"
            assert shown.pop(row.bucket) == (row.gold_total, text)
            assert value is None or any(f"{system}\n{row.bucket}: {text}\n" in t for t in tips)
        assert set(shown.values()) <= {(0, "–")}


def test_curves_of_several_seeds_are_mean_and_spread(page, database):
    choose(page, board=ISOLATED)
    page.click("#las-by-distance")
    (_, _, *systems), root, *_ = rows(page, "#curve-table")
    a, b = (stored(database, s, metric="LAS", factor="distance")[0].f1 for s in ("first", "second"))
    assert root[2 + systems.index("seeded")] == f"{(a + b) / 2:.2f} ± {abs(a - b) / 2**0.5:.2f}"


@pytest.mark.parametrize("factor", ["deprel", "sentence_length", "distance"])
def test_the_papers_figures_are_one_click_away(page, factor):
    choose(page, board=ROLES)
    page.click(f"#las-by-{factor}")
    assert texts(page, "#curves svg > text")[0] == f"LAS F1 by {factor.replace('_', ' ')}"


def test_every_bucket_leads_to_as_many_errors_as_the_database_counts(page):
    checked, differing = page.evaluate(
        """() => {
          let [checked, differing] = [0, []];
          for (const entry of report.boards.flatMap((board) => board.entries)) {
            if (entry.runs.length > 1) continue;
            for (const [metric, variants] of Object.entries(entry.curves))
              for (const [labels, factors] of Object.entries(variants))
                for (const [factor, c] of Object.entries(factors))
                  c.buckets.forEach((bucket, i) => {
                    const found = findInBucket(entry, {metric, labels, factor, relevance: "f1"}, bucket);
                    const stored = [c.gold_total[i] - c.gold_correct[i], c.system_total[i] - c.system_correct[i]];
                    checked += 1;
                    if (`${found.units}` !== `${stored}`) differing.push([metric, factor, bucket]);
                  });
          }
          return [checked, differing];
        }"""  # noqa: E501
    )
    assert checked > 5000 and differing == []


def test_every_confusion_leads_to_as_many_cases_as_it_counts(page):
    totals = page.evaluate(
        """() => report.boards.flatMap((board) => board.entries).flatMap((entry) =>
             entry.confusions.flatMap(({kind, labels, cells}) =>
               cells.filter(([gold, system]) => gold !== system).slice(0, 12).map(
                 ([gold, system, total]) =>
                   [total, Math.max(...findConfusion(entry, labels, {kind, gold, system}).units)])))
        """
    )
    assert len(totals) > 100 and all(counted == found for counted, found in totals)


@pytest.mark.parametrize(
    ("board", "metric"), [(PARSING, "LAS"), (PARSING, "UAS"), (ROLES, "Arguments")]
)
def test_the_marked_arcs_are_the_scorers_errors(page, database, board, metric):
    """The system has other words and other sentences than gold."""
    choose(page, board=board, metric=metric, relevance="F1")
    if metric == "LAS":
        choose(page, labels="main")
    choose(page, example_system=MARKUP)
    marked = page.evaluate(
        """() => d3.transpose(d3.range(report.sentence_count).flatMap((number) => {
             const {sides} = sentenceOf(shownQuery.entry, number);
             const views = shownQuery.board.stage === "srl" ? framesOf(sides) : [undefined];
             return views.map((frame) => sentenceArcs(shownQuery, sides, frame).map(
               (arcs) => arcs.filter((arc) => arc.wrong).length));
           })).map((counts) => d3.sum(counts))"""
    )
    (row,) = stored(database, MARKUP, metric=metric)
    assert marked == [row.gold_total - row.gold_correct, row.system_total - row.system_correct]
    assert page.locator("#examples .gold .arc.wrong").count() > 0
    assert page.locator("#examples .unaligned").count() > 0


def test_a_click_on_a_point_shows_that_buckets_sentences(page, database):
    choose(page, board=PARSING)
    page.click("#las-by-deprel")
    page.locator("#curves .scores > *", has_text="careful\nnsubj:").click()
    found = stored(database, "careful", metric="LAS", factor="deprel")
    row = next(row for row in found if row.bucket == "nsubj")
    assert page.text_content("#examples h3") == "LAS errors where deprel is nsubj"
    assert page.text_content("#found").startswith(f"{row.gold_total - row.gold_correct} gold unit")
    arcs = page.locator(".example").first.locator(".arc.wrong").all_text_contents()
    assert "✗ nsubj" in arcs


def test_the_matrix_is_the_scorers_and_leads_to_sentences(page, database):
    choose(page, board=ROLES, confusion_system="careful")
    confusions = StoredEvaluations(database).of(latest(database, "careful")).confusions("role")
    expected = [[g or "(none)", s or "(none)", str(n)] for g, s, n in confusions if g != s]
    assert rows(page, "#confusion-table tbody") == expected
    gold, system, total = next(row for row in expected if "(none)" not in row)
    page.locator("#confusions .confused > *", has_text=f"gold {gold}, system {system}:").click()
    assert page.text_content("#found").startswith(f"{total} time")
    example = page.locator(".example").first
    assert f"✗ {gold}" in example.locator(".gold .arc").all_text_contents()
    assert f"✗ {system}" in example.locator(".system .arc").all_text_contents()


def test_every_board_and_metric_can_be_drawn(page):
    drawn = page.evaluate(
        """() => report.boards.flatMap((board) => board.metrics.map((metric) => {
             explore({board, metric, factor: "all"});
             return document.querySelectorAll("#curves .scores > *").length;
           }))"""
    )
    assert len(drawn) > 25 and min(drawn) >= 2


def test_systems_differ_in_shape_as_well_as_colour(page):
    choose(page, board=ISOLATED)
    page.click("#las-by-distance")
    looks = page.eval_on_selector_all(
        "#curves .scores > *",
        "dots => dots.map(d => [d.getAttribute('d'), d.getAttribute('stroke')])",
    )
    assert [len(set(values)) for values in zip(*looks, strict=True)] == [4, 4]


def test_charts_save_as_svg_and_png(page):
    choose(page, board=PARSING)
    page.click("#las-by-deprel")
    saved = {}
    for kind in ("SVG", "PNG"):
        with page.expect_download() as download:
            page.click(f"#curves button:text('{kind}')")
        assert download.value.suggested_filename == f"sample-las-f1-by-deprel.{kind.lower()}"
        saved[kind] = download.value.path().read_bytes()
    drawing = ElementTree.fromstring(saved["SVG"])
    assert {"LAS F1 by deprel", "careful", MARKUP, "nsubj"} <= set(drawing.itertext())
    size = tuple(3 * int(drawing.get(side)) for side in ("width", "height"))
    assert saved["PNG"].startswith(b"\x89PNG") and struct.unpack(">II", saved["PNG"][16:24]) == size


def test_markup_stays_text(report):
    for dataset in ("sample", "hebrew"):
        assert report(dataset).locator("#injected, i").count() == 0
    words = texts(report("hebrew"), "#examples .gold text")
    assert {"猫", "<b/id=injected>", "</script>", "✗ <i>"} <= set(words)


def test_words_run_in_the_direction_of_their_script(report):
    for direction, sign in (("ltr", 1), ("rtl", -1)):
        words = report("hebrew").locator(f".example:has([dir={direction}]) .gold .word").all()
        boxes = [word.bounding_box() for word in words]
        assert len(boxes) >= 5
        for a, b in itertools.pairwise(boxes[::sign]):
            assert a["x"] + a["width"] <= b["x"]


def test_one_imported_system_without_upos_gets_a_page(report):
    page = report("hebrew")
    assert "Tagging: XPOS F1" in page.text_content("#leaderboards")
    assert "No recommendation is stored" in page.text_content("#recommendation")
    assert "no run was timed" in page.text_content("#speed")
    assert "sampled" not in page.text_content("#examples")


@pytest.mark.filterwarnings("ignore::stagewise.core.errors.StagewiseWarning")
@pytest.mark.parametrize(
    "case", ["cycle", "some-heads-missing", "sentence-dropped", "multiword-unsplit"]
)
def test_broken_output_is_drawn_with_the_scorers_errors(report, shared, tmp_path, case):
    files = (shared / "cases" / case / f"{side}.conllu" for side in ("gold", "system"))
    db = str(tmp_path / "runs.db")
    scores = import_predictions(*files, name="odd", dataset=case, allow_text_mismatch=True, db=db)
    row = next(scores.query("metric == 'LAS' and base == 'token' and factor == 'all'").itertuples())
    marked = report(case, db=db).locator("#examples .gold .arc.wrong").count()
    assert marked == row.gold_total - row.gold_correct > 0


def test_sampled_examples_are_announced_and_scores_stay_whole(report, monkeypatch):
    whole = report("sample")
    monkeypatch.setattr(limits, "REPORT_WORDS", 1200)
    sampled = report("sample", "sampled")
    assert "Examples are sampled" in sampled.text_content("#examples")
    assert rows(sampled, "#leaderboards") == rows(whole, "#leaderboards")
    script = """() => {
      const entry = report.boards.at(-1).entries[1];
      const cell = {metric: "Arguments", labels: "main", factor: "all", relevance: "f1"};
      const finds = findInBucket(entry, cell, "all");
      return Object.fromEntries(report.gold.numbers.map((number, i) => [
        number, [sentenceOf(entry, i).sides, finds.get(i)?.map((places) => [...places])]]));
    }"""
    some, every = sampled.evaluate(script), whole.evaluate(script)
    assert 5 < len(some) < 30
    assert some == {number: every[number] for number in some}
