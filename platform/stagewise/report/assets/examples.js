// The list of sentences that a bucket, a confusion, a search or a filter leads to.

const EXAMPLES_AT_ONCE = 5;

// What the list last found, which a change of page or view does not alter.
let listing = { key: null };

function listingOf(query) {
  const { board, cell, bucket, confusion, entries, search, filter } = query;
  const systems = entries.map((entry) => entry.key);
  const key = JSON.stringify([boardKeys(board), cell, bucket, confusion, systems, search, filter]);
  if (listing.key === key) return listing;
  const { sides, errors: all } = findErrors(query);
  const { hits, exact, times } = search ? searchGold(search) : {};
  const errors = hits ? errorsAmong(hits, all, query) : all;
  const bySentence = d3.group(errors, (error) => error.number);
  const { lengths } = report.gold;
  // Short sentences are the easiest to read, but those of a word or two show little.
  const numbers =
    filter === "all"
      ? [...(hits ?? lengths).keys()]
      : d3.sort(
          bySentence.keys(),
          (n) => lengths[n] < 5,
          (n) => lengths[n],
          (n) => n,
        );
  return (listing = { key, sides, errors, bySentence, hits, exact, times, numbers });
}

function drawExamples(explored, state) {
  const query = queryIn(state, explored);
  if (query.absent.some(Boolean)) {
    const { board, absent, entries, search } = query;
    const shown = [boardKeys(board), explored.cell, absent, entries.map((e) => e.key), search];
    redraw("examples", shown, () => noRunCard(query, explored));
    return;
  }
  const found = listingOf(query);
  const pages = Math.ceil(found.numbers.length / EXAMPLES_AT_ONCE);
  const page = Math.max(1, Math.min(query.page, pages));
  const shown = found.numbers.slice((page - 1) * EXAMPLES_AT_ONCE, page * EXAMPLES_AT_ONCE);
  redraw("examples", [found.key, explored.cell.metric, page], () => [
    html(
      "div",
      { class: "card" },
      searchForm(query),
      queryControls(query, explored),
      html("h3", { id: "query", tabindex: -1 }, queryTitle(query)),
      html("p", { id: "found" }, foundText(query, found)),
      pages > 1 && pager("", page, found.numbers.length, query, choose),
      queryNotes(query),
    ),
    shown.map((number) => html("div", { id: `example-${number}`, class: "card example" })),
    pages > 1 && pager("-below", page, found.numbers.length, query, (to) => jump("evidence", to)),
  ]);
  const views = chosenViews(state);
  for (const number of shown) {
    const [id, view] = [`example-${number}`, views.get(`${report.gold.numbers[number]}`)];
    const [errors, sought] = [
      found.bySentence.get(number) ?? [],
      found.hits?.get(number) ?? new Set(),
    ];
    if (redraw(id, [view], () => example(query, number, errors, sought, view)))
      scrollToFocus(document.getElementById(id));
  }
}

function noRunCard(query, explored) {
  const [notice] = query.absent.filter(Boolean).map((key) => noRunNotice(key, query.board));
  return html(
    "div",
    { class: "card" },
    searchForm(query),
    queryControls(query, explored),
    html("h3", { id: "query", tabindex: -1 }, "No such run"),
    notice,
  );
}

function searchForm({ search }) {
  const input = html("input", { id: "search", type: "search", dir: "auto", value: search });
  const find = (text) => choose({ ...NO_SELECTION, search: text.trim() || null, show: null });
  const onsubmit = (event) => {
    event.preventDefault();
    find(input.value);
  };
  // The cross in the box empties it, and submits nothing.
  input.addEventListener("search", () => input.isConnected && search && !input.value && find(""));
  return html(
    "form",
    { class: "controls", role: "search", onsubmit },
    html("label", { class: "field search" }, "Word, lemma, predicate, sent_id or text", input),
    html("button", { id: "find" }, "Search"),
  );
}

function queryControls(query, explored) {
  const { board, candidates, entries, absent, filters, filter, cell, confusion } = query;
  // With A absent, the one entry that is left may be B.
  const asked = absent[0] && readAddress().state.get("b");
  const a = absent[0] ?? entries[0].key;
  const b = absent[1] ?? (absent[0] ? entries.find((e) => e.key === asked) : entries[1])?.key;
  const options = systemOptions(candidates, absent);
  const pick = (first, second) => choose({ ...FIRST_PAGE, a: first, b: second });
  const title = (name) => (name === "errors" && !b ? "Wrong" : FILTERS[name].title);
  return html(
    "div",
    { class: "controls" },
    boardChooser("example-board", board),
    !confusion && cellChooser("example-metric", "Metric", "metric", explored),
    chooser("example-system", b ? "System A" : "System", options, a, (key) =>
      pick(key, key === b ? a : b),
    ),
    options.length > 1 &&
      chooser(
        "example-beside",
        b ? "System B" : "Compare with",
        [[undefined, "(no other system)"], ...options.filter(([key]) => key !== a)],
        b,
        (key) => pick(a, key),
      ),
    chooser(
      "example-filter",
      "Show",
      filters.map((name) => [name, title(name)]),
      filter,
      (name) => choose({ ...FIRST_PAGE, show: name }),
    ),
    (confusion || cell.factor !== "all") &&
      html(
        "button",
        { id: "widen", onclick: () => jump("evidence", NO_SELECTION) },
        confusion ? "All errors" : "All buckets",
      ),
  );
}

