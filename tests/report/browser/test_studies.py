"""Runs in folds and on samples, and users' own metrics and factors."""

import pytest

import stagewise
from testkit.report_pages import choose, rows, texts

pytestmark = pytest.mark.slow

TENS = r"meta:sent_id~(\d)\d$"
SCORERS = """
import stagewise

@stagewise.factor("size")
def size(sentence):
    return ["long" if len(form) > 4 else "short" for form in sentence.forms]

@stagewise.metric("Coarse", stage="pos")
def coarse(gold, system):
    return [a[:1] == b[:1] for a, b in zip(gold.upos, system.upos)]
"""


@pytest.mark.filterwarnings("ignore::stagewise.support.errors.StagewiseWarning")
def test_folds_samples_and_plugins_show_under_their_own_names(report, sample, tmp_path):
    (plugin := tmp_path / "mine.py").write_text(SCORERS)
    options = {"folds": 2, "plugin": plugin, "by": TENS, "db": str(tmp_path / "runs.db")}
    data, system = sample / "sample-ud-test.conllu", "testkit.toy_systems:Memoriser"
    whole, part = (stagewise.run(data, system, "pos", train_size=n, **options) for n in (None, 5))
    name, names = whole["dataset"][0], [whole["system"][0], part["system"][0]]

    page = report(name, "loaded", options["db"], split="cv", plugin=plugin)
    assert "cross-validated" in page.text_content("#summary")
    board = rows(page, ".board tbody")
    assert [row[0] for row in board] == ["Memoriser", "Memoriser[train_size=5]"]
    assert texts(page, "#full-names dd") == names and board[0][-2] != board[1][-2]
    assert "(cv), folds=2, with 95% intervals" in page.text_content("[data-stage=pos] figure")
    assert "trained on different data" in page.text_content("[data-stage=pos] .notice")
    for factor, bucket in ((TENS, "0"), ("size", "long")):
        choose(page, metric="Coarse", factor=factor)
        page.click("#score-1-0")
        cell = "metric == 'Coarse' and base == 'token' and factor == @factor and bucket == @bucket"
        (row,) = part.query(cell).itertuples()
        assert page.text_content("#query") == f"Coarse errors where {factor} is {bucket}"
        assert texts(page, "#found")[0].startswith(f"{row.gold_total - row.gold_correct} gold")

    page = report(name, "stored", options["db"], split="cv")
    choose(page, metric="Coarse")
    assert "write the report with its --plugin" in page.text_content("#found")
