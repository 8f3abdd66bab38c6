// What the page's terms mean, for a reader who is new to them.

const FULL_NAMES = {
  UPOS: "universal part of speech",
  XPOS: "language-specific part of speech",
  UFeats: "universal features, such as number and tense",
  LA: "label accuracy",
  UAS: "unlabelled attachment score",
  LAS: "labelled attachment score",
  CLAS: "content-word LAS",
  MLAS: "morphology-aware LAS",
  BLEX: "bilexical dependency score",
  ELAS: "enhanced LAS",
  EULAS: "enhanced LAS with main labels",
};
const CHOICE_TERMS = [
  [
    "Input",
    "What the stage was given. An isolated stage gets the gold answers of all the stages before it. In a pipeline it gets predicted ones, and inherits their errors.",
  ],
  [
    "Relevance",
    "Recall is the percentage of gold's units that the system got right, and precision that of its own units. F1 is their harmonic mean. All three agree when both sides have the same units.",
  ],
  [
    "Base",
    "How scores are averaged. With token, every unit weighs the same. With the others, every sentence, tag or label does.",
  ],
  ["Factor", "What the score is broken down by. deprel is the dependency label."],
  ["Bucket", "One value of the factor, such as the label nsubj."],
  ["Unit", "What the metric counts: most often a word."],
  ["Labels", "Main labels are cut at the colon, so nsubj:pass counts as nsubj. Full ones are not."],
];

function definition(metric) {
  const { about, unit } = report.metrics[metric];
  const name = FULL_NAMES[metric] ? `${metric} (${FULL_NAMES[metric]})` : metric;
  if (!about.startsWith("The ")) return `${name} is scored for each ${unit}. ${about} `;
  const rule = about.replace(`The ${unit} `, "it ").replace(/^The /, "the ");
  return `${name} counts each ${unit} as correct if ${rule} `;
}

const terms = (pairs) =>
  html(
    "dl",
    { class: "muted" },
    pairs.map(([term, meaning]) =>
      html("div", null, html("dt", null, term), " ", html("dd", null, meaning)),
    ),
  );

const metricTerms = (metrics) =>
  terms(
    metrics.map((metric) => [
      metric,
      (FULL_NAMES[metric] ? `(${FULL_NAMES[metric]}) ` : "") + report.metrics[metric].about,
    ]),
  );

// A sentence for each system that is in only one of two panels that lie side by side.
function blankRows(boards) {
  const entries = d3.groups(
    boards.flatMap((board) => board.entries),
    (entry) => entry.key,
  );
  const why = ([key, [entry]]) => {
    const absent = boards.filter((board) => !board.entries.some((other) => other.key === key));
    if (!absent.length) return [];
    const tokenizes = report.boards.some(
      (board) => viewOf(board) === "words" && board.entries.some((other) => other.key === key),
    );
    const reason = entry.unranked
      ? ""
      : entry.hybrid
        ? " A hybrid joins the stages of several systems, and is run as a whole."
        : !tokenizes && absent.some((board) => board.inputs === "raw text")
          ? " Raw text needs a tokenizer, and this system has no tokenization run here."
          : "";
    const inputs = absent.map((board) => board.inputs).join(" or from ");
    return [[systemName(entry.key), ` has no stored run from ${inputs}.${reason} `]];
  };
  const reasons = entries.flatMap(why);
  return reasons.length > 0 && html("p", { class: "muted blank" }, "Why “not run”? ", reasons);
}
