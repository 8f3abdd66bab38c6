// Draws a sentence twice: gold with its arcs above, and the system's with its arcs below.
// Aligned words share a column.

const WRONG = "#b8430a";
const FOCUS = "#fdf0b8";
const ARC = "#6b7686";
const LEVEL = 22;
const CROSS = "✗ ";
const RIGHT_TO_LEFT =
  /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}\p{sc=Samaritan}\p{sc=Mandaic}\p{sc=Adlam}\p{sc=Hanifi_Rohingya}]/gu;

// By most of its letters, since such a sentence may well open with a Latin name.
const isRightToLeft = (text) =>
  2 * (text.match(RIGHT_TO_LEFT)?.length ?? 0) > (text.match(/\p{L}/gu)?.length ?? 0);

// An arc runs `from` a place, or from "root", "nowhere" or "outside" the sentence, `to` a place.
function treeArcs(own, other, labels, judged) {
  return own
    .filter((word) => judged || word.head !== null)
    .map((word) => {
      const partner = other[word.partner];
      const sameHead =
        partner &&
        (word.head === "root"
          ? partner.head === "root"
          : own[word.head]?.partner === partner.head && partner.head !== null);
      return {
        from: own[word.head]
          ? word.head
          : typeof word.head === "number"
            ? "outside"
            : (word.head ?? "nowhere"),
        to: word.place,
        label: word.deprels ?? (word.head === "root" ? "root" : ""),
        wrongLine: judged && !sameHead,
        wrong:
          judged && (!sameHead || (labels && labelOf(word, labels) !== labelOf(partner, labels))),
      };
    });
}

function roleArcs(predicate, own, other) {
  if (!predicate) return [];
  const wrong = unmatched(predicate, own, other);
  const answers = other[predicate.partner]?.arguments ?? [];
  return predicate.arguments.map((argument) => ({
    from: own[argument.place] ? predicate.place : "outside",
    to: own[argument.place] ? argument.place : predicate.place,
    label: argument.role,
    wrong: wrong.includes(argument),
    wrongLine: !answers.some((answer) => answer.place === own[argument.place]?.partner),
  }));
}

const arcText = (arc) =>
  (arc.wrong ? CROSS : "") +
  arc.label +
  ({ outside: " (beyond the break)", nowhere: " (no head)" }[arc.from] ?? "");

// Gives each box an `x` and a `width`. Words without a partner share the room between two pairs.
function placeWords([gold, system]) {
  let [x, g, s] = [0, 0, 0];
  const lay = (...groups) => {
    const totals = groups.map((group) => d3.sum(group, (box) => box.width));
    groups.forEach((group, side) => {
      let left = x;
      for (const box of group) {
        box.width *= Math.max(...totals) / totals[side];
        box.x = left + box.width / 2;
        left += box.width;
      }
    });
    x += Math.max(...totals);
  };
  for (const { word } of gold.filter((box) => box.word.partner !== null)) {
    lay(gold.slice(g, word.place), system.slice(s, word.partner));
    lay([gold[word.place]], [system[word.partner]]);
    [g, s] = [word.place + 1, word.partner + 1];
  }
  lay(gold.slice(g), system.slice(s));
  return x;
}

// Each arc goes above all the shorter ones that it overlaps. Returns the number of levels.
function stackArcs(arcs) {
  const isStub = (arc) => typeof arc.from === "string" || arc.from === arc.to;
  for (const arc of arcs)
    [arc.low, arc.high] = isStub(arc) ? [arc.to, arc.to] : d3.extent([arc.from, arc.to]);
  const placed = [];
  for (const arc of d3.sort(arcs, (a) => (isStub(a) ? Infinity : a.high - a.low))) {
    const overlaps = (b) =>
      isStub(arc) ? b.low <= arc.to && arc.to <= b.high : b.low < arc.high && arc.low < b.high;
    arc.level = 1 + (d3.max(placed.filter(overlaps), (b) => b.level) ?? 0);
    placed.push(arc);
  }
  return d3.max(arcs, (arc) => arc.level) ?? 0;
}

// `up` is -1 above the words and 1 below them.
function drawArcs(arcs, boxes, base, up) {
  const [lines, labels] = d3.transpose(
    arcs.map((arc) => {
      const end = boxes[arc.to].x;
      const y = base + up * arc.level * LEVEL;
      let [middle, path] = [end, `M${end},${y}V${base}`];
      if (arc.low < arc.high) {
        const toward = Math.sign(end - boxes[arc.from].x);
        const start = boxes[arc.from].x + toward * Math.max(3, 11 - 2 * arc.level);
        const [dx, dy] = [7 * toward, 7 * up];
        // A long arc's label stays near its dependent, where it is seen without scrolling.
        middle = end - toward * Math.min(Math.abs(end - start) / 2, 120);
        path = `M${start},${base}V${y - dy}q0,${dy} ${dx},${dy}H${end - dx}q${dx},0 ${dx},${-dy}V${base}`;
      }
      const colour = arc.wrongLine ? WRONG : ARC;
      const weight = arc.wrong ? 700 : 400;
      const width = textWidth(arcText(arc), 11, weight) + 4;
      return [
        svg(
          "g",
          null,
          svg("path", {
            d: path,
            fill: "none",
            stroke: colour,
            "stroke-width": arc.wrongLine ? 1.8 : 1,
            "stroke-dasharray": arc.wrongLine && "5 3",
          }),
          svg("path", { d: `M${end},${base}l-3.5,${7 * up}h7z`, fill: colour }),
        ),
        svg(
          "g",
          { class: arc.wrong ? "arc wrong" : "arc" },
          svg("rect", { x: middle - width / 2, y: y - 7, width, height: 14, fill: "#fff" }),
          svg(
            "text",
            {
              x: middle,
              y: y + 4,
              "font-size": 11,
              "font-weight": weight,
              fill: arc.wrong ? WRONG : MUTED,
            },
            arcText(arc),
          ),
        ),
      ];
    }),
  );
  return [lines, labels];
}

