// Every system's score in each bucket of a factor, as a chart and as a table.

// Their buckets have no order, so no line joins them, and the largest comes first.
const TAG_FACTORS = new Set(["upos", "xpos", "deprel", "role", "predicate_pos"]);
const AXIS_NAMES = {
  sentence_length: "sentence length, in characters",
  sentence_words: "sentence length, in words",
  frequency: "frequency in the training split",
};
const isNumeric = (bucket) => /^\d/.test(bucket);

function bucketsOf(entries, cell) {
  const found = new Map();
  for (const curve of entries.map((entry) => curveOf(entry, cell))) {
    curve.buckets.forEach((name, i) => {
      const shown = bucketName(cell.factor, name);
      if (!found.has(name)) found.set(name, { name, shown, order: curve.orders[i], sizes: [] });
      found.get(name).sizes.push(curve.gold_total[i]);
    });
  }
  // Sizes differ between systems only by `frequency`, and only if their training splits differ.
  const buckets = [...found.values()].map((bucket) => ({ ...bucket, size: d3.max(bucket.sizes) }));
  return d3.sort(
    buckets,
    (bucket) => (TAG_FACTORS.has(cell.factor) ? -bucket.size : bucket.order),
    (bucket) => bucket.name,
  );
}

function curveTitle({ metric, relevance, factor }) {
  return (
    `${metric} ${RELEVANCES[relevance]}` + (factor === "all" ? "" : ` by ${factorName(factor)}`)
  );
}

function curves({ board, cell }, state) {
  const hideSmall = state.has("small");
  const wanted = board.entries.filter((entry) => !state.getAll("hide").includes(entry.key));
  const entries = wanted.filter((entry) => curveOf(entry, cell)?.bases[cell.base]);
  const lacking = wanted.filter((entry) => !entries.includes(entry)).map((entry) => entry.name);
  const isSmall = (bucket) => bucket.size < report.small_bucket;
  const buckets = bucketsOf(entries, cell).filter((bucket) => !(hideSmall && isSmall(bucket)));
  if (!buckets.length)
    return html(
      "p",
      { class: "notice" },
      wanted.length ? "These choices leave nothing to show." : "Tick a system to see its scores.",
    );
  const open = (entry, bucket) => openErrors(board, entry, { ...cell, bucket: bucket.name });
  const scoreCell = (entry, bucket) => {
    const score = scoreOf(entry, cell, bucket.name);
    if (score.goldTotal === undefined) return "–";
    return [
      html(
        "button",
        {
          id: `score-${entries.indexOf(entry)}-${buckets.indexOf(bucket)}`,
          title: counts(score),
          onclick: () => open(entry, bucket),
        },
        withSpread(score),
      ),
      cell.relevance === "precision" &&
        html("span", { class: "muted" }, ` of ${count(score.systemTotal)}`),
    ];
  };
  return [
    figure({
      title: curveTitle(cell),
      name: [
        curveTitle(cell),
        boardName(board),
        cell.base !== "token" && `${cell.base} base`,
        cell.labels === "full" && "full labels",
        hideSmall && "large buckets",
        wanted.length < board.entries.length && entries.map((entry) => entry.name),
      ]
        .filter(Boolean)
        .join(" "),
      subtitle:
        `${boardName(board)}. ${dataName()}` +
        (cell.base === "token" ? "" : `, averaged by ${cell.base}`) +
        (cell.labels === "full" ? ", full labels." : ".") +
        (hideSmall ? ` Buckets under ${report.small_bucket} gold units are hidden.` : "") +
        (buckets.some(isSmall)
          ? ` Shaded buckets hold under ${report.small_bucket} gold units.`
          : "") +
        (hasSeeds(entries) ? " Whiskers are the standard deviation over seeds." : "") +
        caveat([board]),
      parts: curveCharts(entries, cell, buckets, isSmall, open),
    }),
    muted(
      definition(cell.metric),
      report.factors[cell.factor] && `${factorName(cell.factor)}: ${report.factors[cell.factor]} `,
      hasSeeds(entries) && "± is the standard deviation over seeds. ",
      "A dash is undefined: that side has no unit there, or the system lacks the layer and has only recall. ",
      lacking.length > 0 && ["No such score is stored for ", isolated(lacking.join(", ")), ". "],
      html("strong", null, "Click a point or a score to see the sentences behind it."),
      " In the table, a heading sorts its column and the arrow keys move between scores.",
    ),
    html(
      "section",
      { id: "buckets", "aria-label": "Scores by bucket" },
      sortableTable(
        { id: "curve-table" },
        null,
        [
          cell.factor === "all" ? "" : cell.factor,
          "Gold units",
          ...entries.map((entry) => systemName(entry.key, breakable)),
        ],
        buckets.map((bucket) => ({
          attributes: { class: isSmall(bucket) && "small" },
          cells: [
            isolated(bucket.shown),
            [...new Set(bucket.sizes)].map(count).join(" / "),
            ...entries.map((entry) => scoreCell(entry, bucket)),
          ],
        })),
      ),
    ),
  ];
}

