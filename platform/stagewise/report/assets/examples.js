// The sentences behind a bucket or a confusion, a few at a time.

const EXAMPLES_AT_ONCE = 5;
// Layers that a metric judges, to be written under the words besides the tag.
const JUDGED_LAYERS = {
  Tokens: ["tokens"],
  Words: ["tokens"],
  XPOS: ["xpos"],
  UFeats: ["feats"],
  AllTags: ["xpos", "feats"],
  Lemmas: ["lemmas"],
  MLAS: ["feats"],
  BLEX: ["lemmas"],
  ELAS: ["deps"],
  EULAS: ["deps"],
};
// The scorer leaves parts of these out, so a difference need not be an error.
const UNMARKED_LAYERS = new Set(["feats", "deps", "tokens"]);

// {board, entry, cell} and either `bucket` or `confusion`.
let shownQuery;

function openExamples(query) {
  showExamples(query);
  document.getElementById("evidence").scrollIntoView();
}

// Until a bucket is picked, all errors by the explored metric are on show.
function followExplorer(board, cell) {
  const entries = board.entries.filter((entry) => curveOf(entry, cell));
  const entry =
    entries.find((candidate) => candidate.name === shownQuery?.entry.name) ?? entries[0];
  showExamples({ board, entry, cell: { ...cell, factor: "all" }, bucket: "all" });
}

function showExamples(query, page = 0) {
  shownQuery = query;
  const { board, entry, cell, bucket, confusion } = query;
  const finds = confusion
    ? findConfusion(entry, cell.labels, confusion)
    : findInBucket(entry, cell, bucket);
  // Short sentences are the easiest to read, but those of a word or two show little.
  const numbers = d3.sort(
    finds.keys(),
    (n) => report.gold.lengths[n] < 5,
    (n) => report.gold.lengths[n],
    (n) => n,
  );
  const first = page * EXAMPLES_AT_ONCE;
  const shown = numbers.slice(first, first + EXAMPLES_AT_ONCE);
  const turn = (id, text, by, disabled) =>
    html("button", { id, disabled, onclick: () => showExamples(query, page + by) }, text);
  const entries = board.entries.filter((candidate) => curveOf(candidate, cell));
  const sample = report.gold.lengths.length;
  show(
    "examples",
    html(
      "div",
      { class: "card" },
      html("h3", null, queryTitle(query)),
      html("p", { id: "found" }, foundText(query, finds), drawnRun(entry)),
      sample < report.sentence_count &&
        html(
          "p",
          { class: "notice" },
          `Examples are sampled: to keep this file small, it holds ${count(sample)} of the ${count(report.sentence_count)} `,
          "sentences, drawn at random. Scores and confusion matrices count every sentence.",
        ),
      html(
        "div",
        { class: "controls" },
        chooser(
          "example-system",
          "System",
          entries.map((e) => [e, e.name]),
          entry,
          (e) => showExamples({ ...query, entry: e }),
        ),
        numbers.length > EXAMPLES_AT_ONCE && [
          turn("previous", "← Previous", -1, page === 0),
          turn("next", "Next →", 1, first + shown.length >= numbers.length),
          html(
            "span",
            { class: "muted" },
            `${first + 1} to ${first + shown.length} of ${count(numbers.length)}, short ones first`,
          ),
        ],
      ),
      muted(
        `${boardName(board)}. Gold is above the line and the system below. A shaded box marks the words in question, `,
        "✗ a disagreement, a dashed arc a head or an argument that the other side lacks, and a dashed box a word that it lacks. ",
        "An upright bar is a sentence break that the system missed or added.",
      ),
    ),
    shown.map((number) => example(query, sentenceOf(entry, number), finds.get(number))),
  );
  document.querySelectorAll("#examples figure").forEach(scrollToFocus);
}

function queryTitle({ cell, bucket, confusion }) {
  if (confusion) {
    return [
      "Gold ",
      isolated(confusion.gold ?? NO_VALUE),
      ", system ",
      isolated(confusion.system ?? NO_VALUE),
    ];
  }
  return [
    `${cell.metric} errors`,
    cell.factor !== "all" && [` where ${factorName(cell.factor)} is `, isolated(bucket)],
  ];
}

function foundText({ cell, confusion }, finds) {
  const { metric, factor } = report.unmarked;
  if (!confusion && (metric.includes(cell.metric) || factor.includes(cell.factor)))
    return "To list the errors behind a plug-in's scores, write the report with its --plugin.";
  if (!finds.sides.length)
    return `The system lacks the layer that ${cell.factor} needs, so it has only recall.`;
  if (!finds.size) return "This system has no such error in these sentences.";
  const where = ` in ${plural(finds.size, "sentence")}.`;
  if (confusion) return plural(Math.max(...finds.units), "time") + where;
  const sides = [
    finds.sides.includes(0) && `${plural(finds.units[0], "gold unit")} missed`,
    finds.sides.includes(1) && `${plural(finds.units[1], "system unit")} wrong`,
  ];
  return sides.filter(Boolean).join(" and ") + where;
}

function scrollToFocus(drawn) {
  const [pane, word] = [".drawing", ".focused"].map((selector) => drawn.querySelector(selector));
  if (!word) return;
  const [outer, inner] = [pane, word].map((node) => node.getBoundingClientRect());
  if (inner.right > outer.right - 100) pane.scrollLeft += inner.left - outer.left - outer.width / 2;
}

// A frame is a predicate of gold, of the system or of both: [gold word, system word].
function framesOf([gold, system]) {
  const opens = (word) => word && (word.isPredicate || word.arguments.length > 0);
  return [
    ...gold
      .filter((word) => opens(word) || opens(system[word.partner]))
      .map((word) => [word, system[word.partner]]),
    ...system
      .filter((word) => opens(word) && word.partner === null)
      .map((word) => [undefined, word]),
  ];
}

