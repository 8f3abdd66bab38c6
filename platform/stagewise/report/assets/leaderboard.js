// A leaderboard for each stage, with a panel for each set of gold inputs.

const PANELS_ABREAST = 2;

function showLeaderboards() {
  const stages = d3.groups(report.boards, (board) => board.stage).reverse();
  show(
    "leaderboards",
    stages.map(([stage, boards]) =>
      html(
        "div",
        { class: "card", "data-stage": stage },
        figure({
          title: `${STAGE_NAMES[stage]}: ${[...new Set(boards.map((board) => board.headline))].join(" and ")} F1`,
          subtitle: `${report.dataset} (${report.split}), with 95% intervals.${caveat(boards)}`,
          parts: panelRows(boards),
        }),
        cautions(boards),
        scoped(boards, "training").map((note) => muted(note)),
        html(
          "details",
          null,
          html("summary", null, "All metrics, as a table"),
          boards.map(boardTable),
        ),
      ),
    ),
    muted(
      `Bars and brackets are 95% bootstrap intervals over gold sentences (${count(report.resamples)} resamples). `,
      "Systems whose intervals overlap may still differ: ",
      html("code", null, "stagewise compare"),
      " tests each pair. ",
      "Ranks hold within a panel only, since more gold makes a stage easier. ",
      "± is the standard deviation over seeds. An oracle had other help from gold, and is not ranked.",
    ),
  );
}

// Shown wherever these boards' scores are.
function cautions(boards) {
  return scoped(boards, "cautions").map((note) => html("p", { class: "notice" }, note));
}

// A note that does not hold for every panel says which it is about.
function scoped(boards, kind) {
  return [...new Set(boards.flatMap((board) => board[kind]))].map((note) => {
    const inputs = boards.filter((board) => board[kind].includes(note)).map((b) => b.inputs);
    return inputs.length === boards.length ? note : `From ${inputs.join(" and from ")}: ${note}`;
  });
}

// A saved figure leaves its page behind, so its subtitle must carry the gist.
function caveat(boards) {
  const entries = boards.flatMap((board) => board.entries);
  return (
    (boards.some((board) => board.training_differs) ? " Training data differs." : "") +
    (entries.some((entry) => entry.warned) ? " Some runs carry warnings." : "")
  );
}

function standing(entry, board) {
  if (entry.headline.value === null) return `no ${board.headline} score`;
  return (
    withSpread(entry.headline) + (entry.runs.length > 1 ? ` (${entry.runs.length} seeds)` : "")
  );
}

// Long names are broken, by choice after a comma, and never cut: any setting may tell two apart.
const linesOf = (name) => name.match(/[^]{1,48}$|[^]{1,47}[, ]|[^]{1,48}/gu) ?? [name];

// Boards come with the most gold first. The two ends go side by side, and the rest beneath them.
function panelRows([first, ...others]) {
  const boards = [first, ...others.slice(-1), ...others.slice(0, -1)];
  return d3
    .range(0, boards.length, PANELS_ABREAST)
    .map((i) => panels(boards.slice(i, i + PANELS_ABREAST), boards));
}

