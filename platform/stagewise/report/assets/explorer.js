// The controls that choose a stage, a metric and a factor. They offer only what is stored.

const PAPER_FIGURES = [
  ["deprel", "LAS by label"],
  ["sentence_length", "LAS by sentence length"],
  ["distance", "LAS by distance"],
];

function boardChooser(id, board) {
  const options = report.boards.map((other) => [other, boardName(other)]);
  return chooser(id, "Stage and input", options, board, (to) => choose(boardChanges(board, to)));
}

// The options of a list of systems. One that was chosen stays in it, though it has no such run.
const systemOptions = (entries, absent) => [
  ...entries.map((entry) => [entry.key, entry.name]),
  ...[...new Set(absent)].filter(Boolean).map((key) => [key, `${nameOf(key)} (no such run)`]),
];

// What the open sentences lose when a part of the cell changes.
const DROPPED = {
  metric: NO_CONFUSION,
  labels: NO_SELECTION,
  factor: { ...FIRST_PAGE, bucket: null },
  relevance: FIRST_PAGE,
};

function cellChooser(id, title, key, { cell, offered }) {
  const options = offered[key].map((value) => [
    value,
    key === "relevance" ? RELEVANCES[value] : value,
  ]);
  return chooser(id, title, options, cell[key], (value) =>
    choose({ ...DROPPED[key], [key]: value }),
  );
}

function explorerControls(explored, state) {
  const { board, cell } = explored;
  const isHidden = (entry) => state.getAll("hide").includes(entry.key);
  const toggle = (entry, index) =>
    checkbox(`system-${index}`, systemName(entry.key), !isHidden(entry), (shown) =>
      choose({ hide: toggled("hide", entry.key, !shown) }),
    );
  return [
    paperFigures(board, cell),
    html(
      "div",
      { class: "controls" },
      boardChooser("board", board),
      ["Metric", "Relevance", "Base", "Factor", "Labels"].map((title) =>
        cellChooser(title.toLowerCase(), title, title.toLowerCase(), explored),
      ),
    ),
    fold("terms", "What these choices mean", terms(CHOICE_TERMS)),
    html(
      "div",
      { class: "controls inline" },
      board.entries.map(toggle),
      checkbox(
        "hide-small",
        `Hide buckets under ${report.small_bucket} units`,
        state.has("small"),
        (hide) => choose({ small: hide ? "hidden" : null }),
      ),
    ),
  ];
}

function paperFigures(current, cell) {
  const boards = report.boards.filter((board) => board.metrics.includes("LAS"));
  // Parsing from the same input, or else isolated after an isolated stage.
  const board =
    boards.find((other) => other.inputs === current.inputs) ??
    boards.find(
      (other) => other.isolated === (current.isolated && viewOf(current) !== "words"),
    ) ??
    boards[0];
  const button = ([factor, title]) => {
    const wanted = { metric: "LAS", relevance: "f1", base: "token", labels: "main", factor };
    const pressed = Object.keys(wanted).every((key) => cell[key] === wanted[key]);
    return html(
      "button",
      {
        id: `las-by-${factor}`,
        "aria-pressed": String(pressed),
        onclick: () => pressed || choose({ ...boardKeys(board), ...NO_SELECTION, ...wanted }),
      },
      title,
    );
  };
  return board && html("div", { class: "controls inline" }, PAPER_FIGURES.map(button));
}
