"""Which blanks in training data are missing annotation, and so never an answer to learn.

Every system's training data passes through here.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import compress, groupby
from typing import Any, NamedTuple

from stagewise.core.document import Document
from stagewise.core.sentence import Multiword, Sentence
from stagewise.core.stages import Stage

# A word may rightly have no features or XPOS. A sentence is taken to be unannotated for them if
# it has none at all, though this many of its words have a tag that nearly always comes with them.
_TELLING_WORDS = 3
_NEARLY_ALWAYS = 0.95
# Below this share of the sentences, such a layer is given up rather than the other sentences.
_WORTH_LEARNING = 0.2

_NAMES = {"upos": "UPOS", "xpos": "XPOS", "feats": "features", "deps": "an enhanced graph"}


class Learnable(NamedTuple):
    document: Document
    # What was left out, with counts.
    notes: list[str]


def layer_name(layer: str) -> str:
    return _NAMES.get(layer, layer)


def is_masked(sentence: Sentence) -> bool:
    """Some treebanks are released with `_` in place of each word."""
    return len(sentence) > 1 and all(form == "_" for form in sentence.forms)


def masked_share(document: Document) -> float:
    return sum(len(s) for s in document if is_masked(s)) / max(document.word_count, 1)


def with_blanks(document: Document, stages: Sequence[Stage]) -> Learnable:
    """The same sentences, with a layer None in those that are not annotated for it."""
    notes: list[str] = []
    for stage in stages:
        document = _BLANKERS.get(stage, lambda document, notes: document)(document, notes)
    return Learnable(document, notes)


def without_blanks(document: Document, stage: Stage) -> Learnable:
    """Only what is fully annotated for the stage, so that no adapter needs to check."""
    document, notes = with_blanks(document, [stage])
    if not notes:
        return Learnable(document, notes)
    layers = list(filter(document.has, stage.layers))
    if not layers:
        return Learnable(Document(), notes)
    kept = [s for s in document if all(getattr(s, layer) is not None for layer in layers)]
    if layers[0] in ("upos", "xpos", "lemmas"):
        # Words are tagged by their neighbours, so each annotated stretch is worth keeping.
        kept = [stretch for s in kept for stretch in _stretches(s, layers[0])]
    return Learnable(Document(kept), notes)


def _tags(document: Document, notes: list[str]) -> Document:
    """Every annotated word has the main tag: UPOS, or XPOS in data without UPOS."""
    main = next(filter(document.has, ("upos", "xpos")), None)
    if main is None:
        return document
    _note_words(document, main, notes)
    untagged = dict.fromkeys(Stage.POS.layers)
    document = document.map(lambda s: s if any(_values(s, main)) else s.replace(**untagged))
    for layer in ("xpos", "feats"):
        if layer != main and document.has(layer):
            document = _optional_layer(document, layer, main, notes)
    return document


def _optional_layer(document: Document, layer: str, main: str, notes: list[str]) -> Document:
    """For a layer in which a blank may be the answer. The main tag says where one is unlikely."""
    tagged = [s for s in document if getattr(s, main) is not None]
    filled = [s for s in tagged if any(_values(s, layer))]
    words = Counter(tag for s in filled for tag in _values(s, main))
    valued = Counter(tag for s in filled for tag in compress(_values(s, main), _values(s, layer)))
    telling = {tag for tag in words if valued[tag] >= _NEARLY_ALWAYS * words[tag]}

    def evidence(sentence: Sentence) -> int:
        is_empty = not any(_values(sentence, layer))
        return is_empty and sum(tag in telling for tag in _values(sentence, main))

    # Once some sentences show that the layer is unfinished, a single word is evidence enough.
    is_unfinished = any(evidence(s) >= _TELLING_WORDS for s in tagged)
    lacking = sum(evidence(s) > 0 for s in tagged) if is_unfinished else 0
    if len(tagged) - lacking < _WORTH_LEARNING * len(tagged):
        notes.append(f"only {len(filled):,} of {len(document):,} sentences have {_NAMES[layer]}")
        return document.map(lambda sentence: sentence.replace(**{layer: None}))
    if lacking:
        notes.append(f"{lacking:,} of {len(document):,} sentences lack {_NAMES[layer]}")

    def settled(sentence: Sentence) -> Sentence:
        is_missing = getattr(sentence, main) is None or (lacking and evidence(sentence))
        return _with_layer(sentence, layer, None if is_missing else _values(sentence, layer))

    return document.map(settled)


def _lemmas(document: Document, notes: list[str]) -> Document:
    _note_words(document, "lemmas", notes)
    return document.map(lambda s: s if any(_known(s, "lemmas")) else s.replace(lemmas=None))


def _trees(document: Document, notes: list[str]) -> Document:
    layers = [layer for layer in ("heads", "deprels") if document.has(layer)]

    def is_whole(sentence: Sentence) -> bool:
        return all(None not in _values(sentence, layer) for layer in layers)

    document = _blanked(document, is_whole, Stage.DEPENDENCY.layers, "a whole tree", notes)
    graphs = [all(_values(s, "deps")) for s in document if is_whole(s)]
    if document.has("deps") and not all(graphs):
        # Few systems learn the graph, so it must not cost the others their trees.
        notes.append(f"only {sum(graphs):,} of {len(document):,} sentences have {_NAMES['deps']}")
        return document.map(lambda sentence: sentence.replace(deps=None, empty_nodes=()))
    return document


def _senses(document: Document, notes: list[str]) -> Document:
    has_senses = any(sense for sentence in document for sense in sentence.senses or ())

    def is_whole(sentence: Sentence) -> bool:
        return sentence.senses is not None and not (has_senses and "" in sentence.senses)

    return _blanked(document, is_whole, ("senses", "arguments"), "predicates or senses", notes)


def _arguments(document: Document, notes: list[str]) -> Document:
    def is_whole(sentence: Sentence) -> bool:
        return sentence.senses is not None and (
            sentence.arguments is not None or not sentence.predicates
        )

    document = _blanked(document, is_whole, ("arguments",), "semantic roles", notes)
    return document.map(
        lambda s: _with_layer(s, "arguments", s.arguments or ()) if is_whole(s) else s
    )


_BLANKERS = {
    Stage.POS: _tags,
    Stage.LEMMA: _lemmas,
    Stage.DEPENDENCY: _trees,
    Stage.PREDICATE: _senses,
    Stage.SRL: _arguments,
}


def _blanked(
    document: Document,
    is_whole: Callable[[Sentence], bool],
    layers: Sequence[str],
    what: str,
    notes: list[str],
) -> Document:
    if not (lacking := sum(not is_whole(sentence) for sentence in document)):
        return document
    notes.append(f"{lacking:,} of {len(document):,} sentences lack {what}")
    return document.map(lambda s: s if is_whole(s) else s.replace(**dict.fromkeys(layers)))


def _note_words(document: Document, layer: str, notes: list[str]) -> None:
    counts = [sum(not known for known in _known(sentence, layer)) for sentence in document]
    if any(counts):
        notes.append(
            f"{sum(counts):,} of {document.word_count:,} words, in {sum(map(bool, counts)):,} "
            f"sentences, lack {layer_name(layer)}"
        )


def _known(sentence: Sentence, layer: str) -> list[bool]:
    values = _values(sentence, layer)
    if layer != "lemmas":
        return [value is not None for value in values]
    # CoNLL-U cannot tell the lemma of `_` from a missing one. A word that was split by mistake
    # has its lemma on the first part, and rightly none on the `goeswith` parts.
    has_any = any(values)
    words = zip(values, sentence.forms, _values(sentence, "deprels"), strict=True)
    return [
        lemma is not None or form == "_" or (has_any and deprel == "goeswith")
        for lemma, form, deprel in words
    ]


def _values(sentence: Sentence, layer: str) -> tuple[Any, ...]:
    return getattr(sentence, layer) or (None,) * len(sentence)


def _with_layer(sentence: Sentence, layer: str, values: object) -> Sentence:
    return sentence if getattr(sentence, layer) == values else sentence.replace(**{layer: values})


def _stretches(sentence: Sentence, layer: str) -> Iterator[Sentence]:
    """The runs of words that have a value in the layer, each as a sentence."""
    end = 0
    for is_known, run in groupby(_known(sentence, layer)):
        start, end = end, end + len(list(run))
        if not is_known:
            continue
        names = ("forms", "lemmas", "upos", "xpos", "feats", "space_after")
        cut: dict[str, Any] = {n: (v := getattr(sentence, n)) and v[start:end] for n in names}
        multiwords = tuple(
            Multiword(m.first - start, m.last - start, m.form)
            for m in sentence.multiwords
            if start < m.first and m.last <= end
        )
        yield Sentence(**cut, multiwords=multiwords)
