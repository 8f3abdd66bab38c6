// Systems go by their short names. The full ones are in tooltips and in one legend.

// Returns a function that replaces each whole name in a text, as `DisplayNames.shown` does.
function shortener(shortNames) {
  const names = new Map(Object.entries(shortNames));
  const longestFirst = d3.sort(names.keys(), (name) => -name.length);
  const any = longestFirst.map((name) => name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|");
  const letter = "\\p{L}\\p{N}_";
  const pattern = new RegExp(`(?<![${letter}.-])(?:${any})(?![${letter}-]|\\.[${letter}])`, "gu");
  return (text) => text.replace(pattern, (name) => names.get(name));
}

// The full name, for a tooltip. Null if it is the one that is shown.
const fullName = (key) => (report.shorten(key) === key ? null : key);

// A system's short name as an element. `lettered` is `isolated` or `breakable`.
const systemName = (key, lettered = isolated) =>
  fill(lettered(report.shorten(key)), { title: fullName(key) }, []);

function nameLegend() {
  const keys = d3.sort(Object.keys(report.short_names).filter(fullName), report.shorten);
  return (
    keys.length > 0 &&
    fold(
      "full-names",
      "The systems' full names",
      terms(keys.map((key) => [isolated(report.shorten(key)), breakable(key)])),
    )
  );
}
