// Why a recommendation uses a system that is not the best at its own stage.

// The choice went by the unseen sentences, where a candidate had learnt from some.
function byDecidingScore(rows) {
  return rows.map((row) => ({ ...row, score: row.unseen_score ?? row.score }));
}

function surprises(stored) {
  const [stages, chains] = [stored.stages, stored.chains].map(byDecidingScore);
  const made = { ...stored, stages, chains };
  return d3
    .groups(made.stages, (row) => row.stage)
    .flatMap(([stage, rows]) => {
      const chosen = rows.find((row) => row.chosen);
      if (!chosen) return [];
      const best = d3.greatest(rows, (row) => row.score);
      const reason =
        points(best.score) !== points(chosen.score)
          ? [
              systemName(best.system),
              ` is better alone ${chosenOn(made)} (${points(best.score)} against ${points(chosen.score)} ${best.measure}). `,
              whyPassedOver(made, stage, best.system),
            ]
          : !made.folds && behindOnThisSplit(made, chosen, rows);
      if (!reason) return [];
      const question = [
        "Why ",
        systemName(chosen.system),
        ` for ${stage}? `,
      ];
      return [html("p", { class: "surprise" }, html("strong", null, question), reason)];
    });
}

// What became of the winning pipeline with `system` in this stage's place.
function whyPassedOver(made, stage, system) {
  const { pipeline, chains, rejected, objective, settings } = made;
  const swapped = Object.entries({ ...pipeline, [stage]: system });
  const isSwap = (row) => swapped.every(([key, name]) => row.pipeline[key] === name);
  const uses = (row) => row.pipeline[stage] === system;
  const winner = chains.find((row) => row.winner);
  if (!winner)
    return settings.min_speed || settings.tolerance
      ? "But this recommendation also asks for speed."
      : "No pipeline was run to compare them.";
  const refused = rejected.find(isSwap);
  if (refused)
    return [
      "But the pipeline with it in this place was rejected: ",
      isolated(report.shorten(refused.reason)),
    ];
  const rival = chains.find(isSwap) ?? d3.greatest(chains.filter(uses), (row) => row.score);
  if (!rival)
    return settings.min_speed
      ? "But no pipeline with it was run: systems below the minimum speed are left out."
      : "But no pipeline with it could be run.";
  const which = isSwap(rival) ? "with it in this place, the pipeline" : "the best pipeline with it";
  const scores = `${which} scores ${points(rival.score)} ${objective} ${chosenOn(made)}, against the winner's ${points(winner.score)}.`;
  if (rival.score < winner.score - 1e-9)
    return stage === Object.keys(report.stages).findLast((name) => name in pipeline)
      ? `But ${scores} Alone it is given gold input, and in a pipeline it must cope with predicted input.`
      : `But ${scores} Whole pipelines are compared, since some errors cost the later stages more than others.`;
  if (rival.score < winner.score + 1e-9) return `But ${scores} So it would gain nothing.`;
  const speeds = [rival, winner].map((row) => count(Math.round(row.words_per_second ?? 0)));
  return `And ${scores} Speed decided: it runs at ${speeds[0]} words/s, and the winner at ${speeds[1]}.`;
}

// The leaderboards may be on another split than the one that chose, rank by another measure, and
// hold systems that were no `candidates`.
function behindOnThisSplit(made, { stage, system, measure }, candidates) {
  const board = report.boards.find((other) => other.stage === stage && other.isolated);
  const keyOf = (label) => label.replace(/ \(seed \d+\)$/, "");
  const named = (key) => board?.entries.find((other) => other.key === key);
  // A pipeline's first stage is given no predictions, so its score is that of the part alone.
  const entry = named(keyOf(system)) ?? named(made.name);
  const ahead = board?.entries.filter(
    (other) => other.rank && other.rank < entry?.rank && !other.hybrid,
  );
  if (!ahead?.length) return null;
  const [weighed, absent] = [true, false].map((known) =>
    ahead
      .filter((other) => candidates.some((row) => keyOf(row.system) === other.key) === known)
      .map((other) => other.name),
  );
  return [
    `Alone it is number ${entry.rank} on ${report.split}, by ${board.headline} F1.`,
    absent.length > 0 && [" The recommendation did not weigh ", listed(absent), "."],
    weighed.length > 0 && [
      [" The choice was made on dev, by ", isolated(measure), ", and there "],
      [listed(weighed), " did not beat it."],
      report.split === "test" && " Only dev chooses, so that test can check the choice.",
    ],
  ];
}
