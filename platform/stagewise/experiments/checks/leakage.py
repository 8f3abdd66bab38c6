"""Which gold sentences a chain has learnt from. Overlap with training data is found here alone."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from stagewise.core.document import Document
from stagewise.core.sentence import Sentence
from stagewise.datasets.gold import CV, GoldData
from stagewise.experiments.plans.chain import Chain
from stagewise.experiments.session import Session
from stagewise.formats.reading import read_document
from stagewise.formats.serialization import content_hash
from stagewise.models.labelled_marks import stored_among
from stagewise.models.manifest import sentence_mark, split_marks
from stagewise.models.parts import Part
from stagewise.models.teachers import shards_in

# About eight English words, or thirteen Chinese characters.
_UNIQUE_BYTES = 40


class Seen(NamedTuple):
    """The overlap of the gold with training data."""

    # The gold sentences that it has, or may have, learnt from.
    indices: tuple[int, ...]
    # The share of the gold's words that it is known to have learnt from. None if that is unknown.
    share: float | None


def seen_sentences(
    session: Session, chain: Chain, split: str, gold: Document | None = None
) -> Seen:
    """The sentences of the split, or of its part `gold`, that the chain learns from."""
    gold = session.data.read(split) if gold is None else gold
    known = tuple(
        sorted({i for p in chain.walk() for i in _learnt(session, chain, p, split, gold)})
    )
    share = word_share(gold, known)
    if any(part.is_of_unknown_origin for part in chain.walk()):
        return Seen(tuple(sorted({*known, *presumably_seen(session, split, gold)})), share or None)
    return Seen(known, share)


def seen_in_folds(session: Session, chains: Sequence[Chain]) -> Seen:
    """The sentences that their own fold's chain learns from. `chains` has one for each fold."""
    folds, indices, words = session.trainings.folds(len(chains)), [], []
    for number, (chain, gold) in enumerate(zip(chains, folds.held_out, strict=True)):
        places = [index for index, fold in enumerate(folds.numbers) if fold == number]
        seen = seen_sentences(session, chain, CV, gold)
        indices += [places[index] for index in seen.indices]
        if seen.share is not None:
            words.append(seen.share * gold.word_count)
    return Seen(tuple(sorted(indices)), sum(words) / folds.gold.word_count if words else None)


def presumably_seen(session: Session, split: str, gold: Document) -> tuple[int, ...]:
    """The sentences that the training split has too, unless that would leave none.

    A system of unknown origin has most often learnt from that split. So these sentences do not
    decide, though they are no reason against ranking it.
    """
    if split in ("train", CV):
        return ()
    found = tuple(sorted(_shared(session, gold, session.data.whole, ["train"])))
    return found if len(found) < len(gold) else ()


def has_train_split(data: GoldData, hashes: Collection[str]) -> bool:
    """Whether the data's training split has one of these hashes, as models record them."""
    return bool(hashes) and "train" in data.splits and data.hash("train") in hashes


def overlap(data: GoldData, split: str, other: str) -> float:
    """The share of a split's words that are in sentences which the other split has too."""
    return word_share(data.read(split), shared_sentences(data, split, other))


def shared_sentences(data: GoldData, split: str, other: str) -> tuple[int, ...]:
    """The indices of a split's sentences which the other split has too."""
    if other not in data.splits:
        return ()
    return tuple(sorted(_occurring(data.read(split), data.read(other))))


def word_share(gold: Document, indices: Collection[int]) -> float:
    return sum(len(gold[index]) for index in indices) / gold.word_count


def named_corpora(data: GoldData, part: Part, split: str) -> Iterator[tuple[str, bool]]:
    """The corpora of a published model that are this data (True), or that may include it."""
    file = Path(data.read(split).source or "")
    names = [_normalized_name(name) for name in (data.name, file.name, file.parent.name)]
    for corpus, code in part.published_corpora.items():
        if code and "_" not in code:  # it joins the treebanks of a language
            if any(name.startswith(_normalized_name(code)) for name in names):
                yield corpus, False
        elif any(
            _normalized_name(own) in name for own in (corpus, code or corpus) for name in names
        ):
            yield corpus, True


def _learnt(session: Session, chain: Chain, part: Part, split: str, gold: Document) -> set[int]:
    """The gold sentences that the part itself learns from, by any route."""
    here = _learnt_here(session, session.trainings.data(chain.training), part, split, gold)
    elsewhere = _learnt_elsewhere(session, part, split, gold)
    return here | elsewhere | _learnt_as_student(session, part, split, gold)