// A button at either end stays enabled, since a disabled one would lose the focus.
function pager(suffix, page, total, { filter }, go) {
  const last = Math.min(total, page * EXAMPLES_AT_ONCE);
  const turn = (id, text, by, ended) =>
    html(
      "button",
      {
        id: id + suffix,
        "aria-disabled": String(ended),
        onclick: () => ended || go({ frame: null, page: page + by }),
      },
      text,
    );
  return html(
    "div",
    { class: "controls inline" },
    turn("previous", "← Previous", -1, page === 1),
    turn("next", "Next →", 1, last === total),
    html(
      "span",
      { class: "muted" },
      `${(page - 1) * EXAMPLES_AT_ONCE + 1} to ${last} of ${count(total)}`,
      filter !== "all" && ", short ones first",
    ),
  );
}

function queryTitle({ board, cell, bucket, confusion, search, filter }) {
  const { title, other } = FILTERS[filter];
  const quoted = ["“", isolated(search), "”"];
  if (filter === "all") return search ? ["Sentences with ", quoted] : "Every sentence";
  return [
    confusion
      ? [
          "Gold ",
          isolated(confusion.gold ?? NO_VALUE),
          ", system ",
          isolated(confusion.system ?? NO_VALUE),
        ]
      : `${cell.metric} errors`,
    cell.labels === "full" && " with full labels",
    cell.factor !== "all" && [
      cell.factor === "direction" ? " where the word is " : ` where ${factorName(cell.factor)} is `,
      isolated(bucketName(cell.factor, bucket)),
    ],
    search && [viewOf(board) === "roles" ? " in sentences with " : " in ", quoted],
    other && `: ${title}`,
  ];
}

function foundText(
  { board, cell, confusion, filter, entries },
  { sides, errors, bySentence, hits, exact, times, numbers },
) {
  if (hits?.size === 0) return "No word, lemma, predicate, sent_id or text matches.";
  const partly = hits && !exact ? "No whole word or sent_id matches, so parts of them count. " : "";
  if (filter === "all") {
    const flawed = (index) =>
      new Set(errors.filter(({ of }) => of === index).map((e) => e.number)).size;
    const who = (index) => (entries.length > 1 ? LETTERS[index] : "the system");
    const errs = times && viewOf(board) !== "roles" ? "gets the word wrong" : "errs";
    const tally = entries.map((_, index) => `${who(index)} ${errs} in ${count(flawed(index))}`);
    return (
      `${partly}${times ? `Found ${plural(times, "time")} in ` : ""}${plural(numbers.length, "sentence")}.` +
      (sides.length ? ` By ${cell.metric}, ${tally.join(" and ")} of these sentences.` : "")
    );
  }
  if (report.unmarked.metric.includes(cell.metric) || report.unmarked.factor.includes(cell.factor))
    return "To list the errors behind a plug-in's scores, write the report with its --plugin.";
  if (!sides.length)
    return `The system lacks the layer that ${cell.factor} needs, so it has only recall.`;
  if (!errors.length) return `${partly}There is no such error in these sentences.`;
  const [missed, wrong] = d3
    .range(2)
    .map((side) => errors.filter((e) => (e.gold === undefined) === Boolean(side)).length);
  const amounts = confusion
    ? [plural(errors.length, "time")]
    : FILTERS[filter].other
      ? [plural(missed, "gold unit")]
      : sides.map((side) =>
          side ? `${plural(wrong, "system unit")} wrong` : `${plural(missed, "gold unit")} missed`,
        );
  return `${partly}${amounts.join(" and ")} in ${plural(bySentence.size, "sentence")}.`;
}

function queryNotes({ board, entries, cell }) {
  const sample = report.gold.lengths.length;
  const about = (entry, index) =>
    muted(
      html("strong", null, `${entries.length > 1 ? LETTERS[index] : "System"}: `),
      systemName(entry.key),
      entry.trained_on && [", trained on ", isolated(entry.trained_on)],
      ".",
      drawnRun(entry),
      entry.warned && " Its run carries a warning, shown under its stage's leaderboard.",
    );
  return [
    sample < report.sentence_count &&
      html(
        "p",
        { class: "notice" },
        `Examples are sampled: to keep this file small, it holds ${count(sample)} of the ${count(report.sentence_count)} `,
        "sentences, drawn at random. The search and the counts here cover only those. ",
        "Scores and confusion matrices count every sentence.",
      ),
    html("div", { id: "compared" }, entries.map(about)),
    muted(
      `${boardName(board)}. A unit is one ${report.metrics[cell.metric].unit}. `,
      viewOf(board) === "spans"
        ? "An outline marks the span in question, blue a right one, red and ✗ a wrong or missed one, and a dashed box a word that the other side lacks. "
        : "A shaded box marks the words in question, ✗ a disagreement, a dashed arc a head or an argument that the other side lacks, and a dashed box a word that it lacks. ",
      entries.length > 1 &&
        `A letter on a gold ${viewOf(board) === "spans" ? "span" : "arc"} names the system that missed it. `,
      "A bracket joins the words of one written token. An upright bar is a sentence break that a system missed or added.",
    ),
  ];
}
