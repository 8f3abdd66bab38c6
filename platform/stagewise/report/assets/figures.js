// What all charts share: each system's look, and a title and legend inside the SVG.

// A chart that is too wide shrinks to this share of its size, and then scrolls.
const SMALLEST_SCALE = 0.75;

// Okabe and Ito's colour-blind safe palette, less the yellow. The three lists differ in length,
// so that systems still look different when the colours run out.
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333"];
const SHAPES = ["circle", "square", "triangle", "diamond", "cross", "star"];
const DASHES = ["none", "7 3", "2 3", "9 3 2 3", "4 4"];

function lookOf(entry) {
  const index = report.names.indexOf(entry.name);
  const pick = (list) => list[index % list.length];
  return { colour: pick(COLOURS), shape: pick(SHAPES), dash: pick(DASHES) };
}

// Cuts the middle, because long names and tags often differ only at the end.
function shortened(text, most) {
  const characters = [...text];
  const half = Math.floor(most / 2);
  return characters.length <= most
    ? text
    : [...characters.slice(0, half), "…", ...characters.slice(1 - half)].join("");
}

// Breaks after a space or a comma where it can, and never drops a character.
function wrapped(text, width, size = 12, weight = 400) {
  const fits = (line) => textWidth(line.trimEnd(), size, weight) <= width;
  const lines = [""];
  for (const piece of text.split(/(?<=[ ,])/).flatMap((word) => (fits(word) ? word : [...word]))) {
    if (lines.at(-1) && !fits(lines.at(-1) + piece)) lines.push("");
    lines[lines.length - 1] += piece;
  }
  return lines;
}

const textLines = (lines, x, step) =>
  lines.map((line, i) => svg("tspan", { x, dy: i && step }, line));

// The room inside a card.
const chartWidth = () => Math.max(300, document.getElementById("curves").clientWidth);

function plot(options) {
  return Plot.plot({
    width: chartWidth(),
    style: {
      fontFamily: FONT,
      fontSize: "12px",
      color: INK,
      maxWidth: "none",
      overflow: "visible",
    },
    color: { type: "identity" },
    symbol: { type: "identity" },
    ...options,
  });
}

// Options for Plot.dot, on items that have an `entry`. Oracles are hollow.
const SYSTEM_DOTS = {
  symbol: (item) => lookOf(item.entry).shape,
  stroke: (item) => lookOf(item.entry).colour,
  fill: (item) => (item.entry.unranked ? "#fff" : lookOf(item.entry).colour),
  strokeWidth: 1.2,
  r: 4.5,
};

// A mark's `render` option that calls back with the item that was clicked.
function onClick(items, open) {
  return (index, scales, values, dimensions, context, next) => {
    const group = next(index, scales, values, dimensions, context);
    d3.select(group)
      .classed("clickable", true)
      .selectChildren()
      .on("click", (_, i) => open(items[i]));
    return group;
  };
}

// The same for dots, which may overlap. The dot nearest to the pointer is the one meant, whichever
// was drawn last, and it comes to the front so that its tip agrees with a click.
function onNearestClick(items, open) {
  return (index, scales, values, dimensions, context, next) => {
    const group = d3.select(next(index, scales, values, dimensions, context));
    const nearest = (event) => {
      const [x, y] = d3.pointer(event);
      return d3.least(index, (i) => Math.hypot(values.x[i] - x, values.y[i] - y));
    };
    return group
      .classed("clickable", true)
      .on("click", (event) => open(items[nearest(event)]))
      .on("mousemove", (event) => {
        const meant = nearest(event);
        group.selectChildren((dot) => dot.nextSibling && d3.select(dot).datum() === meant).raise();
      })
      .node();
  };
}

function legend(entries, lines) {
  const width = chartWidth();
  const group = svg("g");
  let [x, y] = [0, 12];
  for (const entry of entries) {
    const { colour, shape, dash } = lookOf(entry);
    const name = wrapped(entry.name, width - 40);
    const size = 56 + textWidth(entry.name);
    if (x && x + size > width) [x, y] = [0, y + 20];
    const symbol = d3[`symbol${shape[0].toUpperCase()}${shape.slice(1)}`];
    group.append(
      svg(
        "g",
        { transform: `translate(${x},${y})` },
        fullName(entry.key) && svg("title", null, entry.key),
        lines &&
          svg("path", {
            d: "M0,0H32",
            stroke: colour,
            "stroke-width": 1.6,
            "stroke-dasharray": dash,
          }),
        svg("path", {
          d: d3.symbol(symbol, 56)(),
          transform: "translate(16,0)",
          stroke: colour,
          fill: entry.unranked ? "#fff" : colour,
        }),
        svg("text", { x: lines ? 38 : 28, y: 4 }, textLines(name, lines ? 38 : 28, 15)),
      ),
    );
    x += size;
    y += 15 * (name.length - 1);
  }
  return svg("svg", { width, height: y + 12 }, group);
}

// Stacks SVG parts under a title, so that a saved chart says all that the page says. A line of
// the subtitle is a text, or {text, rtl} for a sentence of the data.
function stacked({ title, subtitle, parts, name, width = chartWidth() }) {
  const drawing = svg("svg", {
    "font-family": FONT,
    "font-size": 12,
    fill: INK,
    role: "img",
    "aria-label": name,
  });
  drawing.append(svg("rect", { class: "paper", width: "100%", height: "100%", fill: "#fff" }));
  let y = 0;
  const write = (line, room, size, weight, colour) => {
    const lines = wrapped(line.text ?? line, room, size, weight);
    const look = { y: y + size, "font-size": size, "font-weight": weight, fill: colour };
    // Each line is an element of its own, or words could be reordered across lines.
    const rightToLeft = (text, i) =>
      svg("text", { ...look, x: room, y: look.y + i * (size + 5), direction: "rtl" }, text);
    if (line.rtl) drawing.append(...lines.map(rightToLeft));
    else drawing.append(svg("text", look, textLines(lines, 0, size + 5)));
    y += lines.length * (size + 5);
  };
  // The buttons lie beside the title.
  if (title) write(title, width - 92, 16, 600, INK);
  for (const text of [subtitle ?? []].flat()) write(text, width, 13, 400, MUTED);
  y += title ? 6 : 0;
  for (const part of parts.filter(Boolean)) {
    drawing.append(svg("g", { transform: `translate(0,${y})` }, part));
    y += Number(part.getAttribute("height"));
    width = Math.max(width, Number(part.getAttribute("width")));
  }
  [width, y] = [Math.ceil(width), y + 4];
  return fill(drawing, { width, height: y, viewBox: `0 0 ${width} ${y}` }, []);
}

// `name` is that of the saved file, and must tell the chart from every other.
function figure(contents) {
  const drawing = stacked(contents);
  const least = SMALLEST_SCALE * drawing.getAttribute("width");
  return html(
    "figure",
    { class: "chart", style: `--least-width: ${least}px` },
    html("div", { class: "drawing" }, drawing),
    saveButtons(contents.name, () => drawing),
  );
}
