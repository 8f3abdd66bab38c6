// What all charts share: each system's look, a title and legend inside the SVG, and saving.

const FONT = 'system-ui, "Segoe UI", "Noto Sans", Arial, sans-serif';
const INK = "#1c2430";
const MUTED = "#5b6675";
const RULE = "#dde2e9";
const WIDTH = 1130;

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

const ruler = document.createElement("canvas").getContext("2d");

function textWidth(text, size = 12, weight = 400) {
  ruler.font = `${weight} ${size}px ${FONT}`;
  return ruler.measureText(text).width;
}

// Cuts the middle, because long names and tags often differ only at the end.
function shortened(text, most) {
  const characters = [...text];
  const half = Math.floor(most / 2);
  return characters.length <= most
    ? text
    : [...characters.slice(0, half), "…", ...characters.slice(1 - half)].join("");
}

function plot(options) {
  return Plot.plot({
    width: WIDTH,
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
  fill: (item) => (item.entry.oracle ? "#fff" : lookOf(item.entry).colour),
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

function legend(entries, width, lines) {
  const group = svg("g");
  let [x, y] = [0, 12];
  for (const entry of entries) {
    const { colour, shape, dash } = lookOf(entry);
    const size = 56 + textWidth(entry.name);
    if (x && x + size > width) [x, y] = [0, y + 20];
    const symbol = d3[`symbol${shape[0].toUpperCase()}${shape.slice(1)}`];
    group.append(
      svg(
        "g",
        { transform: `translate(${x},${y})` },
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
          fill: entry.oracle ? "#fff" : colour,
        }),
        svg("text", { x: lines ? 38 : 28, y: 4 }, entry.name),
      ),
    );
    x += size;
  }
  return svg("svg", { width, height: y + 12 }, group);
}

// Stacks SVG parts under a title, so that a saved chart says all that the page says.
function figure({ title, subtitle, parts, name = title, width = WIDTH }) {
  const drawing = svg("svg", {
    "font-family": FONT,
    "font-size": 12,
    fill: INK,
    role: "img",
    "aria-label": name,
  });
  drawing.append(svg("rect", { width: "100%", height: "100%", fill: "#fff" }));
  let y = 0;
  if (title)
    drawing.append(svg("text", { y: (y += 16), "font-size": 16, "font-weight": 600 }, title));
  if (subtitle)
    drawing.append(svg("text", { y: (y += 20), fill: MUTED, "font-size": 13 }, subtitle));
  y += title ? 8 : 0;
  for (const part of parts.filter(Boolean)) {
    drawing.append(svg("g", { transform: `translate(0,${y})` }, part));
    y += Number(part.getAttribute("height"));
    width = Math.max(width, Number(part.getAttribute("width")));
  }
  y += 4;
  width = Math.ceil(Math.max(width, textWidth(subtitle ?? "", 13)));
  fill(drawing, { width, height: y, viewBox: `0 0 ${width} ${y}` }, []);
  const button = (kind, save) =>
    html(
      "button",
      { title: `Save as ${kind}`, onclick: () => save(drawing, fileName(name)) },
      kind,
    );
  return html(
    "figure",
    null,
    html("div", { class: "drawing" }, drawing),
    html("div", { class: "save" }, button("SVG", saveSvg), button("PNG", savePng)),
  );
}

const fileName = (name) =>
  `${report.dataset} ${name}`
    .replace(/[^\p{L}\p{N}]+/gu, "-")
    .toLowerCase()
    .slice(0, 80);

function svgFile(drawing) {
  // XML has no way to write most control characters, and a word may hold one.
  const text = new XMLSerializer()
    .serializeToString(drawing)
    .replace(/[\0-\b\v\f\x0e-\x1f\ufffe\uffff]/g, "\ufffd");
  return new Blob([text], { type: "image/svg+xml" });
}

function download(blob, name) {
  const href = URL.createObjectURL(blob);
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

const saveSvg = (drawing, name) => download(svgFile(drawing), `${name}.svg`);

async function savePng(drawing, name) {
  const image = html("img", { src: URL.createObjectURL(svgFile(drawing)) });
  await image.decode();
  // Three times the size is fit for print, but browsers limit the sides of a canvas.
  const scale = Math.min(3, 16_000 / Math.max(image.width, image.height));
  const canvas = html("canvas", {
    width: Math.round(image.width * scale),
    height: Math.round(image.height * scale),
  });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  URL.revokeObjectURL(image.src);
  canvas.toBlob((blob) => download(blob, `${name}.png`));
}
