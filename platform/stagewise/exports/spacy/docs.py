"""Builds spaCy's `Doc` from a text and its annotated sentences."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stagewise.annotation.records.record import SENTENCES
from stagewise.annotation.records.row_readers import field_named
from stagewise.annotation.text.normalization import SURROGATE
from stagewise.formats.io.decoding import read_lines
from stagewise.registry.resolved import check_installed
from stagewise.support.errors import InputError

if TYPE_CHECKING:
    from spacy.tokens import Doc
    from spacy.vocab import Vocab

# A sentence or a word, as `to_dict` gives it.
Json = Mapping[str, Any]

# The key of `Doc.user_data` that has the words of each unsplit multiword token, by its offset.
_WORDS_KEY = "stagewise_words"


@dataclass(eq=False)
class _Token:
    start: int
    end: int
    # Several for a multiword token that cannot be split, and none for whitespace.
    words: Sequence[Json] = ()
    # The word whose annotation it carries.
    main: Json = field(default_factory=dict)
    # None for a root, and where there is no tree.
    head: _Token | None = None
    starts_sentence: bool = False


def spacy_docs(
    path: str | Path, *, text_field: str = "text", language: str = "xx"
) -> Iterator[tuple[Doc, dict[str, Any]]]:
    """Yields a spaCy `Doc` and the fields of each record that `annotate` wrote as JSON Lines.

    No model is loaded. The `Doc`s are those that `spacy_pipeline` gives for the same texts.
    """
    vocab = new_vocab(language)
    for number, line in enumerate(read_lines(path), 1):
        try:
            if not line.strip():
                continue
            record = json.loads(line)
            sentences = record.pop(SENTENCES)
            key = field_named(record, text_field) or text_field
            text = record[key] if sentences else record.get(key)
            doc = build_doc(vocab, text if isinstance(text, str) else "", sentences)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(
                f"{path}:{number}: not a record with the field {text_field!r} and its "
                f"{SENTENCES!r}, as `annotate --output-format jsonl` writes one ({error!r})"
            ) from None
        yield doc, record


def new_vocab(language: str) -> Vocab:
    """An empty vocabulary with the language's stop words, noun chunks and the like."""
    check_installed("a spaCy Doc", {"spacy": "spacy"})
    from spacy.tokens import Token
    from spacy.util import get_lang_class
    from spacy.vocab import create_vocab

    try:
        kind = get_lang_class(language)
    except ImportError:
        raise InputError(f"spaCy has no language {language!r}. 'xx' suits any") from None
    Token.set_extension("words", getter=_words_of, force=True)
    return create_vocab(kind.lang, kind.Defaults)


def _words_of(token: Any) -> list[Json] | None:
    found = token.doc.user_data.get(_WORDS_KEY, {}).get(str(token.idx))
    return found and list(found)


def build_doc(vocab: Vocab, text: str, sentences: Sequence[Json]) -> Doc:
    """A `Doc` whose text is exactly `text`, into which the sentences' offsets point."""
    from spacy.parts_of_speech import IDS
    from spacy.tokens import Doc, Span
    from spacy.util import filter_spans

    # spaCy cannot hold half of a surrogate pair, as a text cut inside an emoji has.
    text = SURROGATE.sub("\ufffd", text)
    by_sentence = [_sentence_tokens(text, sentence["words"]) for sentence in sentences]
    tokens = _with_whitespace(text, [token for own in by_sentence for token in own])
    index = {token: number for number, token in enumerate(tokens)}

    def layer(key: str, for_whitespace: str = "") -> list[str] | None:
        if not any(token.main.get(key) for token in tokens):
            return None
        return [(token.main[key] or "") if token.words else for_whitespace for token in tokens]

    upos, feats = layer("upos", "SPACE"), layer("feats")
    structure: dict[str, list[Any]] = {"sent_starts": [t.starts_sentence for t in tokens]}
    if any(token.main.get("head") is not None for token in tokens):
        structure = {
            "heads": [index[token.head or token] for token in tokens],
            "deps": [_relation(token) for token in tokens],
        }
    starts = [*(token.start for token in tokens[1:]), len(text)]
    doc = Doc(
        vocab,
        words=[text[token.start : token.end] for token in tokens],
        spaces=[token.end < start for token, start in zip(tokens, starts, strict=False)],
        # spaCy holds only the universal tags as `pos_`.
        pos=upos and [tag if tag in IDS else "X" for tag in upos],
        tags=layer("xpos", "_SP") or layer("upos", "_SP"),
        morphs=feats
        and ["|".join(f for f in own.split("|") if f.count("=") == 1) for own in feats],
        lemmas=layer("lemma", " "),
        **structure,
    )
    if joined := {str(token.start): token.words for token in tokens if len(token.words) > 1}:
        doc.user_data[_WORDS_KEY] = joined
    if any(sentence.get("entities") is not None for sentence in sentences):
        spans = []
        for sentence, own in zip(sentences, by_sentence, strict=True):
            of_word = [index[token] for token in own for _ in token.words]
            for entity in sentence["entities"] or ():
                first, last = of_word[entity["first"] - 1], of_word[entity["last"] - 1]
                spans.append(Span(doc, first, last + 1, entity["type"]))
        doc.set_ents(filter_spans(spans))  # two may share a multiword token
    return doc


def _relation(token: _Token) -> str:
    if token.head is None:
        return "ROOT"
    relation: str | None = token.main.get("deprel")
    return relation if relation and relation.lower() != "root" else "dep"


def _sentence_tokens(text: str, words: Sequence[Json]) -> list[_Token]:
    """The sentence's tokens, which form one tree."""
    depths, tokens = _depths(words), []
    for (start, end), group in groupby(words, lambda word: (word["start"], word["end"])):
        own = list(group)
        if "".join(word["form"] for word in own) == text[start:end]:
            for word in own:
                tokens.append(_Token(start, start := start + len(word["form"]), [word], word))
        else:
            # The word nearest the root has its head outside, so the tokens get no cycle.
            tokens.append(_Token(start, end, own, min(own, key=lambda word: depths[word["id"]])))
    token_of = {word["id"]: token for token in tokens for word in token.words}
    root = min(tokens, key=lambda token: depths[token.main["id"]])
    for token in tokens:
        # spaCy reads each root as a sentence, so whatever does not hang from the first goes there.
        is_attached = 1 < depths[token.main["id"]] <= len(words)
        if token is not root:
            token.head = token_of[token.main["head"]] if is_attached else root
    tokens[0].starts_sentence = True
    return tokens


def _depths(words: Sequence[Json]) -> dict[int, int]:
    """Each word's depth by its id: 1 for a root, and more than any if no root is above it."""
    children: dict[int | None, list[int]] = {}
    for word in words:
        children.setdefault(word["head"], []).append(word["id"])
    depths = {word["id"]: len(words) + 1 for word in words}
    reached = [(0, 0)]
    for head, depth in reached:
        depths[head] = depth
        reached += [(child, depth + 1) for child in children.get(head, ())]
    return depths


def _with_whitespace(text: str, words: Sequence[_Token]) -> list[_Token]:
    """Adds a token for whatever lies between the words but one space, as spaCy's tokenizer does."""
    tokens: list[_Token] = []
    for following in [*words, None]:
        before = tokens[-1] if tokens else None
        start = before.end + text.startswith(" ", before.end) if before else 0
        end = following.start if following else len(text)
        if start < end:
            tokens.append(_Token(start, end, head=before or following, starts_sentence=not before))
            if following and not before:
                following.starts_sentence = False
        if following:
            tokens.append(following)
    return tokens
