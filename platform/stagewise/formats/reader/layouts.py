"""Which column holds what in each format, and telling the formats apart by their content."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from stagewise.core.columns import Mask
from stagewise.formats.reader.conllu_plus import as_read, declared_columns
from stagewise.formats.reader.outline import Outline
from stagewise.support.errors import InputError

CONLLU_FIELDS = {
    "FORM": "forms",
    "LEMMA": "lemmas",
    "UPOS": "upos",
    "XPOS": "xpos",
    "FEATS": "feats",
    "HEAD": "heads",
    "DEPREL": "deprels",
    "DEPS": "deps",
    "MISC": "misc",
}
# Semantics inside ten columns: `SrlSense=go.01` on a predicate, `SrlRoles=2:A0,5:A1` on arguments.
SENSE_KEY, ROLES_KEY = "SrlSense=", "SrlRoles="
# Stands for a predicate without a sense where no FILLPRED column can mark it.
NO_SENSE = "?"
UNANNOTATED = "# propbank ="

_UNIVERSAL_TAGS = re.compile(
    "ADJ|ADP|ADV|AUX|C?CONJ|DET|INTJ|NOUN|NUM|PART|PRON|PROPN|PUNCT|SCONJ|SYM|VERB|X|_"
)
# The endings that only column files of entities have.
ENTITY_SUFFIX = r"\.(?:iob[12]?|iobes|bio|bioes|bilou|biluo|bmes|ner)"
# A tag, but for the bare letters, of which "I" is also a word.
_SURE_TAG = re.compile(r"O|[BIESLUM]-\S.*")
_ROW_WITH_ID = re.compile(r'\s*"?[0-9]+([-.][0-9]+)?"?[\s,;]')
_TREEBANK_WIDTH = 8


@dataclass(frozen=True)
class Layout:
    """Which column of a format holds what. Columns count from 0."""

    name: str
    # The columns that every word must have.
    width: int
    layers: Mapping[str, int]
    # The data's own predictions.
    automatic: Mapping[str, int] = field(default_factory=dict)
    # The column where `Y` marks a predicate.
    flag: int | None = None
    # The column of senses. After it comes one column of roles for each predicate.
    sense: int | None = None
    has_roles: bool = True
    # Labels in role columns that only mark the predicate.
    not_roles: frozenset[str] = frozenset({"V", "C-V"})
    semantics_in_misc: bool = False
    several_roots: bool = False
    # MSTParser and its kin write `-` for no value in the columns that they do not fill.
    has_dashes: bool = False
    # Columns that the reader put before the file's own, which messages must not count.
    added: int = 0
    # The declared columns that are not CoNLL-U's.
    others: Mapping[str, int] = field(default_factory=dict)
    # The columns of CoNLL-X and CoNLL-2009 for which CoNLL-U has no place.
    p_columns: Mapping[str, int] = field(default_factory=dict)


_TEN = {layer: column for column, layer in enumerate(CONLLU_FIELDS.values(), 1)}
_EIGHT = {layer: column for layer, column in _TEN.items() if column < 8}

CONLLU = Layout("CoNLL-U", 10, _TEN)
# Its last two columns hold a projective copy of the tree, which nothing scores.
CONLLX = Layout("CoNLL-X", 10, _EIGHT, several_roots=True, p_columns={"PHEAD": 8, "PDEPREL": 9})
UP_ENGLISH = Layout("Universal Propositions", 10, _TEN, sense=10)
UP_OTHERS = Layout("Universal Propositions", 10, _EIGHT, flag=8, sense=9)
CONLL2009 = Layout(
    "CoNLL-2009",
    14,
    {"forms": 1, "lemmas": 2, "xpos": 4, "feats": 6, "heads": 8, "deprels": 10},
    automatic={"lemmas": 3, "xpos": 5, "feats": 7, "heads": 9, "deprels": 11},
    flag=12,
    sense=13,
    not_roles=frozenset(),
    several_roots=True,
    p_columns={"PLEMMA": 3, "PPOS": 5, "PFEAT": 7, "PHEAD": 9, "PDEPREL": 11},
)


def is_column_file(start: bytes, name: str, *, needs_tags: bool = False) -> bool:
    """Whether a file that starts so has a few columns of words and entity tags, and no treebank.

    Unless it `needs_tags`, any narrow table without IDs counts, so that its error names the lack.
    """
    lines = start[:20_000].decode(errors="ignore").split("\n")
    lines = [line for line in lines if line.strip() and not line.startswith(("#", '"#'))][:200]
    if not lines or declared_columns(start):
        return False
    rows = [line.split("\t" if "\t" in line else None) for line in map(str.strip, lines)]
    width, count = Counter(map(len, rows)).most_common(1)[0]
    has_ids = 2 * sum(bool(_ROW_WITH_ID.match(line)) for line in lines) > len(lines)
    if has_ids and width >= _TREEBANK_WIDTH:
        return False
    tagged = sum(any(_SURE_TAG.fullmatch(cell.strip('" ')) for cell in row[1:]) for row in rows)
    is_table = 10 * count >= 9 * len(rows) and len(rows) > 2 and width < _TREEBANK_WIDTH
    return bool(
        re.search(ENTITY_SUFFIX + r"(\.gz|\.bz2|\.xz)?$", name.lower())
        or 2 * min(tagged, count) > len(rows)
        or (is_table and not needs_tags and not has_ids and ".conllu" not in name.lower())
    )


def recognise(outline: Outline, source: str) -> Layout:
    """The layout that most rows fit, so that a damaged row does not change the format."""
    names = declared_columns(outline.table.data)
    if names and names != ["ID", *CONLLU_FIELDS]:
        has_senses = "MISC" in names and _has_senses(outline)
        return replace(_declared_layout(names, source), semantics_in_misc=has_senses)
    table, words = outline.table, outline.words
    widths = table.widths[words]
    if not len(words):
        return CONLLU
    if _mostly(widths >= 13) and _is_conll2009(outline):
        if widths.max() > CONLL2009.width:
            return CONLL2009
        # The shared task's input files stop before the roles, or before the senses.
        return replace(CONLL2009, width=14 if _mostly(widths == 14) else 13, has_roles=False)
    ninth = table.cells(words, 8)
    if _mostly(ninth[ninth.filled].are("Y")):
        return UP_OTHERS
    if widths.max() > CONLLU.width:
        annotated = ~unannotated(outline)[outline.sentence_of_word]
        has_frame = (widths > 11) & table.cells(words, 10).filled
        whole_frame = has_frame & (np.roll(widths, 1) == widths)
        if _mostly(widths[annotated] > 10) or whole_frame.any() or not annotated.any():
            return UP_ENGLISH
    # TurboParser and others stop after DEPREL.
    if _mostly(widths == 8) and _mostly(_are_numbers(outline, 6)) and _has_only_words(outline):
        return replace(CONLLX, name="this CoNLL-X file", width=8)
    has_dashes = _mostly(ninth.are("-"))
    if _is_conllx(outline, source):
        return replace(CONLLX, has_dashes=has_dashes)
    return replace(CONLLU, semantics_in_misc=_has_senses(outline), has_dashes=has_dashes)


def unannotated(outline: Outline) -> Mask:
    """The sentences that Universal Propositions leaves without semantics."""
    mask = np.zeros(outline.count, bool)
    mask[outline.sentence_of_comment[outline.comments.start_with(UNANNOTATED)]] = True
    return mask


def _has_senses(outline: Outline) -> bool:
    return SENSE_KEY.encode() in outline.table.data


def _declared_layout(names: list[str], source: str) -> Layout:
    if "FORM" not in names:
        raise InputError(f"{source}:1: global.columns must include FORM")
    read = as_read(names)
    layers = {CONLLU_FIELDS[name]: i for i, name in enumerate(read) if name in CONLLU_FIELDS}
    others = {name: i for i, name in enumerate(read) if name not in ("ID", *CONLLU_FIELDS)}
    added = len(read) - len(names)
    return Layout("this file's global.columns", len(read), layers, added=added, others=others)


def _is_conll2009(outline: Outline) -> bool:
    table, words = outline.table, outline.words
    return bool(
        table.cells(words, 12).are("Y").any()
        or _mostly(_are_numbers(outline, 8) | _are_numbers(outline, 9))
        # Universal Propositions is this wide only in sentences with senses in this column.
        or not (table.cells(words, 10).filled.any() or _mostly(_are_numbers(outline, 6)))
    )


def _is_conllx(outline: Outline, source: str) -> bool:
    if not _has_only_words(outline):
        return False
    table, words = outline.table, outline.words
    if _has_values(outline, 8):
        return _mostly(_are_numbers(outline, 8))
    if len(outline.comments) or _has_values(outline, 9):
        return False
    # The columns fit both formats. All that hangs on the choice is whether roots may be several.
    if re.search(r"\.conll(-?x|06|07)?(\.(gz|bz2|xz))?$", source.lower()):
        return True
    return not all(map(_UNIVERSAL_TAGS.fullmatch, set(table.cells(words, 3).texts())))


def _has_only_words(outline: Outline) -> bool:
    return not len(outline.ranges) and not len(outline.empty_nodes)


def _has_values(outline: Outline, column: int) -> bool:
    cells = outline.table.cells(outline.words, column)
    return bool((cells.filled & ~cells.are("-")).any())


def _are_numbers(outline: Outline, column: int) -> Mask:
    texts = outline.table.cells(outline.words[:2000], column).texts()
    return np.fromiter(map(str.isdigit, texts), bool)


def _mostly(mask: Mask) -> bool:
    return bool(2 * np.count_nonzero(mask) > len(mask))