function drawWord(box, top, height, up, rtl) {
  const frame = { x: box.x - box.width / 2 + 2, y: top, width: box.width - 4, height, rx: 4 };
  // Both forms lie next to the middle line, with their tags further out.
  const lineY = (row) => (up < 0 ? top + height - 23 - 14 * row : top + 34 + 14 * row);
  const alone = box.word.partner === null;
  return svg(
    "g",
    { class: ["word", box.focused && "focused", alone && "unaligned"].filter(Boolean).join(" ") },
    (box.focused || alone) &&
      svg("rect", {
        ...frame,
        fill: box.focused ? FOCUS : "none",
        stroke: alone ? WRONG : INK,
        "stroke-dasharray": alone && "3 2",
      }),
    svg(
      "text",
      {
        x: box.x,
        y: up < 0 ? top + height - 6 : top + 18,
        "font-size": 15,
        direction: rtl && "rtl",
        "font-weight": box.isPredicate && 700,
      },
      box.word.forms,
    ),
    box.lines.map(({ text, wrong }, row) =>
      svg(
        "text",
        {
          x: box.x,
          y: lineY(row),
          "font-size": 11,
          fill: wrong ? WRONG : MUTED,
          "font-weight": wrong && 700,
        },
        (wrong ? CROSS : "") + text,
      ),
    ),
  );
}

// Marks where the system's sentences begin and end, if gold's do not.
function drawBreaks(boxes, top, bottom, rtl) {
  const mark = (box, edge, text) => {
    const x = box.x + (edge * (rtl ? -1 : 1) * box.width) / 2;
    return svg(
      "g",
      { class: "break" },
      svg("path", { d: `M${x},${top}V${bottom - 14}`, stroke: WRONG, "stroke-width": 2 }),
      svg(
        "text",
        { x, y: bottom - 3, "font-size": 11, "font-weight": 700, fill: WRONG },
        CROSS + text,
      ),
    );
  };
  return [
    boxes.length > 0 && !(boxes[0].word.breaks & 1) && mark(boxes[0], -1, "no break"),
    boxes
      .slice(1)
      .filter((box) => box.word.breaks & 1)
      .map((box) => mark(box, -1, "break")),
    boxes.length > 0 && !(boxes.at(-1).word.breaks & 2) && mark(boxes.at(-1), 1, "no break"),
  ]
    .flat()
    .filter(Boolean);
}

// `boxes` and `arcs` hold a list for each side. A box is {word, lines, focused, isPredicate}.
function drawSentence(boxes, arcs, rtl) {
  const [margin, end] = [62, 40];
  boxes.forEach((side, i) =>
    side.forEach((box) => {
      const own = arcs[i].filter((arc) => arc.to === box.word.place);
      const near = (arc) => Math.abs(arc.from - arc.to) === 1;
      box.width =
        12 +
        Math.max(
          28,
          textWidth(box.word.forms, 15, box.isPredicate ? 700 : 400),
          ...box.lines.map(({ text, wrong }) =>
            textWidth((wrong ? CROSS : "") + text, 11, wrong ? 700 : 400),
          ),
          ...own.map(
            (arc) =>
              (textWidth(arcText(arc), 11, 700) + (near(arc) ? 14 : 0)) * (near(arc) ? 1.25 : 0.8),
          ),
        );
    }),
  );
  const width = Math.ceil(margin + placeWords(boxes) + end);
  for (const box of boxes.flat()) box.x = rtl ? width - margin - box.x : margin + box.x;
  const [above, below] = arcs.map((side) => stackArcs(side) * LEVEL + 10);
  const [goldHeight, systemHeight] = boxes.map(
    (side) => 26 + 14 * (d3.max(side, (box) => box.lines.length) ?? 0),
  );
  const middle = above + goldHeight + 4;
  const bottom = middle + 4 + systemHeight + below;
  const breaks = drawBreaks(boxes[1], middle + 4, bottom + 14, rtl);
  const name = (text, y) =>
    svg(
      "text",
      {
        x: rtl ? width - 2 : 0,
        y,
        "text-anchor": rtl ? "end" : "start",
        fill: MUTED,
        "font-weight": 600,
      },
      text,
    );
  return svg(
    "svg",
    { width, height: bottom + (breaks.length ? 16 : 0), "text-anchor": "middle" },
    svg("path", { d: `M0,${middle}H${width}`, stroke: RULE }),
    svg(
      "g",
      { class: "gold" },
      name("Gold", middle - 10),
      boxes[0].map((box) => drawWord(box, above, goldHeight, -1, rtl)),
      drawArcs(arcs[0], boxes[0], above - 1, -1),
    ),
    svg(
      "g",
      { class: "system" },
      name("System", middle + 21),
      breaks,
      boxes[1].map((box) => drawWord(box, middle + 4, systemHeight, 1, rtl)),
      drawArcs(arcs[1], boxes[1], middle + 5 + systemHeight, 1),
    ),
  );
}
