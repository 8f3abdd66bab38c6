// Short names for hybrids, whose stored names spell out every stage and setting.

const isHybrid = (system) => hybridOf(system) !== null;

// `hybrid[pos=a[x=1,y=2],lemma=b][folds=5]` has the parts `a[x=1,y=2]` and `b`, and a suffix.
function hybridOf(name) {
  if (!name.startsWith("hybrid[")) return null;
  const fields = [""];
  let [depth, end] = [1, "hybrid[".length];
  for (; depth && end < name.length; end++) {
    depth += { "[": 1, "]": -1 }[name[end]] ?? 0;
    if (depth === 1 && name[end] === ",") fields.push("");
    else if (depth) fields[fields.length - 1] += name[end];
  }
  const pairs = fields.map((field) => field.split(/=(.*)/s));
  if (depth || !pairs.every(([stage, part]) => part && Object.hasOwn(STAGE_NAMES, stage)))
    return null;
  return { parts: pairs.map(([, part]) => part), suffix: name.slice(end) };
}

// A part loses its settings only if the report has no other variant of that system, which it
// could be taken for. Hybrids that would still look the same keep their whole names.
function abbreviate(systems) {
  const names = [...new Set(systems)];
  const bare = (name) => name.replace(/\[.*\]/s, "");
  const variants = d3.group(new Set(names.flatMap((name) => hybridOf(name)?.parts ?? name)), bare);
  const short = (name) => {
    const hybrid = hybridOf(name);
    const brief = (part) => (variants.get(bare(part)).length > 1 ? part : bare(part));
    return hybrid ? `hybrid[${hybrid.parts.map(brief).join(",")}]${hybrid.suffix}` : name;
  };
  return new Map(
    d3
      .groups(names, short)
      .flatMap(([brief, alike]) => alike.map((name) => [name, alike.length > 1 ? name : brief])),
  );
}