function example(query, { number, sides }, focus) {
  const { board, entry, cell, confusion, bucket } = query;
  const frames = ["predicate", "srl"].includes(board.stage) ? framesOf(sides) : [];
  const wrongArguments = (frame) =>
    frame.flatMap((word, side) =>
      word && board.stage === "srl"
        ? unmatched(word, sides[side], sides[1 - side]).map((a) => ({ ...a, side }))
        : [],
    );
  const roles = confusion
    ? [confusion.gold, confusion.system]
    : cell.factor === "role"
      ? [bucket, bucket]
      : null;
  const explains = (frame) =>
    wrongArguments(frame).some(
      ({ side, place, role }) => focus[side].has(place) && (!roles || roles[side] === role),
    );
  const isFocused = (frame) => frame.some((word, side) => word && focus[side].has(word.place));
  const text = report.gold.texts[number];
  const rtl = isRightToLeft(text);
  const name = `Sentence ${report.gold.numbers[number]}`;
  const body = html("div");

  const draw = (frame) => {
    const view = (choice, title) =>
      html(
        "button",
        { "aria-pressed": String(choice === frame), onclick: () => scrollToFocus(draw(choice)) },
        title,
      );
    const frameName = (choice) => {
      const word = choice.find((candidate) => candidate?.isPredicate) ?? choice.find(Boolean);
      const only = choice.map((candidate) => Boolean(candidate?.isPredicate));
      return [
        wrongArguments(choice).length > 0 && CROSS,
        isolated(word.senses || word.forms),
        only[0] !== only[1] && (only[0] ? " (gold only)" : " (system only)"),
      ];
    };
    // A word may be a wrong argument of one predicate and a right one of this.
    const concerns = (side, place) =>
      !frame ||
      board.stage !== "srl" ||
      frame[side]?.place === place ||
      wrongArguments(frame).some((argument) => argument.side === side && argument.place === place);
    const marked = focus.map(
      (places, side) => new Set([...places].filter((place) => concerns(side, place))),
    );
    const drawn = figure({
      name: `${name} ${entry.name}`,
      width: 0,
      parts: [
        drawSentence(
          wordBoxes(query, sides, marked, frame),
          sentenceArcs(query, sides, frame),
          rtl,
        ),
      ],
    });
    drawn.classList.toggle("rtl", rtl);
    body.replaceChildren(
      html(
        "div",
        { class: "controls inline views" },
        frames.length > 0 && [
          frames.map((choice) => view(choice, frameName(choice))),
          sides[0].some((word) => word.head !== null) && view(undefined, "Tree"),
        ],
      ),
      drawn,
    );
    return drawn;
  };
  draw(
    frames.find(explains) ??
      frames.find(isFocused) ??
      frames.find((frame) => wrongArguments(frame).length) ??
      frames[0],
  );
  return html(
    "div",
    { class: "card example" },
    html(
      "div",
      { class: "muted" },
      name,
      report.gold.ids[number] && [" · ", isolated(report.gold.ids[number])],
    ),
    html("p", { class: "sentence", dir: rtl ? "rtl" : "ltr" }, text),
    body,
  );
}

function sentenceArcs({ board, entry, cell }, sides, frame) {
  if (frame)
    return frame.map((word, side) =>
      board.stage === "srl" ? roleArcs(word, sides[side], sides[1 - side]) : [],
    );
  if (["tokenization", "pos", "lemma"].includes(board.stage)) return [[], []];
  const judged = [report.gold, report.outputs[entry.drawn_run]].every(
    (side) => "heads" in side.layers,
  );
  return sides.map((words, side) =>
    treeArcs(words, sides[1 - side], cell.metric === "UAS" ? null : cell.labels, judged),
  );
}

function wordBoxes({ board, entry, cell, confusion }, sides, focus, frame) {
  const tag =
    board.stage !== "tokenization" && ["upos", "xpos"].find((layer) => layer in report.gold.layers);
  const extra = confusion?.kind === "xpos" ? ["xpos"] : (JUDGED_LAYERS[cell.metric] ?? []);
  const layers = [...new Set([tag, ...extra])].filter(Boolean);
  const predicted = report.outputs[entry.drawn_run].layers;
  return sides.map((words, side) =>
    words.map((word) => {
      const partner = sides[1 - side][word.partner];
      const gold = side ? partner : word;
      const lines = layers.flatMap((layer) => {
        const judged =
          side === 1 &&
          partner &&
          layer in predicted &&
          !UNMARKED_LAYERS.has(layer) &&
          (layer !== "lemmas" || gold.lemmas);
        const wrong = Boolean(judged) && (word[layer] ?? null) !== (partner[layer] ?? null);
        const value = word[layer] ?? (wrong ? "_" : null);
        if (value === null) return [];
        if (layer === "tokens") return [{ text: `in “${value}”` }];
        return (layer === "feats" || layer === "deps" ? value.split("|") : [value]).map((text) => ({
          text,
          wrong,
        }));
      });
      const isPredicate = frame?.[side] === word && word.isPredicate;
      if (isPredicate)
        lines.push({
          text: word.senses || "predicate",
          wrong: !partner?.isPredicate || senseKey(word) !== senseKey(partner),
        });
      return { word, lines, isPredicate, focused: focus[side].has(word.place) };
    }),
  );
}

// `go.01` and `xx.1` are the same sense, as in the scorer.
const senseKey = ({ senses }) => senses.replace(/^[^.]+\.(?:0*(\d+)|([^.]+))$/, "$1$2");
