// Unpacks the embedded content, and looks scores up in it. No score is computed in the page.

let report;

// What the report draws of a sentence: "words", "tags", "tree", "predicates", "roles" or "spans".
const viewOf = (board) => report.stages[board.stage].view;
const RELEVANCES = { f1: "F1", precision: "precision", recall: "recall" };

async function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const content = JSON.parse(await new Response(stream).text());
  content.shorten = shortener(content.short_names);
  for (const board of content.boards) {
    for (const entry of board.entries) {
      // The key stands in the address, where it must not depend on the other systems.
      entry.name = content.shorten(entry.key);
      entry.headline = overall(entry, board.headline);
    }
  }
  content.names = [
    ...new Set(content.boards.toReversed().flatMap((board) => board.entries.map((e) => e.name))),
  ];
  return content;
}

// The key and pattern of a comment are shown as they were typed.
const factorName = (factor) => (factor.startsWith("meta:") ? factor : factor.replace("_", " "));

// `left` and `right` are stored for any script, and a right-to-left sentence is drawn the other way.
const DIRECTIONS = { left: "before its head", right: "after its head" };
const bucketName = (factor, bucket) => (factor === "direction" && DIRECTIONS[bucket]) || bucket;

// The name that the page shows for a system's key, or undefined if the report has no such system.
const shownName = (key) =>
  report.boards.flatMap((board) => board.entries).find((entry) => entry.key === key)?.name;
const nameOf = (key) => shownName(key) ?? shortened(key, 200);

const curveOf = (entry, { metric, labels, factor }) => entry.curves[metric]?.[labels]?.[factor];

// One bucket of a curve. Its value is null where the database has NULL or no row.
function scoreOf(entry, cell, bucket) {
  const curve = curveOf(entry, cell);
  const index = curve ? curve.buckets.indexOf(bucket) : -1;
  const scores = curve?.bases[cell.base];
  if (index < 0 || !scores) return { value: null };
  return {
    value: scores[cell.relevance][index],
    spread: scores[`${cell.relevance}_spread`]?.[index],
    goldTotal: curve.gold_total[index],
    goldCorrect: curve.gold_correct[index],
    systemTotal: curve.system_total[index],
    systemCorrect: curve.system_correct[index],
  };
}

function overall(entry, metric) {
  return scoreOf(
    entry,
    { metric, labels: "main", factor: "all", base: "token", relevance: "f1" },
    "all",
  );
}

const hasSeeds = (entries) => entries.some((entry) => entry.runs.length > 1);

// Which of an entry's runs its confusions and sentences come from.
const drawnRun = (entry) =>
  hasSeeds([entry])
    ? ` Of its ${entry.runs.length} seeds, this is seed ${entry.drawn_seed} (run ${entry.drawn_run}).`
    : "";

const conditionName = (board) =>
  viewOf(board) === "words"
    ? "From raw text"
    : `${board.isolated ? "Isolated" : "Pipeline"}, from ${board.inputs}`;

const boardName = (board) => `${board.stage}: ${conditionName(board).toLowerCase()}`;
// With the settings that the short names leave out, since a saved chart has no legend of names.
const dataName = () =>
  [`${report.dataset} (${report.split})`, ...report.shared_settings].join(", ");

// The board to open on: of the last stage, or of `stage`, the one with the most systems.
function leadingBoard(boards, stage = boards.at(-1)?.stage) {
  return d3.greatest(
    boards.filter((board) => board.stage === stage),
    (board) => board.entries.length,
  );
}
