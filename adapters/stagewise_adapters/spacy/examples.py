"""Gold sentences as spaCy's training examples, and what they teach its tokenizer."""

import runpy
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any

from stagewise import Document, Sentence
from stagewise_adapters.neural.multiwords import Expansions, expand, learn_expansions
from stagewise_adapters.sentences import from_tokens
from stagewise_adapters.spacy.conversion import supply_tags, words_doc

# Running text has about half of its words on its language's list of stop words.
_LEAST_STOP_WORDS = 0.1


def examples(nlp: Any, document: Document, sentences_each: int) -> Iterator[Any]:
    """Yields examples over the gold's own words. Several sentences teach the parser to split."""
    from spacy.tokens import Doc
    from spacy.training import Example

    # Without a tree each word would count as a sentence, so such sentences go apart.
    for _, alike in groupby(document, lambda sentence: sentence.heads is None):
        docs = [_reference(nlp, sentence) for sentence in alike]
        for start in range(0, len(docs), sentences_each):
            gold = Doc.from_docs(docs[start : start + sentences_each], ensure_whitespace=False)
            spaces = [bool(token.whitespace_) for token in gold]
            yield Example(Doc(nlp.vocab, [token.text for token in gold], spaces), gold)


def _reference(nlp: Any, sentence: Sentence) -> Any:
    """A `Doc` with the sentence's gold. spaCy learns nothing from a layer that is left unset."""
    from spacy.tokens import Span

    doc = supply_tags(words_doc(nlp, sentence), sentence)
    deprels = sentence.deprels or [None] * len(doc)
    for token, head, deprel in zip(doc, sentence.heads or (), deprels, strict=False):
        if head is not None:
            token.head = doc[head - 1] if head else token
            token.dep_ = (deprel or "dep") if head else "ROOT"
    if sentence.entities is not None:
        doc.set_ents([Span(doc, *entity) for entity in sentence.entities])
    return doc


def likely_language(document: Document) -> str:
    """The code of spaCy's language whose stop words cover most of the text, or else `xx`."""
    import spacy.lang

    counts = Counter(form.lower() for sentence in document for form in sentence.forms)
    covered = {"xx": _LEAST_STOP_WORDS * counts.total()}
    # Importing each language would compile its tokenizer's patterns, which takes long.
    for file in sorted(Path(spacy.lang.__path__[0]).glob("*/stop_words.py")):
        with suppress(ImportError):
            stop_words = runpy.run_path(str(file))["STOP_WORDS"]
            covered[file.parent.name] = sum(counts[word] for word in stop_words)
    return max(covered, key=covered.__getitem__)


def usual_multiwords(nlp: Any, document: Document) -> Expansions:
    """The tokens that the gold expands more often than not, and that spaCy leaves whole."""
    counts = Counter(token.form.lower() for s in document for token in s.tokens())
    return {
        token: (words, count)
        for token, (words, count) in learn_expansions(document).items()
        if 0 < counts[token] < 2 * count and len(nlp.make_doc(token)) == 1
    }


def with_multiwords(sentence: Sentence, expansions: Expansions) -> Sentence:
    """A tokenized sentence with each of these tokens expanded into its words."""
    tokens = sentence.tokens()
    return from_tokens((one.form, expand(one.form, expansions), one.space_after) for one in tokens)
