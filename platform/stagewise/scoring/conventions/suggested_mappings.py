"""Which of a system's labels stand for which of the gold's, and a mapping that would say so."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from stagewise.scoring.alignment.labels import UNIVERSAL_FEATURES, main_label
from stagewise.scoring.alignment.units import Units
from stagewise.scoring.alignment.word_comparison import AlignedWords
from stagewise.scoring.conventions.mappings import shipped_mappings
from stagewise.scoring.conventions.relabelling import renamed_features, renamed_label
from stagewise.scoring.metrics.confusions import role_confusions, word_confusions

# Fewer words than this may well be plain errors.
LEAST_WORDS = 5
_SHOWN = 5
_TABLES = {"deprels": "deprel", "arguments": "role"}


class LabelPair(NamedTuple):
    """On `total` aligned words the gold has one label, and the system one that the gold lacks."""

    gold: str
    system: str
    total: int
    # Whether that is so for most of the words that the system gives the label.
    is_usual: bool


def label_pairs(
    units: Units, layer: str, gold: Mapping[str, int], system: Mapping[str, int]
) -> list[LabelPair]:
    """The pairs in a layer, commonest first. `gold` and `system` count each side's labels."""
    counts: Counter[tuple[str, str]] = Counter()
    if layer == "feats":
        counts = _feature_pairs(units)
    elif layer == "arguments":
        counts.update({(g, s): n for g, s, n in role_confusions(units.semantics) if g and s})
    else:
        confusions = word_confusions(AlignedWords(units, "main"), layer)
        counts.update({(g, s): n for g, s, n in confusions if g and s})
    uses: Counter[str] = Counter()
    for (_, label), total in counts.items():
        uses[label] += total
    # A word has several features, so one may be paired with several of the gold's or with none.
    whole = system if layer == "feats" else uses
    return [
        LabelPair(ours, theirs, total, 2 * total > whole[theirs])
        for (ours, theirs), total in counts.most_common()
        if theirs in system and theirs not in gold
    ]


def advice(layer: str, pairs: list[LabelPair]) -> str:
    """One line for a warning: the commonest pairs, and a mapping that would mend them."""
    if not pairs:
        return ""
    listed = ", ".join(f"{p.gold} → {p.system} ({p.total:,})" for p in pairs[:_SHOWN])
    text = f" Commonest mismatches, gold → system: {listed}."
    usual: dict[str, LabelPair] = {}
    for pair in (pair for pair in pairs if pair.is_usual):
        usual.setdefault(pair.system, pair)
    if not usual:
        return text
    table = _TABLES.get(layer, layer)
    for name, rules in shipped_mappings().items():
        mended = (p for p in usual.values() if _is_mended(table, rules.get(table, {}), p))
        if 2 * sum(p.total for p in mended) > sum(p.total for p in usual.values()):
            return f"{text} Try --mapping {name}"
    chosen = {pair.system: pair.gold for pair in list(usual.values())[:_SHOWN]}
    return f"{text} A file for --mapping could start: {written_rules(table, chosen)}"


def written_rules(table: str, rules: Mapping[str, str]) -> str:
    """The table as one line of TOML."""
    written = ", ".join(f"{_key(old)} = {_quoted(new)}" for old, new in rules.items())
    return f"{table} = {{ {written} }}"


def upos_advice(xpos: Mapping[str, int]) -> str:
    """Names the mapping that would derive UPOS from these XPOS tags."""
    for name, rules in shipped_mappings().items():
        known = sum(count for tag, count in xpos.items() if tag in rules.get("xpos_to_upos", ()))
        if known > 0.9 * sum(xpos.values()):
            return f"To derive it from its XPOS, pass --mapping {name}"
    return "To derive it from its XPOS, pass --mapping with a file that has [xpos_to_upos]"


def _is_mended(table: str, rules: Mapping[str, str], pair: LabelPair) -> bool:
    if table == "feats":
        return renamed_features(rules, pair.system) == pair.gold
    if table == "deprel":
        return main_label(renamed_label(rules, pair.system)) == pair.gold
    return rules.get(pair.system) == pair.gold


def _feature_pairs(units: Units) -> Counter[tuple[str, str]]:
    """Each scored feature that a word lacks, with each that it has in excess."""
    gold, system = units.alignment.words
    codes = units.codes("feats")
    features = [set(filter(None, (value or "").split("|"))) for value in codes.values]
    cells = Counter(zip(codes.gold[gold].tolist(), codes.system[system].tolist(), strict=True))
    counts: dict[tuple[str, str], int] = defaultdict(int)
    for (ours, theirs), total in cells.items():
        for missing in sorted(features[ours] - features[theirs]):
            if missing.partition("=")[0] in UNIVERSAL_FEATURES:
                for extra in sorted(features[theirs] - features[ours]):
                    counts[missing, extra] += total
    return Counter(counts)


def _key(label: str) -> str:
    return label if re.fullmatch(r"[A-Za-z0-9_-]+", label) else _quoted(label)


def _quoted(label: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", label) + '"'
