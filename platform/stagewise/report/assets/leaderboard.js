// A card for each stage: its scores, what they mean, and what to know before trusting them.

function leaderboards() {
  const stages = d3.groups(report.boards, (board) => board.stage).reverse();
  return [
    stages.map(([stage, boards]) => leaderboard(stage, boards)),
    muted(
      `Bars and brackets are 95% bootstrap intervals over gold sentences (${count(report.resamples)} resamples). `,
      "Systems whose intervals overlap may still differ significantly. ",
      "Ranks hold within a panel only, since more gold makes a stage easier. ",
      "± is the standard deviation over seeds. A hollow dot is neither ranked nor tested, for the reason given beneath its chart.",
    ),
  ];
}

function leaderboard(stage, boards) {
  const headlines = [...new Set(boards.map((board) => board.headline))];
  const title = `${stage}: ${headlines.join(" and ")} F1`;
  const untold = boards.every((board) => board.entries.every((entry) => !entry.trained_on));
  const { rows, layout, dropped } = arrangePanels(boards);
  return html(
    "section",
    { id: `scores-${stage}`, class: "card", tabindex: -1, "data-stage": stage },
    figure({
      title,
      name: title,
      subtitle:
        `${dataName()}, with 95% intervals.` +
        (boards.some((board) => hasSeeds(board.entries))
          ? " ± is the standard deviation over seeds."
          : "") +
        caveat(boards),
      parts: rows.map((row) => panels(row, layout)),
    }),
    [...scoped(boards, "cautions"), ...report.warnings[stage]].map((note) =>
      html("p", { class: "notice" }, report.shorten(note)),
    ),
    verdicts(boards),
    scoped(boards, "unseen").map((note) => html("p", { class: "muted unseen" }, note)),
    unranked(boards),
    html(
      "p",
      { class: "muted meaning" },
      `${report.stages[stage].task} `,
      headlines.map(definition),
      "A perfect score is 100. ",
      boards.length > 1 &&
        "An isolated stage is given gold input; in a pipeline it inherits the errors of the stages before it.",
    ),
    rows.map(blankRows),
    dropped.length > 0 &&
      muted(
        `Only one system was run from ${dropped.map((board) => board.inputs).join(" or from ")}. `,
        "Its scores are in the table of all metrics.",
      ),
    scoped(boards, "training").map((note) => muted(report.shorten(note))),
    untold && muted("No training data is recorded for these systems."),
    pairTables(boards),
    fold(
      `metrics-${stage}`,
      "All metrics, as a table",
      boards.map(boardTable),
      metricTerms([...new Set(boards.flatMap((board) => board.metrics))]),
      muted(
        "Scores are F1. A dash is not zero: the system lacks a layer that the metric needs, or its speed or training data was not recorded.",
      ),
    ),
  );
}

// Each system that may not be ranked, once for each reason.
function unranked(boards) {
  const entries = boards.flatMap((board) => board.entries.filter((entry) => entry.unranked));
  return d3
    .flatGroup(entries, (entry) => entry.key, (entry) => entry.unranked)
    .map(([key, reason]) =>
      html("p", { class: "muted unranked" }, systemName(key), ` is not ranked: ${reason}.`),
    );
}

// A note that does not hold for every panel says which it is about.
function scoped(boards, kind) {
  return [...new Set(boards.flatMap((board) => board[kind]))].map((note) => {
    const inputs = boards
      .filter((board) => board[kind].includes(note))
      .map((board) => board.inputs);
    return inputs.length === boards.length ? note : `From ${inputs.join(" and from ")}: ${note}`;
  });
}

// A saved figure leaves its page behind, so its subtitle must carry the gist.
function caveat(boards) {
  const entries = boards.flatMap((board) => board.entries);
  return (
    (boards.some((board) => board.training_differs) ? " Training data differs." : "") +
    (boards.some((board) => board.unseen.length) ? " Ranks are from unseen sentences." : "") +
    (entries.some((entry) => entry.unranked) ? " Hollow dots are not ranked." : "") +
    (entries.some((entry) => entry.warned) ? " Some runs carry warnings." : "")
  );
}

// The same for a figure of one run.
const runCaption = (entry) => drawnRun(entry) + (entry.warned ? " Its run carries a warning." : "");

function boardTable(board) {
  const others = board.metrics.filter((metric) => metric !== board.headline);
  const id = `table-${board.stage}-${board.inputs.replace(/\W+/g, "-")}`;
  return sortableTable(
    { id, class: "board stacking" },
    conditionName(board),
    [
      "System",
      "Rank",
      board.headline,
      "95% interval",
      ...others,
      "Words/s",
      "Trained on",
      "Stored as",
    ],
    board.entries.map((entry) => [
      systemName(entry.key, breakable),
      entry.rank ?? "–",
      withSpread(entry.headline),
      entry.interval ? range(entry.interval) : "–",
      ...others.map((metric) => withSpread(overall(entry, metric))),
      entry.speed
        ? html(
            "span",
            { title: setup(entry.speed) },
            count(Math.round(entry.speed.words_per_second)),
          )
        : "–",
      entry.trained_on ? isolated(entry.trained_on) : "–",
      `${entry.runs.length > 1 ? "runs" : "run"} ${entry.runs.map((id) => `#${id}`).join(", ")}`,
    ]),
  );
}
