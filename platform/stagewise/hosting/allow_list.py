"""What a system may see, and what is taken back from it.

Inputs are built from an allow-list, so a layer that is added later is withheld by default.
"""

import operator
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from stagewise.core.document import Document
from stagewise.core.errors import AdapterError, InputError
from stagewise.core.sentence import Argument, Multiword, Sentence
from stagewise.core.stages import Stage

NO_RAW_TEXT = (
    "the data has no raw text (no `# text`, no SpaceAfter), "
    "and joining its words with spaces could hand over the answer"
)


def has_stage(document: Document, stage: Stage) -> bool:
    """Whether the document holds what it takes to train or evaluate the stage."""
    if stage is Stage.TOKENIZATION:
        return any(sentence.space_after is not None for sentence in document)
    return any(map(document.has, stage.layers))


def keep_stages(document: Document, stages: Collection[Stage]) -> Document:
    """The words and the layers of `stages`, but never the enhanced graph."""
    layers = _input_layers(stages)
    return document.map(lambda sentence: _keep(sentence, layers))


def stage_input(
    document: Document, stage: Stage, reads: Collection[Stage] | None = None
) -> Document:
    if stage is not Stage.TOKENIZATION:
        return keep_stages(document, _readable(stage, reads))
    if document.text is not None:
        return Document(text=document.text)
    return Document(text=training_document(document, stage).text)


def training_document(
    document: Document, stage: Stage, reads: Collection[Stage] | None = None
) -> Document:
    """The stage's input together with its own gold layers."""
    if stage is not Stage.TOKENIZATION:
        layers = [*_input_layers(_readable(stage, reads)), *stage.layers]
        if stage is Stage.DEPENDENCY:
            layers.append("empty_nodes")  # the enhanced graph refers to them
        return document.map(lambda sentence: _keep(sentence, layers))
    if not has_stage(document, stage):
        raise InputError(f"cannot tokenize: {NO_RAW_TEXT}")
    sentences = _hide_sentence_breaks(keep_stages(document, ()))
    text = "".join(s.text + " " * (not s.space_after or s.space_after[-1]) for s in sentences)
    return Document(sentences, text=text.rstrip(" "))


def copy_stage(target: Document, source: Iterable[Sentence], stage: Stage) -> Document:
    """`target` with the stage's input layers taken from `source`, which has the same words."""
    layers = _input_layers([stage])
    return Document(
        sentence.replace(**{layer: getattr(other, layer) for layer in layers})
        for sentence, other in zip(target, source, strict=True)
    )


def take_output(
    given: Document, output: object, stage: Stage, system_name: str, *, check_text: bool = True
) -> Document:
    """`given` with the stage's layers from `output`. Whatever else the system wrote is dropped."""
    who = f"{system_name} ({stage})"
    if not isinstance(output, Document) or not all(isinstance(s, Sentence) for s in output):
        raise AdapterError(f"{who} must return a Document of Sentences, not {output!r:.60}")
    if stage is not Stage.TOKENIZATION:
        _check_words(given, output, who)
    taken = []
    for index, sentence in enumerate(output):
        try:
            if stage is Stage.TOKENIZATION:
                taken.append(_checked_tokens(sentence))
            else:
                layers = {name: _checked_layer(sentence, name) for name in stage.layers}
                taken.append(given[index].replace(**layers))
                _check_arguments(taken[-1])
        except (TypeError, ValueError) as error:
            raise AdapterError(f"{who}, {name_sentence(output, index)}: {error}") from None
    if stage is Stage.SRL and not given.has("senses"):
        # With no predicate to label, finding nothing is an answer, and it scores 0.
        taken = [s if s.senses is None else s.replace(arguments=()) for s in taken]
    if stage is Stage.TOKENIZATION and check_text:
        _check_text(stage_input(given, stage).text or "", taken, who)
    return Document(taken, source=f"the output of {system_name}")


def checked_gold(document: object, source: str) -> Document:
    """A user's `Dataset` is held to the rules of a system's output; readers check their own."""
    if not isinstance(document, Document) or not all(isinstance(s, Sentence) for s in document):
        raise InputError(f"{source} must be a Document of Sentences, not {document!r:.60}")
    if not len(document):
        raise InputError(f"{source} has no sentences")
    layers = [layer for stage in list(Stage)[1:] for layer in stage.layers]
    sentences = []
    for index, sentence in enumerate(document):
        try:
            _checked_tokens(sentence)
            sentences.append(sentence.replace(**{n: _checked_layer(sentence, n) for n in layers}))
            _check_arguments(sentences[-1])
        except (TypeError, ValueError) as error:
            raise InputError(f"{source}, {name_sentence(document, index)}: {error}") from None
    return Document(sentences, source=source)


def with_own_arguments(view: Document, gold: Document) -> Document:
    """Fits gold arguments to predicted predicates: a missed predicate takes its arguments along."""

    def fitted(sentence: Sentence, answer: Sentence) -> Sentence:
        if answer.senses is None:  # unannotated, which is not the same as having no arguments
            return sentence.replace(senses=None)
        found = sentence.predicates
        return sentence.replace(arguments=[a for a in answer.arguments or () if a[0] in found])

    return Document(map(fitted, view, gold))


def name_sentence(document: Document, index: int) -> str:
    return f"sentence {index + 1} {document[index].excerpt()}"


def _readable(stage: Stage, reads: Collection[Stage] | None) -> list[Stage]:
    return [upstream for upstream in stage.upstream if reads is None or upstream in reads]


