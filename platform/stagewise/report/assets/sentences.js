// Reads sentences out of the packed columns, and finds those behind a bucket or a confusion.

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

function sentenceOf(entry, number) {
  const gold = wordsOf(report.gold, number);
  const system = wordsOf(report.outputs[entry.drawn_run], number, gold);
  for (const word of system) if (word.partner !== null) gold[word.partner].partner = word.place;
  return { number, sides: [gold, system] };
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

// Sentence number → the places to point out on each side.
class Finds extends Map {
  add(number, side, place) {
    if (!this.has(number)) this.set(number, [new Set(), new Set()]);
    this.get(number)[side].add(place);
    this.units[side] += 1;
  }
  // The sides that were searched, and the units found on each.
  sides = [0, 1];
  units = [0, 0];
}

// The units that the scorer marked wrong: gold ones cost recall, and the system's precision.
function findInBucket(entry, { metric, labels, factor, relevance }, bucket) {
  const finds = new Finds();
  const variant = `${metric} ${labels}`;
  const wrong = entry.wrong.find((units) => units.variants.includes(variant));
  if (!wrong) return finds;
  const bit = 1 << wrong.variants.indexOf(variant);
  const key = factor === "deprel" && labels === "full" ? "deprel full" : factor;
  const code = wrong.names[key]?.indexOf(bucket);
  finds.sides = { recall: [0], precision: [1], f1: [0, 1] }[relevance].filter(
    (side) => factor === "all" || wrong.sides[side].buckets[key],
  );
  for (const side of finds.sides) {
    const { bits, sentences, places, buckets } = wrong.sides[side];
    bits.forEach((set, i) => {
      if (set & bit && (factor === "all" || buckets[key][i] === code))
        finds.add(sentences[i], side, places[i]);
    });
  }
  return finds;
}

function findConfusion(entry, labels, confusion) {
  const finds = new Finds();
  const valueOf = (word) =>
    confusion.kind === "deprel" ? labelOf(word, labels) : (word[confusion.kind] ?? null);
  for (const number of report.gold.lengths.keys()) {
    const [gold, system] = sentenceOf(entry, number).sides;
    const pairs =
      confusion.kind === "role"
        ? confusedRoles(gold, system)
        : gold
            .filter((word) => word.partner !== null)
            .map((word) => [
              { place: word.place, value: valueOf(word) },
              { place: word.partner, value: valueOf(system[word.partner]) },
            ]);
    for (const pair of pairs) {
      if (
        (pair[0]?.value ?? null) !== confusion.gold ||
        (pair[1]?.value ?? null) !== confusion.system
      )
        continue;
      pair.forEach((unit, side) => unit && finds.add(number, side, unit.place));
    }
  }
  return finds;
}

// Pairs off the wrong arguments that share a predicate and a word, as the scorer's matrix does.
function confusedRoles(gold, system) {
  const identity = (side, place) =>
    side === 0 ? place : (system[place]?.partner ?? `system ${place}`);
  const wrong = [
    [gold, system],
    [system, gold],
  ].flatMap(([own, other], side) =>
    own.flatMap((word) =>
      unmatched(word, own, other).map(({ place, role }) => ({
        side,
        place,
        value: role,
        cell: `${identity(side, word.place)} ${identity(side, place)}`,
      })),
    ),
  );
  return d3
    .groups(wrong, (unit) => unit.cell)
    .flatMap(([, units]) => {
      const [missed, given] = [0, 1].map((side) => units.filter((unit) => unit.side === side));
      return d3.range(Math.max(missed.length, given.length)).map((i) => [missed[i], given[i]]);
    });
}