const counts = (score) =>
  `${count(score.goldCorrect)} of ${count(score.goldTotal)} gold units and ` +
  `${count(score.systemCorrect)} of ${count(score.systemTotal)} system units are right`;

function curveCharts(entries, cell, buckets, isSmall, open) {
  const joined = !TAG_FACTORS.has(cell.factor) && buckets.some((bucket) => isNumeric(bucket.name));
  const width = Math.max(chartWidth(), 13 * buckets.length + 64);
  const step = (width - 64) / buckets.length;
  // Points step aside for each other, so that equal scores all show and each can be clicked.
  const gap = Math.min(0.7 / entries.length, (joined ? 5 : 12) / step);
  const items = entries.flatMap((entry, i) =>
    buckets.map((bucket, place) => ({
      entry,
      bucket,
      x: place + gap * (i - (entries.length - 1) / 2),
      ...scoreOf(entry, cell, bucket.name),
    })),
  );
  const defined = items.filter((item) => item.value !== null);
  const ends = (item) => [
    Math.max(0, item.value - item.spread),
    Math.min(100, item.value + item.spread),
  ];
  const lowest = d3.min(defined, (item) => item.value - (item.spread ?? 0)) ?? 0;
  const places = buckets.map((bucket, place) => ({ ...bucket, place }));
  const shared = {
    width,
    marginLeft: 52,
    marginRight: 12,
    x: { domain: [-0.5, buckets.length - 0.5], axis: null },
  };
  const shade = () =>
    Plot.rect(places.filter(isSmall), {
      x1: (d) => d.place - 0.5,
      x2: (d) => d.place + 0.5,
      fill: "#f0f2f6",
    });

  const scores = plot({
    ...shared,
    height: 310,
    marginTop: 28,
    marginBottom: 10,
    y: {
      domain: [Math.max(0, Math.min(lowest - 1, 95)), 100],
      nice: true,
      ticks: 6,
      label: `${cell.metric} ${RELEVANCES[cell.relevance]}`,
    },
    marks: [
      shade(),
      Plot.gridY({ ticks: 6 }),
      !joined &&
        Plot.ruleX(places.slice(1), { x: (d) => d.place - 0.5, stroke: RULE, strokeWidth: 0.6 }),
      joined &&
        entries.map((entry) =>
          Plot.line(
            items.filter((item) => item.entry === entry && isNumeric(item.bucket.name)),
            {
              x: "x",
              y: (d) => d.value ?? NaN,
              stroke: lookOf(entry).colour,
              strokeWidth: 1.6,
              strokeDasharray: lookOf(entry).dash,
            },
          ),
        ),
      Plot.ruleX(
        defined.filter((item) => item.spread),
        {
          x: "x",
          y1: (d) => ends(d)[0],
          y2: (d) => ends(d)[1],
          stroke: SYSTEM_DOTS.stroke,
        },
      ),
      Plot.dot(defined, {
        ...SYSTEM_DOTS,
        x: "x",
        y: "value",
        r: step < 34 ? 3 : 4,
        className: "scores",
        title: (d) => `${d.entry.name}\n${d.bucket.shown}: ${withSpread(d)}\n${counts(d)}`,
        render: onNearestClick(defined, (item) => open(item.entry, item.bucket)),
      }),
    ].filter(Boolean),
  });

  const nameWidth = d3.max(buckets, (bucket) => textWidth(shortened(bucket.shown, 24)));
  const countWidth = d3.max(buckets, (bucket) => textWidth(count(bucket.size), 10));
  const [turnNames, turnCounts] = [nameWidth, countWidth].map((size) => size + 3 > step);
  const marginBottom = 42 + (turnNames ? nameWidth - 10 : 0);
  const half = Math.min(0.36, 24 / step);
  const sizes = plot({
    ...shared,
    height: Math.ceil(marginBottom + 70),
    marginTop: 0,
    marginBottom,
    y: {
      axis: null,
      domain: [
        0,
        Math.max(
          1,
          d3.max(buckets, (bucket) => bucket.size),
        ),
      ],
      insetTop: turnCounts ? countWidth + 6 : 16,
    },
    marks: [
      shade(),
      Plot.rect(places, {
        x1: (d) => d.place - half,
        x2: (d) => d.place + half,
        y1: 0,
        y2: "size",
        fill: "#aab4c2",
      }),
      Plot.ruleY([0], { stroke: MUTED }),
      Plot.text(places, {
        x: "place",
        y: "size",
        text: (d) => count(d.size),
        fontSize: 10,
        fill: MUTED,
        ...(turnCounts ? { rotate: -90, textAnchor: "start", dy: -3 } : { dy: -7 }),
      }),
      Plot.text(["Gold\nunits"], { frameAnchor: "left", dx: -44, fill: MUTED }),
      Plot.axisX(d3.range(buckets.length), {
        text: (place) => shortened(buckets[place].shown, 24),
        tickRotate: turnNames ? -90 : 0,
        tickSize: 3,
        label: cell.factor === "all" ? null : (AXIS_NAMES[cell.factor] ?? factorName(cell.factor)),
        labelAnchor: "center",
        labelArrow: false,
      }),
    ],
  });
  return [legend(entries, joined), scores, sizes];
}
