// Why a recommendation uses a system that is not the best at its own stage.

function surprises(made) {
  return d3
    .groups(made.stages, (row) => row.stage)
    .flatMap(([stage, rows]) => {
      const chosen = rows.find((row) => row.chosen);
      if (!chosen) return [];
      const best = d3.greatest(rows, (row) => row.score);
      const reason =
        points(best.score) !== points(chosen.score)
          ? [
              isolated(best.system),
              ` is better alone ${chosenOn(made)} (${points(best.score)} against ${points(chosen.score)} ${best.measure}). `,
              whyPassedOver(made, stage, best.system),
            ]
          : !made.folds && behindOnThisSplit(chosen);
      if (!reason) return [];
      const question = [
        "Why ",
        isolated(chosen.system),
        ` for ${STAGE_NAMES[stage].toLowerCase()}? `,
      ];
      return [html("p", { class: "surprise" }, html("strong", null, question), reason)];
    });
}

// What became of the winning chain with `system` in this stage's place.
function whyPassedOver(made, stage, system) {
  const { pipeline, chains, rejected, objective, settings } = made;
  const swapped = Object.entries({ ...pipeline, [stage]: system });
  const isSwap = (row) => swapped.every(([key, name]) => row.pipeline[key] === name);
  const uses = (row) => row.pipeline[stage] === system;
  const winner = chains.find((row) => row.winner);
  if (!winner)
    return settings.min_speed || settings.tolerance
      ? "But this recommendation also asks for speed."
      : "No chain was run to compare them.";
  const refused = rejected.find(isSwap);
  if (refused)
    return ["But the chain with it in this place was rejected: ", isolated(refused.reason)];
  const rival = chains.find(isSwap) ?? d3.greatest(chains.filter(uses), (row) => row.score);
  if (!rival)
    return settings.min_speed
      ? "But no chain with it was run: systems below the speed floor are left out."
      : "But no chain with it could be run.";
  const which = isSwap(rival) ? "with it in this place, the chain" : "the best chain with it";
  const scores = `${which} scores ${points(rival.score)} ${objective} ${chosenOn(made)}, against the winner's ${points(winner.score)}.`;
  if (rival.score < winner.score - 1e-9)
    return `But ${scores} Whole chains are compared, since some errors cost the later stages more than others.`;
  const speeds = [rival, winner].map((row) => count(Math.round(row.words_per_second ?? 0)));
  return winner.words_per_second > rival.words_per_second
    ? `And ${scores} Speed decided: it runs at ${speeds[0]} words/s, and the winner at ${speeds[1]}.`
    : `But ${scores} So it would gain nothing.`;
}

// The leaderboards are on another split than the one that chose.
function behindOnThisSplit({ stage, system }) {
  const board = report.boards.find((other) => other.stage === stage && other.isolated);
  const entry = board?.entries.find((other) => other.key === system);
  return (
    report.split !== "dev" &&
    entry?.rank > 1 &&
    `Alone it is number ${entry.rank} on ${report.split}, but none beat it on dev. Only dev chooses, so that test can check the choice.`
  );
}