def _learnt_splits(evaluated: str) -> list[str]:
    """Training may choose its best pass on dev, so dev counts as learnt unless it is evaluated."""
    return ["train"] if evaluated == "dev" else ["train", "dev"]


def _learnt_here(
    session: Session, training: GoldData, part: Part, split: str, gold: Document
) -> set[int]:
    """The gold sentences that Stagewise has trained the part on, or will."""
    model = part.model
    if model is not None and model.is_own:
        found = _marked(gold, model.seen if split == "dev" else model.seen | model.tuned_on)
        # Where its training data is at hand, the text itself tells more than the marks.
        if model.trained_on and has_train_split(training, [model.trained_on.hash]):
            found |= _shared(session, gold, training, ["train"])
        return found
    if part.learners and not part.members:
        return _shared(session, gold, training, _learnt_splits(split))
    return set()


def _learnt_elsewhere(session: Session, part: Part, split: str, gold: Document) -> set[int]:
    """The gold sentences that a published model has seen, whether or not it is fine-tuned."""
    data, splits = session.data.whole, _learnt_splits(split)
    if not any(is_this for _, is_this in named_corpora(data, part, split)):
        return set()
    if split == "train" or (split == CV and "train" not in data.splits):
        return set(range(len(gold)))
    # One file may serve as every split, and then shows nothing of the treebank's others.
    return set() if data.is_one_file and split != CV else _shared(session, gold, data, splits)


def _learnt_as_student(session: Session, part: Part, split: str, gold: Document) -> set[int]:
    """The gold sentences that the part's teacher has seen, or its model-labelled text has."""
    if (teacher := part.teacher) is None:
        return set()
    marks = teacher.sentences + ("" if split == "dev" else teacher.dev_sentences)
    found, data = _marked(gold, split_marks(marks)), session.data.whole
    if has_train_split(data, teacher.training_hashes):
        found |= _shared(session, gold, data, ["train"])
    folder = part.model.path if part.model else part.model_labelled
    assert folder is not None
    search = partial(_in_labelled_text, gold, folder, has_text=part.model is None)
    return found | session.once(("model-labelled", content_hash(gold), folder), search)


def _in_labelled_text(gold: Document, folder: Path, *, has_text: bool) -> set[int]:
    """The gold sentences in a folder of model-labelled text, or in a student's marks of one."""
    found = _marked(gold, stored_among(folder, set(map(sentence_mark, gold))))
    for shard in shards_in(folder) if has_text else ():
        found |= _occurring(gold, read_document(shard, gold=False))
    return found


def _shared(session: Session, gold: Document, data: GoldData, splits: Sequence[str]) -> set[int]:
    """The gold sentences that occur in those of these splits which the data has."""
    found: set[int] = set()
    for split in set(splits).intersection(data.splits):
        key = ("overlap", content_hash(gold), data.hash(split))
        found |= session.once(key, partial(_occurring, gold, data.read(split)))
    return found


def _occurring(gold: Document, other: Document) -> set[int]:
    """The gold sentences that `other` has too.

    Where a model annotated raw text, its sentences may be cut elsewhere. So a sentence that is
    too long to recur by chance is looked for in the running text.
    """
    by_opening = defaultdict(list)
    for index, sentence in enumerate(gold):
        if len(text := b"".join(_tokens(sentence))) >= _UNIQUE_BYTES:
            by_opening[text[:_UNIQUE_BYTES]].append((index, text))
    tokens = [token for sentence in other for token in _tokens(sentence)]
    running, found = b"".join(tokens), _marked(gold, set(map(sentence_mark, other)))
    for start in accumulate(map(len, tokens), initial=0):
        for index, text in by_opening.get(running[start : start + _UNIQUE_BYTES], ()):
            if running.startswith(text, start):
                found.add(index)
    return found


def _tokens(sentence: Sentence) -> list[bytes]:
    forms = [token.form for token in sentence.tokens()] if sentence.multiwords else sentence.forms
    return [form.replace(" ", "").encode(errors="surrogatepass") for form in forms]


def _marked(gold: Document, marks: Collection[str]) -> set[int]:
    return {index for index, sentence in enumerate(gold) if sentence_mark(sentence) in marks}


def _normalized_name(name: str) -> str:
    """The words between spaces: "UD French Sequoia v2.8" is spelt as "UD_French-Sequoia" is."""
    words = re.findall(r"[^\W_]+", re.sub(r"\b[vr]?\d+(\.\d+)*$", "", name.lower()))
    return f" {' '.join(words)} " if words else name
