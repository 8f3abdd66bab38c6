// The font and colours of every drawing, and the width of a text in it.

const FONT = 'system-ui, "Segoe UI", "Noto Sans", Arial, sans-serif';
const INK = "#1c2430";
const MUTED = "#5b6675";
const RULE = "#dde2e9";

const ruler = document.createElement("canvas").getContext("2d");

function textWidth(text, size = 12, weight = 400) {
  ruler.font = `${weight} ${size}px ${FONT}`;
  return ruler.measureText(text).width;
}
