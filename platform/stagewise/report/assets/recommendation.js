// The stored recommendations: the newest in full, and those for other objectives folded away.

function recommendations() {
  const [newest, ...others] = report.recommendations;
  if (!newest)
    return muted(
      "No recommendation is stored for this data. ",
      html("code", null, "stagewise recommend"),
      " makes one.",
    );
  return html(
    "div",
    { class: "card recommended" },
    recommendation(newest, 1),
    others.map((other, i) =>
      fold(
        `recommendation-${i + 2}`,
        `Also stored: the recommendation for ${objectiveName(other)}`,
        recommendation(other, i + 2),
      ),
    ),
  );
}

function objectiveName({ objective, settings, starts_at: start }) {
  return [
    objective,
    settings.min_speed && `at ${count(settings.min_speed)} words/s or more`,
    settings.tolerance && `the fastest within ${plural(settings.tolerance, "point")} of the best`,
    start !== "tokenization" && `with gold before ${start}`,
  ]
    .filter(Boolean)
    .join(", ");
}

function recommendation(made, number) {
  const proof = made.folds ? "cross-validated" : "run on test";
  const badge = made.confirmed ? proof : "unconfirmed";
  const gain = confirmed(made, "gain");
  const link = ([stage, system]) =>
    html("li", null, html("div", null, html("small", null, stage), systemName(system)));
  return [
    html(
      "h3",
      null,
      `Recommended for ${objectiveName(made)}`,
      html("span", { class: made.confirmed ? "badge" : "badge unconfirmed" }, badge),
    ),
    html("p", { class: "lead" }, whatWasChosen(made), " ", gain && gainInWords(made, gain)),
    html("ol", { class: "chain" }, Object.entries(made.pipeline).map(link)),
    html("p", { class: "input" }, fromWhatInput(made)),
    html("p", { class: gain && "muted" }, report.shorten(made.verdict)),
    made.notes.map((note) => muted(report.shorten(note))),
    surprises(made),
    fold(
      `chosen-${number}`,
      `How it was chosen, ${chosenOn(made)} (${made.date})`,
      choiceTables(made),
      made.chains.length > 0 &&
        muted("On the frontier, no other pipeline is both more accurate and faster."),
    ),
  ];
}

const confirmed = (made, role) => made.confirmation?.find((row) => row.role === role);

function whatWasChosen({ pipeline }) {
  const systems = [...new Set(Object.values(pipeline))];
  if (systems.length > 1)
    return ["Use the hybrid below, which joins ", listed(systems.map(report.shorten)), "."];
  const every = Object.keys(pipeline).length > 1 ? " for every stage." : ".";
  return ["Use ", systemName(systems[0]), every];
}

function fromWhatInput(made) {
  const { starts_at: start, objective, settings } = made;
  const given = report.stages[start]?.input ?? "raw text";
  const meaning = FULL_NAMES[settings.metric];
  return [
    `It was chosen ${chosenOn(made)} by ${objective}, with ${given} as its input.`,
    given !== "raw text" && " On raw text it needs the earlier stages too, and will score lower.",
    meaning && ` ${settings.metric} stands for ${meaning}.`,
  ];
}

// `gain` is the row that sets the recommended pipeline against one rival, on held-out sentences.
function gainInWords(made, gain) {
  const rival = made.confirmation.find((row) => !["winner", "gain"].includes(row.role));
  const role = { baseline: "the baseline", rival: "the best rival" }[rival?.role];
  const isSignificant = gain.ci_low > 0 || gain.ci_high < 0;
  const [side, noun] = gain.score < 0 ? ["below", "loss"] : ["above", "gain"];
  return [
    `${made.folds ? "On held-out folds" : "On test"} it scores ${points(Math.abs(gain.score))} points ${side} `,
    role ?? "the best single system",
    rival?.name && [", ", systemName(rival.name)],
    ". ",
    html("strong", null, `That ${noun} is ${isSignificant ? "" : "not "}significant`),
    isSignificant ? "." : ": it could be chance.",
  ];
}

function chosenOn(made) {
  return made.folds ? `in ${made.folds} folds` : "on dev";
}

function choiceTables(made) {
  const speed = (row) => (row.words_per_second ? count(Math.round(row.words_per_second)) : "–");
  const chain = (row) =>
    Object.values(row.pipeline).map((system, i) => [i ? " → " : "", systemName(system)]);
  const marks = (row) =>
    [row.winner && "winner", row.baseline && "baseline", row.best_single && "best single", row.frontier && "frontier"]
      .filter(Boolean)
      .join(", ");
  const score = (row) =>
    row.unseen_score == null
      ? points(row.score)
      : `${points(row.score)} (${points(row.unseen_score)} on unseen)`;
  const part = (caption, headings, rows, cells) =>
    rows.length > 0 && table({ class: "words stacking" }, caption, headings, rows.map(cells));
  return [
    part(
      "Each stage alone",
      ["Stage", "System", "Measure", "Score", "Words/s", "Note"],
      made.stages,
      (row) => [
        row.stage,
        systemName(row.system),
        row.measure,
        score(row),
        speed(row),
        row.chosen && "chosen",
      ],
    ),
    part(
      "Not ranked",
      ["Stage", "System", "Measure", "Score", "Reason"],
      made.unranked ?? [],
      (row) => [
        row.stage,
        systemName(row.system),
        row.measure,
        points(row.score),
        row.reason,
      ],
    ),
    part("Pipelines", ["Pipeline", made.objective, "Words/s", "Note"], made.chains, (row) => [
      chain(row),
      score(row),
      speed(row),
      marks(row),
    ]),
    part("Pipelines that were rejected", ["Pipeline", "Reason"], made.rejected, (row) => [
      chain(row),
      report.shorten(row.reason),
    ]),
    part(
      "The best single system for each training set",
      ["Training", "System", made.objective, "95% interval"],
      made.trainings ?? [],
      (row) => [
        row.training,
        systemName(row.name),
        points(row.score),
        range([row.ci_low, row.ci_high]),
      ],
    ),
    part(
      "What the errors of each stage cost the winner",
      ["With gold up to and including", made.objective, "Gain"],
      made.costs.length > 1 ? made.costs : [],
      (row) => [row.gold_through ?? "(nothing)", points(row.score), points(row.gain)],
    ),
  ];
}
