"""The page in windows of several widths."""

import pytest

from testkit.known_errors import HYBRID
from testkit.report_pages import (
    boxes,
    visit,
)

pytestmark = pytest.mark.slow

OVERFLOWING = """nodes => nodes.filter(node => node.scrollWidth > node.clientWidth + 1)
                              .map(node => node.textContent.slice(0, 60))"""


@pytest.mark.parametrize("width", [420, 768, 1024, 1280])
def test_every_panel_and_column_is_in_view(known, width):
    folds = ["metrics-dependency", "metrics-srl", "pairs-dependency"]
    visit(known, stage="dependency", input="raw text", open=folds)
    size = known.viewport_size
    known.set_viewport_size({**size, "width": width})
    try:
        known.evaluate("new Promise(requestAnimationFrame)")
        panes = "html, #answer :is(.drawing, .scroll), #why :is(.drawing, .scroll)"
        assert known.eval_on_selector_all(panes, OVERFLOWING) == []
        scores = boxes(known, "[data-stage=dependency] .standing text")
        assert len(scores) == 5 and all(box["height"] > 14 for box in scores)
        drawn = boxes(known, "#answer svg text, .board td:visible")
        assert all(box["left"] >= 0 and box["right"] <= width for box in drawn)
        assert known.inner_text(f"#metrics-dependency [title='{HYBRID}']").startswith("hybrid#")
    finally:
        known.set_viewport_size(size)


def test_a_table_stacks_when_its_lettering_is_too_wide_for_its_columns(known):
    visit(known, open=["metrics-dependency"])
    look = """spacing => {
        document.body.style.letterSpacing = spacing;
        dispatchEvent(new Event("resize"));
        const table = document.querySelector("#metrics-dependency table");
        const pane = table.parentElement;
        return [getComputedStyle(table).display, pane.scrollWidth <= pane.clientWidth];
    }"""
    try:
        assert known.evaluate(look, "12px") == ["block", True]
        assert known.evaluate(look, "-2px") == ["table", True]
    finally:
        known.evaluate(look, "")
