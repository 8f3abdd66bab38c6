// The chart of a stage's leaderboard, with a panel for each set of gold inputs.

// The least room for a panel's dots and bars, and the least and most for a name beside them.
const SCALE_WIDTH = 130;
const NAME_WIDTHS = [140, 290];

const bracketed = (entry) => (entry.interval ? `[${entry.interval.map(points).join(", ")}]` : "");

function standing(entry, board) {
  if (entry.headline.value === null) return `no ${board.headline} score`;
  const seeds = hasSeeds(board.entries) ? ` (${plural(entry.runs.length, "seed")})` : "";
  return withSpread(entry.headline) + seeds;
}

// As the window narrows or the font widens, names wrap, then the panels stack,
// and then each name moves above its row.
function panelLayout(boards, hasPairs) {
  const labelWidth = (board) =>
    d3.max(board.entries, (entry) => textWidth(standing(entry, board), 13, 600));
  const entries = boards.flatMap((board) => board.entries);
  const insetRight =
    60 + d3.max(boards, labelWidth) + d3.max(entries, (entry) => textWidth(bracketed(entry)));
  const [least, most] = NAME_WIDTHS;
  const spare = chartWidth() - 17 - 2 * (insetRight + SCALE_WIDTH);
  const nameRoom = hasPairs && spare >= least ? Math.min(spare, most) : most;
  const names = report.names.flatMap((name) => wrapped(name, nameRoom, 13));
  const nameWidth = 16 + d3.max(names, (line) => textWidth(line.trimEnd(), 13));
  const fitting = Math.floor((chartWidth() - nameWidth) / (insetRight + SCALE_WIDTH));
  const abreast = hasPairs && fitting > 1 ? 2 : 1;
  const marginLeft = fitting < 1 ? 0 : nameWidth;
  const ends = entries.flatMap((entry) => [entry.headline.value, ...(entry.interval ?? [])]);
  const [low = 0, high = 100] = d3.extent(ends);
  return {
    abreast,
    marginLeft,
    nameRoom: marginLeft ? nameRoom : chartWidth(),
    labelWidth,
    insetRight,
    ticks: (chartWidth() - marginLeft) / abreast - insetRight < 190 ? 2 : 4,
    domain: [Math.max(0, Math.min(low, high - 1)), Math.max(high, 1)],
  };
}

const systemCount = (boards) =>
  new Set(boards.flatMap((board) => board.entries.map((entry) => entry.key))).size;

// The rows of panels, their layout, and the boards that get no panel. Boards come with the most
// gold first. The two ends go on top, and two panels share a row only if neither would be mostly
// "not run". Between the ends, an input that only one of many systems had compares nothing.
function arrangePanels(all) {
  const [first, ...others] = all;
  const isLone = (board) => board.entries.length === 1 && systemCount(all) > 2;
  const [dropped, between] = [true, false].map((lone) =>
    others.slice(0, -1).filter((board) => isLone(board) === lone),
  );
  const boards = [first, ...others.slice(-1), ...between];
  const isFull = (row) => row.every((board) => 2 * board.entries.length >= systemCount(row));
  const pairs = d3.range(0, boards.length, 2).map((i) => boards.slice(i, i + 2));
  const paired = pairs.flatMap((row) => (isFull(row) ? [row] : row.map((board) => [board])));
  const layout = panelLayout(boards, paired.length < boards.length);
  return { rows: layout.abreast > 1 ? paired : boards.map((board) => [board]), layout, dropped };
}

// Rows are shared, so that a system's isolated and pipeline scores lie side by side.
function panels(boards, layout) {
  const { abreast, marginLeft, nameRoom, labelWidth, insetRight, ticks, domain } = layout;
  const entries = boards
    .toSorted((a, b) => b.entries.length - a.entries.length)
    .flatMap((board) => board.entries);
  const ordered = d3.sort(entries, (entry) => Boolean(entry.unranked));
  const keys = [...new Set(ordered.map(({ key }) => key))];
  const names = keys.map(report.shorten);
  const items = boards.flatMap((board, panel) =>
    board.entries.map((entry) => ({ entry, board, panel, row: keys.indexOf(entry.key) })),
  );
  const scored = items.filter(({ entry }) => entry.headline.value !== null);
  const bounded = scored.filter(({ entry }) => entry.interval);
  const blank = d3
    .cross(d3.range(boards.length), d3.range(names.length), (panel, row) => ({ panel, row }))
    .filter(({ panel, row }) => !items.some((item) => item.panel === panel && item.row === row));
  const label = ({ entry, board }) => standing(entry, board);
  // Long names are broken and never cut: any setting may tell two apart.
  const lines = names.map((name) => wrapped(name, nameRoom, 13));
  const nameHeight = 13 * d3.max(lines, (own) => own.length);
  const above = marginLeft ? 0 : nameHeight + 8;
  const place = { fx: "panel", y: "row" };
  const right = { ...place, frameAnchor: "right", textAnchor: "start" };
  return plot({
    height: 58 + (above ? 20 + above : 12 + nameHeight) * names.length,
    marginTop: 28,
    marginBottom: 26,
    marginRight: 0,
    marginLeft,
    x: { domain, nice: ticks, insetLeft: 12, insetRight },
    y: {
      type: "point",
      domain: d3.range(names.length),
      axis: null,
      padding: 0.5,
      insetTop: above / 2,
      insetBottom: -above / 2,
    },
    // A panel that is alone in its row keeps the others' width, and so their scale.
    fx: { domain: d3.range(abreast), axis: null, padding: 0.03, paddingOuter: 0 },
    marks: [
      Plot.gridX({ ticks, stroke: RULE, strokeOpacity: 1 }),
      Plot.axisX({ ticks, tickSize: 0, label: null, color: MUTED }),
      Plot.text(lines, {
        fx: () => 0,
        y: (_, row) => row,
        text: (own) => own.map((line) => line.trimEnd()).join("\n"),
        title: (_, row) => fullName(keys[row]),
        fontSize: 13,
        frameAnchor: "left",
        ...(above
          ? { lineAnchor: "bottom", dy: -12, stroke: "#fff", fill: INK }
          : { textAnchor: "end", dx: -6 }),
      }),
      Plot.text(blank, {
        ...right,
        dx: 46 - insetRight,
        fill: MUTED,
        text: () => "not run",
        className: "blank",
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
            text: (d) => bracketed(d.entry),
          },
        ),
      ),
    ],
  });
}