def _input_layers(stages: Collection[Stage]) -> list[str]:
    return [
        layer
        for stage in stages
        if stage is not Stage.TOKENIZATION
        for layer in stage.layers
        if layer != "deps"
    ]


def _keep(sentence: Sentence, layers: Iterable[str]) -> Sentence:
    return Sentence(
        sentence.forms,
        multiwords=tuple(Multiword(m.first, m.last, m.form) for m in sentence.multiwords),
        space_after=sentence.space_after,
        **{layer: getattr(sentence, layer) for layer in layers},
    )


def _hide_sentence_breaks(document: Document) -> list[Sentence]:
    """In a script without spaces, a space after each sentence would mark every break."""
    sentences = list(document)
    inner = [token.space_after for s in sentences for token in list(s.tokens())[:-1]]
    if not inner or sum(inner) > 0.25 * len(inner):
        return sentences
    for index, sentence in enumerate(sentences):
        following = sentences[index + 1].text[:1] if index + 1 < len(sentences) else ""
        junction = sentence.text[-1:] + following
        if sentence.space_after and not (junction.isascii() and junction.isalnum()):
            sentences[index] = sentence.replace(space_after=(*sentence.space_after[:-1], False))
    return sentences


def _shared_length(first: Sequence[str], second: Sequence[str]) -> int:
    differing = (i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differing, min(len(first), len(second)))


def _check_words(given: Document, output: Document, who: str) -> None:
    for index, (before, after) in enumerate(zip(given, output, strict=False)):
        if before.forms == after.forms:
            continue
        if len(given) != len(output):
            break
        same = _shared_length(before.forms, after.forms)
        raise AdapterError(
            f"{who} changed the words of {name_sentence(given, index)}: at word {same + 1} it was "
            f"given {list(before.forms[same : same + 3])} "
            f"and returned {list(after.forms[same : same + 3])}"
        )
    else:
        index = min(len(given), len(output))
    if len(given) != len(output):
        longer = given if index < len(given) else output
        raise AdapterError(
            f"{who} was given {len(given)} sentences and returned {len(output)}; "
            f"they first differ at {name_sentence(longer, index)}"
        )


def _checked_string(value: object, layer: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{layer} must be strings, not {value!r}")
    if "\t" in value or "\n" in value or "\r" in value:
        raise ValueError(f"{value!r} in {layer} holds a tab or a line break")
    return str(value)


def _checked_layer(sentence: Sentence, layer: str) -> tuple[Any, ...] | None:
    values = getattr(sentence, layer)
    if values is None:
        return None
    if layer == "arguments":
        return tuple(
            Argument(operator.index(predicate), operator.index(word), _checked_string(role, layer))
            for predicate, word, role in values
        )
    if layer == "heads":
        return tuple(_checked_head(head, len(sentence)) for head in values)
    blanks = (None, "_") if layer == "senses" else (None, "_", "")
    return tuple(None if value in blanks else _checked_string(value, layer) for value in values)


def _checked_head(head: Any, length: int) -> int | None:
    if head is None:
        return None
    if not hasattr(head, "__index__"):
        raise TypeError(f"heads must be whole numbers, not {head!r}")
    # Every head out of range is equally wrong, and the scorer warns of it.
    return operator.index(head) if 0 <= head <= length else length + 1


def _check_arguments(sentence: Sentence) -> None:
    predicates = set(sentence.predicates) if sentence.arguments else ()
    for argument in sentence.arguments or ():
        if argument.predicate not in predicates:
            raise ValueError(f"{argument} belongs to a word that is not a predicate")
        if not 1 <= argument.word <= len(sentence):
            raise ValueError(f"{argument} is outside the sentence; words count from 1")


def _checked_tokens(sentence: Sentence) -> Sentence:
    for form in (*sentence.forms, *(multiword.form for multiword in sentence.multiwords)):
        if not _checked_string(form, "forms"):
            raise ValueError("a word is empty")
    if not sentence.forms:
        raise ValueError("it has no words")
    end = 0
    for multiword in sentence.multiwords:
        if not end < multiword.first <= multiword.last <= len(sentence):
            raise ValueError(f"{multiword} overlaps another or lies outside the sentence")
        end = multiword.last
    return _keep(sentence, ())


def visible_text(text: str) -> str:
    """The text without spaces, invisible characters or differences of normalisation."""
    hidden = {c for c in set(text) if c.isspace() or unicodedata.category(c) in ("Cf", "Cc")}
    return unicodedata.normalize("NFC", text.translate(dict.fromkeys(map(ord, hidden))))


def _check_text(text: str, sentences: list[Sentence], who: str) -> None:
    given = visible_text(text)
    returned = visible_text("".join(sentence.text for sentence in sentences))
    if given == returned:
        return
    same = _shared_length(given, returned)
    place, offset = "after its last sentence", 0
    for index, sentence in enumerate(sentences):
        offset += len(visible_text(sentence.text))
        if offset > same:
            place = f"in its sentence {index + 1} {sentence.excerpt()}"
            break
    around = slice(max(same - 15, 0), same + 15)
    raise AdapterError(
        f"{who} changed the text {place}\n"
        f"  given     … {given[around]} …\n"
        f"  returned  … {returned[around]} …\n"
        "A tokenizer must keep every character but spaces. "
        "To score it anyway, pass --allow-text-mismatch."
    )