// Rows are shared, so that a system's isolated and pipeline scores lie side by side.
function panels(boards, stageBoards) {
  const entries = boards
    .toSorted((a, b) => b.entries.length - a.entries.length)
    .flatMap((board) => board.entries);
  const names = [
    ...new Set(entries.toSorted((a, b) => a.oracle - b.oracle).map((entry) => entry.name)),
  ];
  const items = boards.flatMap((board, panel) =>
    board.entries.map((entry) => ({ entry, board, panel, row: names.indexOf(entry.name) })),
  );
  const scored = items.filter(({ entry }) => entry.headline.value !== null);
  const bounded = scored.filter(({ entry }) => entry.interval);
  const [low = 0, high = 100] = d3.extent(
    stageBoards.flatMap((board) =>
      board.entries.flatMap((entry) => [entry.headline.value, ...(entry.interval ?? [])]),
    ),
  );
  const label = ({ entry, board }) => standing(entry, board);
  const labelWidth = (board) =>
    d3.max(board.entries, (entry) => textWidth(standing(entry, board), 13, 600));
  const insetRight = d3.max(stageBoards, labelWidth) + 152;
  // A panel that is alone in its row keeps the others' width, and so their scale.
  const abreast = Math.min(PANELS_ABREAST, stageBoards.length);
  const place = { fx: "panel", y: "row" };
  const right = { ...place, frameAnchor: "right", textAnchor: "start" };
  return plot({
    height: 58 + (12 + 13 * d3.max(names, (name) => linesOf(name).length)) * names.length,
    marginTop: 28,
    marginBottom: 26,
    marginRight: 0,
    marginLeft:
      16 + d3.max(report.names, (name) => d3.max(linesOf(name), (line) => textWidth(line, 13))),
    x: {
      domain: [Math.max(0, Math.min(low, high - 1)), Math.max(high, 1)],
      nice: 4,
      insetLeft: 12,
      insetRight,
    },
    y: { type: "band", domain: d3.range(names.length), axis: null },
    fx: { domain: d3.range(abreast), axis: null, padding: 0.03, paddingOuter: 0 },
    marks: [
      Plot.gridX({ ticks: 4, stroke: RULE, strokeOpacity: 1 }),
      Plot.axisX({ ticks: 4, tickSize: 0, label: null, color: MUTED }),
      Plot.axisY({
        tickSize: 0,
        label: null,
        fontSize: 13,
        text: (row) => linesOf(names[row]).join("\n"),
      }),
      Plot.frame({ anchor: "top", stroke: MUTED }),
      Plot.text(boards, {
        fx: (_, panel) => panel,
        text: conditionName,
        frameAnchor: "top-left",
        dy: -18,
        fill: MUTED,
        fontWeight: 600,
      }),
      Plot.ruleY(bounded, {
        ...place,
        x1: (d) => d.entry.interval[0],
        x2: (d) => d.entry.interval[1],
        stroke: SYSTEM_DOTS.stroke,
        strokeWidth: 2,
      }),
      Plot.dot(scored, { ...place, ...SYSTEM_DOTS, x: (d) => d.entry.headline.value }),
      Plot.text(items, {
        ...right,
        dx: 18 - insetRight,
        fill: MUTED,
        text: (d) => (d.entry.rank ? `#${d.entry.rank}` : ""),
      }),
      Plot.text(items, {
        ...right,
        dx: 46 - insetRight,
        fontSize: 13,
        text: label,
        fontWeight: 600,
        className: "standing",
      }),
      boards.map((board) =>
        Plot.text(
          bounded.filter((item) => item.board === board),
          {
            ...right,
            dx: 54 + labelWidth(board) - insetRight,
            fill: MUTED,
            text: (d) => `[${d.entry.interval.map(points).join(", ")}]`,
          },
        ),
      ),
    ],
  });
}

function boardTable(board) {
  const others = board.metrics.filter((metric) => metric !== board.headline);
  return table(
    { class: "board" },
    conditionName(board),
    ["System", "Rank", board.headline, "95% interval", ...others, "Words/s", "Trained on", "Runs"],
    board.entries.map((entry) => [
      isolated(entry.system + (entry.oracle ? " (oracle)" : "")),
      entry.rank ?? "–",
      withSpread(entry.headline),
      entry.interval ? range(entry.interval) : "–",
      ...others.map((metric) => withSpread(overall(entry, metric))),
      entry.speed
        ? html(
            "span",
            { title: setup(entry.speed) },
            count(Math.round(entry.speed.words_per_second)),
          )
        : "–",
      entry.trained_on ? isolated(entry.trained_on) : "–",
      entry.runs.join(", "),
    ]),
  );
}
