"""For each stage: what is asked about a sentence, and how the answer is written and read."""

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Mapping, Sequence

from stagewise import MALFORMED, Argument, Sentence, Stage, entities_from_tags
from stagewise_adapters.llm.lines import (
    COLUMNS,
    NOTHING,
    Malformed,
    answer_lines,
    has_layer,
    read_line,
    read_number,
    table,
    word_rows,
)

# For each layer, those that the instructions list.
Labels = Mapping[str, Sequence[str]]

READS = {
    Stage.POS: (),
    Stage.LEMMA: (Stage.POS,),
    Stage.DEPENDENCY: (Stage.POS,),
    Stage.PREDICATE: (Stage.POS, Stage.LEMMA, Stage.DEPENDENCY),
    Stage.SRL: (Stage.POS, Stage.LEMMA, Stage.DEPENDENCY, Stage.PREDICATE),
    Stage.NER: (),
}

# Generous, so that only an answer that runs away is cut off.
_TOKENS = {"feats": 56, "xpos": 12, "entities": 12}
_OTHER_TOKENS = 8
_FRAME_TOKENS = 160

# For a predicate without a sense, since `_` is what the tables give every other word.
_NO_SENSE = "Y"
# PropBank's marks of the predicate itself, which are not read from a gold file either.
_NOT_ROLES = ("V", "C-V")
_ENTITY_TAG = re.compile(r"O|[BIESLU]-[^|\s][^|]*")


class Task(ABC):
    # How to answer, for the instructions.
    format: str

    def __init__(self, stage: Stage, layers: Sequence[str], labels: Labels) -> None:
        self.stage, self.layers, self._labels = stage, layers, labels

    @abstractmethod
    def answer(self, sentence: Sentence) -> str:
        """The right answer for a gold sentence, to show as an example."""

    @abstractmethod
    def read(self, sentence: Sentence, answer: str) -> Sentence:
        """Raises `Malformed` unless all of the answer can be read."""

    @abstractmethod
    def failed(self, sentence: Sentence) -> Sentence:
        """The sentence as it is scored after a malformed answer, with nothing that is right."""

    def unasked(self, sentence: Sentence) -> Sentence | None:
        """The result, if there is nothing to ask."""
        return None

    def question(self, sentence: Sentence) -> str:
        """The sentence as a table. It shows no other, so answers cached for a sample are reused."""
        tag = "upos" if has_layer(sentence, "upos") else "xpos"
        wanted = ("lemmas", tag, "heads", "deprels", "senses")
        given = {layer for stage in READS[self.stage] for layer in stage.layers}
        shown = [layer for layer in wanted if layer in given and has_layer(sentence, layer)]
        return table([["ID", "FORM", *map(COLUMNS.get, shown)], *word_rows(sentence, shown)])

    def token_allowance(self, sentence: Sentence) -> int:
        values = sum(_TOKENS.get(layer, _OTHER_TOKENS) for layer in self.layers)
        copies = 1 + (self.stage in (Stage.LEMMA, Stage.PREDICATE))
        spelt = len("".join(sentence.forms).encode())
        return len(sentence) * (_OTHER_TOKENS + values) + copies * spelt


class WordTask(Task):
    """Tags, lemmas and trees: a line for each word."""

    def __init__(self, stage: Stage, layers: Sequence[str], labels: Labels) -> None:
        super().__init__(stage, layers, labels)
        columns = ", ".join(COLUMNS[layer] for layer in self.layers)
        may_be_blank = {"xpos", "feats"} & {*self.layers}
        blanks = " Write _ where a column has no value." if may_be_blank else ""
        self.format = (
            "Answer with one line for each word, in order, and nothing else. "
            f"A line has these columns, separated by tabs: ID, FORM, {columns}.{blanks}"
        )

    def answer(self, sentence: Sentence) -> str:
        return table(word_rows(sentence, self.layers))

    def read(self, sentence: Sentence, answer: str) -> Sentence:
        columns = zip(self.layers, _word_columns(sentence, answer, len(self.layers)), strict=True)
        return sentence.replace(**{n: self._layer(n, cells, sentence) for n, cells in columns})

    def failed(self, sentence: Sentence) -> Sentence:
        size = len(sentence)
        return sentence.replace(
            **{layer: [size + 1 if layer == "heads" else MALFORMED] * size for layer in self.layers}
        )

    def _layer(self, layer: str, cells: Sequence[str], sentence: Sentence) -> Sequence[object]:
        if layer == "heads":
            return [read_number(cell, 0, len(sentence)) for cell in cells]
        # A word may lack features, an XPOS or, as a part of a broken word, a lemma.
        is_blank = layer in ("upos", "deprels") and "_" in cells
        is_main = layer == self.layers[0] != "feats"
        if is_blank or (is_main and set(cells) == {"_"} != set(sentence.forms)):
            raise Malformed("blanks")
        # UFeats passes over anything else, which would so be right for a word without features.
        is_named = layer == "feats" and _are_named(self._labels.get(layer, ()))
        if is_named and not all(_are_named(cell.split("|")) for cell in cells if cell != "_"):
            raise Malformed("features that are not Name=Value")
        return [None if cell == "_" else cell for cell in cells]


