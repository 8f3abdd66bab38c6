// The controls that pick a cell of the cube. They offer only what is stored.

const PAPER_FIGURES = [
  ["deprel", "LAS by label"],
  ["sentence_length", "LAS by sentence length"],
  ["distance", "LAS by distance"],
];
const FIRST_FACTORS = ["role", "deprel", "upos", "xpos", "sentence_length"];
const BASES = ["token", "sentence", "upos", "xpos", "deprel"];

const explored = { board: null, cell: { relevance: "f1" }, hidden: new Set(), hideSmall: false };

function explore({ board = explored.board ?? leadingBoard(report.boards), ...changes } = {}) {
  const sameStage = board.stage === explored.board?.stage;
  const cell = {
    ...(sameStage ? explored.cell : { relevance: explored.cell.relevance }),
    ...changes,
  };
  const stored = (pick) => [
    ...new Set(board.entries.flatMap((entry) => Object.keys(pick(entry) ?? {}))),
  ];
  const settle = (key, offered, preferred) => {
    cell[key] = [cell[key], ...preferred, offered[0]].find((value) => offered.includes(value));
    return offered;
  };
  const metrics = settle("metric", board.metrics, [board.headline]);
  const labels = settle(
    "labels",
    stored((entry) => entry.curves[cell.metric]),
    ["main"],
  );
  const factors = settle(
    "factor",
    stored((entry) => entry.curves[cell.metric]?.[cell.labels]),
    board.stage === "tokenization"
      ? ["sentence_length"]
      : FIRST_FACTORS.filter((f) => f !== "deprel" || board.stage === "dependency"),
  );
  const bases = settle(
    "base",
    BASES.filter((base) => stored((entry) => curveOf(entry, cell)?.bases).includes(base)),
    ["token"],
  );
  Object.assign(explored, { board, cell });

  const pick = (key, title, values, name = (value) => value) =>
    chooser(
      key,
      title,
      values.map((value) => [value, name(value)]),
      cell[key],
      (value) => explore({ [key]: value }),
    );
  const toggle = (entry, index) =>
    checkbox(`system-${index}`, isolated(entry.name), !explored.hidden.has(entry.name), (shown) => {
      explored.hidden[shown ? "delete" : "add"](entry.name);
      explore();
    });
  show(
    "controls",
    paperFigures(board, cell),
    html(
      "div",
      { class: "controls" },
      chooser(
        "board",
        "Stage and input",
        report.boards.map((b) => [b, boardName(b)]),
        board,
        (b) => explore({ board: b }),
      ),
      pick("metric", "Metric", metrics),
      pick("relevance", "Relevance", Object.keys(RELEVANCES), (value) => RELEVANCES[value]),
      pick("base", "Base", bases),
      pick("factor", "Factor", factors),
      pick("labels", "Labels", labels),
    ),
    html(
      "div",
      { class: "controls inline" },
      board.entries.length > 1 && board.entries.map(toggle),
      checkbox(
        "hide-small",
        `Hide buckets under ${report.small_bucket} units`,
        explored.hideSmall,
        (hide) => {
          explored.hideSmall = hide;
          explore();
        },
      ),
    ),
  );
  showCurves(board, cell, explored.hidden, explored.hideSmall);
  showConfusions(board, cell);
  followExplorer(board, cell);
}

function paperFigures(current, cell) {
  const boards = report.boards.filter((board) => board.metrics.includes("LAS"));
  const board = boards.includes(current) ? current : leadingBoard(boards);
  const button = ([factor, title]) => {
    const wanted = { metric: "LAS", relevance: "f1", base: "token", labels: "main", factor };
    const pressed = Object.keys(wanted).every((key) => cell[key] === wanted[key]);
    return html(
      "button",
      {
        id: `las-by-${factor}`,
        "aria-pressed": String(pressed),
        onclick: () => explore({ board, ...wanted }),
      },
      title,
    );
  };
  return board && html("div", { class: "controls inline" }, PAPER_FIGURES.map(button));
}
