// Which differences on a stage's leaderboards are significant, by the tests of `compare`.

const pValue = (value) => (value < 0.00005 ? value.toExponential(1) : value.toFixed(4));
const entriesOf = (board, pair) =>
  pair.systems.map((system) => board.entries.find((entry) => entry.key === system));

// The leader against each of the others.
function verdict(board) {
  const [leader] = board.entries;
  const rivals = (significant) =>
    board.pairs
      .filter((pair) => pair.significant === significant)
      .map((pair) => entriesOf(board, pair))
      .filter((entries) => entries.includes(leader))
      .map((entries) => entries.find((entry) => entry !== leader))
      .sort((a, b) => a.rank - b.rank)
      .map((entry) => entry.name);
  const [beaten, close] = [rivals(true), rivals(false)];
  if (!beaten.length && !close.length) return null;
  return html(
    "p",
    { class: "verdict" },
    html("strong", null, `From ${board.inputs}: `),
    systemName(leader.key),
    beaten.length > 0 && [" is significantly better than ", listed(beaten), "."],
    close.length > 0 && [
      beaten.length ? " Against " : " against ",
      listed(close),
      beaten.length ? " it is too close to call." : " is too close to call.",
    ],
  );
}

function pairTable(board) {
  const ranks = (pair) => entriesOf(board, pair).map((entry) => entry.rank);
  const row = (pair, index) => {
    const [a, b] = entriesOf(board, pair);
    const onclick = () =>
      openErrors(board, a, { metric: board.headline, labels: null, b: b.key, show: "a-right" });
    const scope = pair.scope && ` (${pair.scope})`;
    const id = `pair-${report.boards.indexOf(board)}-${index}`;
    return [
      systemName(a.key, breakable),
      systemName(b.key, breakable),
      points(pair.lead),
      range(pair.interval),
      pValue(pair.p_value),
      pValue(pair.p_adjusted),
      pair.significant ? html("strong", null, `A is better${scope}`) : "too close to call",
      html("button", { id, onclick }, "A right, B wrong"),
    ];
  };
  return table(
    { class: "pairs stacking" },
    conditionName(board),
    ["A", "B", `${board.headline}, A − B`, "95% interval", "p", "Holm p", "Verdict", "Sentences"],
    d3
      .sort(
        board.pairs,
        (pair) => ranks(pair)[0],
        (pair) => ranks(pair)[1],
      )
      .map(row),
  );
}

const testCount = (boards) => d3.sum(boards, (board) => board.pairs.length);

function verdicts(boards) {
  const tested = boards.filter((board) => board.pairs.length);
  return [
    boards.map(verdict),
    tested.some((board) => board.pairs.some((pair) => pair.scope)) &&
      muted("Where a system was run once, a verdict is about that model, not about its method."),
    tested.some((board) => hasSeeds(board.entries)) &&
      muted(
        "Scores are means over seeds. Their intervals reflect the choice of sentences, and the tests also the luck of training.",
      ),
  ];
}

function pairTables(boards) {
  const tested = boards.filter((board) => board.pairs.length);
  if (!tested.length) return null;
  const [{ stage, headline }] = tested;
  const split = report.split === "test" ? "" : ` --split ${report.split}`;
  return fold(
    `pairs-${stage}`,
    "Which differences are significant",
    tested.map(pairTable),
    muted(
      "p is how often the choice of sentences, and of seeds where there are several, gives a gap this large between equally good systems. ",
      `Holm p and the interval allow for making ${plural(testCount(tested), "test")} here, and a difference is significant if it is below ${report.significance}. `,
      "“Too close to call” means that this data cannot tell, not that the two are equal. The tests are those of ",
      html("code", null, `stagewise compare DATA --metric ${headline}${split}`),
      ".",
    ),
  );
}