def _word_columns(sentence: Sentence, answer: str, count: int) -> list[Sequence[str]]:
    """The `count` columns of values in an answer that has a line for each word."""
    lines = answer_lines(answer, sentence, count, count=len(sentence))
    if len(lines) != len(sentence):
        raise Malformed("too few or too many lines")
    rows = [read_line(line, sentence, count) for line in lines]
    if [word for (word,), _ in rows] != list(range(1, len(sentence) + 1)):
        raise Malformed("lines out of order")
    return list(zip(*(values for _, values in rows), strict=True))


def _are_named(features: Sequence[str]) -> bool:
    return all("=" in feature[1:-1] for feature in features)


class PredicateTask(Task):
    format = (
        "Answer with one line for each predicate, and nothing else. A line has these columns, "
        f"separated by tabs: ID, FORM, SENSE. If there is no predicate, answer {NOTHING}."
    )

    def answer(self, sentence: Sentence) -> str:
        rows = word_rows(sentence, ["senses"])
        return table((*word, sense or _NO_SENSE) for *word, sense in rows if sense is not None)

    def read(self, sentence: Sentence, answer: str) -> Sentence:
        senses: list[str | None] = [None] * len(sentence)
        for line in answer_lines(answer, sentence, 1):
            (word,), (sense,) = read_line(line, sentence, 1)
            if sense in ("_", NOTHING):  # a model may list the other words too
                continue
            if senses[word - 1] is not None:
                raise Malformed("a predicate twice")
            senses[word - 1] = "" if sense == _NO_SENSE else sense
        return sentence.replace(senses=senses)

    def failed(self, sentence: Sentence) -> Sentence:
        """Gives a malformed predicate, since none at all would be right where the gold has none."""
        return sentence.replace(senses=[MALFORMED] + [None] * (len(sentence) - 1))


class RoleTask(Task):
    format = (
        "Answer with one line for each argument of each predicate, and nothing else. A line "
        "has these columns, separated by tabs: the predicate's ID, the argument's ID, the "
        f"argument's FORM, ROLE. If there is no argument, answer {NOTHING}."
    )

    def answer(self, sentence: Sentence) -> str:
        arguments = sorted(sentence.arguments or ())
        return table((p, word, sentence.forms[word - 1], role) for p, word, role in arguments)

    def unasked(self, sentence: Sentence) -> Sentence | None:
        if not sentence.predicates:
            return sentence if sentence.senses is None else sentence.replace(arguments=())
        return self.failed(sentence) if MALFORMED in (sentence.senses or ()) else None

    def question(self, sentence: Sentence) -> str:
        listed = ", ".join(map(str, sentence.predicates))
        return f"{super().question(sentence)}\nPredicates: {listed}"

    def read(self, sentence: Sentence, answer: str) -> Sentence:
        roles: dict[tuple[int, int], dict[str, None]] = defaultdict(dict)
        for line in answer_lines(answer, sentence, 1, numbers=2):
            (predicate, word), (role,) = read_line(line, sentence, 1, numbers=2)
            if predicate not in sentence.predicates:
                raise Malformed("another predicate")
            if "_" in (listed := role.split("|")) or not all(listed):
                raise Malformed("blanks")
            for one in listed:
                if one not in _NOT_ROLES or one in self._labels.get("arguments", ()):
                    roles[predicate, word][one] = None
        return sentence.replace(
            arguments=[Argument(*cell, "|".join(roles[cell])) for cell in sorted(roles)]
        )

    def failed(self, sentence: Sentence) -> Sentence:
        return sentence.replace(arguments=[(p, p, MALFORMED) for p in sentence.predicates])

    def token_allowance(self, sentence: Sentence) -> int:
        return _FRAME_TOKENS * len(sentence.predicates)


class EntityTask(Task):
    format = (
        "Answer with one line for each word, in order, and nothing else. A line has these "
        "columns, separated by tabs: ID, FORM, TAG. TAG is B-TYPE for the first word of an "
        "entity, I-TYPE for its other words, and O for a word outside any entity."
    )

    def answer(self, sentence: Sentence) -> str:
        tags = ["O"] * len(sentence)
        for start, end, kind in sentence.entities or ():
            tags[start:end] = [f"B-{kind}"] + [f"I-{kind}"] * (end - start - 1)
        return table((*word, tag) for word, tag in zip(word_rows(sentence, ()), tags, strict=True))

    def read(self, sentence: Sentence, answer: str) -> Sentence:
        (tags,) = _word_columns(sentence, answer, 1)
        if not all(map(_ENTITY_TAG.fullmatch, tags)):
            raise Malformed("tags that are not O, B-TYPE or I-TYPE")
        return sentence.replace(entities=entities_from_tags(tags))

    def failed(self, sentence: Sentence) -> Sentence:
        """Gives a malformed entity, since none at all would be right where the gold has none."""
        return sentence.replace(entities=[(0, 1, MALFORMED)])


def task_for(stage: Stage, layers: Sequence[str], labels: Labels | None = None) -> Task:
    kinds: dict[Stage, type[Task]] = {
        Stage.PREDICATE: PredicateTask,
        Stage.SRL: RoleTask,
        Stage.NER: EntityTask,
    }
    return kinds.get(stage, WordTask)(stage, layers, labels or {})
