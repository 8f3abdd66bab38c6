// Reads sentences out of the packed columns.

const AS_GOLD = 0;

function indexed(side) {
  side.starts ??= [0, ...d3.cumsum(side.lengths)];
  side.frames ??= d3.group(
    d3.range(0, side.arguments.length, 3).map((i) => side.arguments.slice(i, i + 3)),
    ([predicate]) => predicate,
  );
  return side;
}

// Heads, partners and arguments are places within the sentence. A system's head or argument
// lies outside it if the system put the sentence break elsewhere.
function wordsOf(side, number, gold) {
  const { starts, frames } = indexed(side);
  const annotated = report.gold.annotated[number];
  return d3.range(side.lengths[number]).map((place) => {
    const index = starts[number] + place;
    const shift = side.shifts?.[index] ?? null;
    const word = {
      place,
      partner: shift === null ? null : place + shift,
      breaks: side.breaks[index],
    };
    for (const [layer, values] of Object.entries(side.layers)) {
      word[layer] = values[index] === AS_GOLD ? gold[word.partner][layer] : values[index];
    }
    word.head = word.heads === "root" ? "root" : word.heads ? place + Number(word.heads) : null;
    word.isPredicate = annotated && typeof word.senses === "string";
    word.arguments = annotated
      ? (frames.get(index) ?? []).map(([, offset, role]) => ({ place: place + offset, role }))
      : [];
    return word;
  });
}

// Gold's words and a system's, each with its partner on the other side.
function sidesOf(entry, number) {
  const gold = wordsOf(report.gold, number);
  const system = wordsOf(report.outputs[entry.drawn_run], number, gold);
  for (const word of system) if (word.partner !== null) gold[word.partner].partner = word.place;
  return [gold, system];
}

const labelOf = (word, labels) =>
  (labels === "main" ? word.deprels?.split(":")[0] : word.deprels) ?? null;

// The arguments of `word` that its partner on the `other` side lacks.
function unmatched(word, own, other) {
  const answers = other[word.partner]?.arguments ?? [];
  return word.arguments.filter(
    ({ place, role }) =>
      !answers.some((answer) => answer.role === role && answer.place === own[place]?.partner),
  );
}
