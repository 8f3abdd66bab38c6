// Starts the page.

async function main() {
  report = await unpack(document.getElementById("content").textContent);
  const systems = new Set(
    report.boards.flatMap((board) => board.entries.map((entry) => entry.system)),
  );
  show(
    "summary",
    html(
      "p",
      null,
      `${plural(systems.size, "system")} on ${plural(report.word_count, "word")} in ${plural(report.sentence_count, "sentence")}`,
    ),
    report.notes.map((note) => html("p", { class: "notice" }, note)),
  );
  showRecommendations();
  showLeaderboards();
  showSpeed();
  explore();
  show(
    "provenance",
    `Made by Stagewise ${report.version} on ${report.date}, from each system's latest run for each seed. `,
    `Gold hash ${report.gold_hash.slice(0, 12)}. Charts are drawn with Observable Plot and D3.`,
  );
  document.body.dataset.ready = "true";
}

main();
