// Starts the page, and draws it from its address.

const lackedNotice = (names) =>
  names.length > 0 &&
  html(
    "p",
    { class: "notice" },
    "The link asks for ",
    listed(names.map((name) => `“${shortened(name, 200)}”`)),
    ", which this report does not hold. Other choices are shown instead.",
  );

// Stands in the place of a view of a system that has no run at this stage from this input.
const noRunNotice = (key, board) =>
  html(
    "p",
    { class: "notice no-run" },
    "This system has no such run: ",
    isolated(nameOf(key)),
    ` has no scores of this kind for ${board.stage} from ${board.inputs}. `,
    "Choose another system or input.",
  );

// Whether a table's columns fit depends on the reader's fonts, so it is measured.
function fitTables() {
  for (const table of document.querySelectorAll(".stacking")) {
    const pane = table.parentElement;
    table.classList.remove("stacked");
    table.classList.toggle("stacked", innerWidth <= 1000 || pane.scrollWidth > pane.clientWidth);
  }
}

function drawPage() {
  const { state } = readAddress();
  const explored = exploredIn(state);
  const width = chartWidth();
  const cell = [boardKeys(explored.board), explored.cell];
  const read = (...keys) => keys.map((key) => state.getAll(key));
  const lacked = lackedBy(state);
  for (const id of ["lacked-why", "lacked-evidence"])
    redraw(id, lacked, () => lackedNotice(lacked));
  redraw("names", [], nameLegend);
  redraw("recommendation", [], recommendations);
  redraw("leaderboards", [width], leaderboards);
  redraw("speed", [width, read("speed-stage", "speed-input")], () => speedCard(state));
  redraw("controls", [cell, read("hide", "small")], () => explorerControls(explored, state));
  redraw("curves", [width, cell, read("hide", "small")], () => curves(explored, state));
  redraw("confusions", [width, cell, read("matrix-of", "matrix", "whole")], () =>
    confusionCard(explored, state),
  );
  drawExamples(explored, state);
  for (const details of document.querySelectorAll("details"))
    details.open = state.getAll("open").includes(details.id);
  for (const link of document.querySelectorAll("a[data-section]"))
    link.href = addressOf(link.dataset.section);
  sortTables(state);
  setTabStops();
  fitTables();
}

async function main() {
  report = await unpack(document.getElementById("content").textContent);
  const systems = new Set(
    report.boards.flatMap((board) => board.entries.map((entry) => entry.system)),
  );
  show(
    "summary",
    html(
      "p",
      null,
      `${plural(systems.size, "system")} on ${plural(report.word_count, "word")} in ${plural(report.sentence_count, "sentence")}. `,
      "“Gold” is the data's own annotation, which every system is scored against.",
      report.split === "cv" &&
        " The scores are cross-validated: each sentence was predicted by a model that did not learn from its fold.",
    ),
    report.notes.map((note) => html("p", { class: "notice" }, report.shorten(note))),
  );
  show(
    "provenance",
    `Made by Stagewise ${report.version} on ${report.date}, from each system's latest run for each seed. `,
    `Gold hash ${report.gold_hash.slice(0, 12)}. Charts are drawn with Observable Plot and D3.`,
  );
  // A folded table has no width, and a sheet of paper is narrow but cannot be measured.
  document.addEventListener("toggle", fitTables, true);
  addEventListener("beforeprint", () => d3.selectAll(".stacking").classed("stacked", true));
  addEventListener("afterprint", fitTables);
  watchTableKeys();
  watchAddress();
  document.body.dataset.ready = "true";
}

main();
