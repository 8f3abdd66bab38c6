"""What in the data would make a score misleading. Overlap between splits is checked here alone."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from stagewise.core.document import Document
from stagewise.core.errors import InputError, warn
from stagewise.core.stages import Stage
from stagewise.datasets.gold import CV, GoldData
from stagewise.experiments.chain import Chain
from stagewise.experiments.schemes import mismatches
from stagewise.experiments.session import Session
from stagewise.hosting import unfinished
from stagewise.hosting.models import sentence_mark
from stagewise.hosting.parts import Part
from stagewise.hosting.training_sets import check_unmasked

# Real splits share a few stock sentences, such as "Thanks!". This is the most that passes unsaid.
ORDINARY_OVERLAP = 0.05

# The share of sentence ends that folds may give away to a tokenizer unsaid.
_ORDINARY_BREAKS = 0.1

_ON_TRAIN = "scores on the training split say little about new text"


def check_evaluation(session: Session, chain: Chain, split: str) -> None:
    gold = session.data.read(split)
    if chain.parts:
        _check_masked_text(gold, split)
        _check_held_out(session, chain, split)
        _check_published(session.data.whole, chain, split)
        _check_schemes(session, chain, split)
    if Stage.TOKENIZATION in chain.parts:
        _check_raw_text(gold)


def check_folds(session: Session, chains: Sequence[Chain]) -> None:
    """`chains` has one for each fold."""
    folds, first = session.trainings.folds(len(chains)), chains[0]
    if first.parts:
        _check_masked_text(folds.gold, CV)
        _check_published(session.data, first, CV)
    if (share := fold_overlap(session, chains)) > ORDINARY_OVERLAP:
        warn(
            f"{share:.0%} of the words are in sentences that their fold's training data has too, "
            "so the scores are too high"
        )
    if first.learns:
        _check_dev(session.trainings.data(first.training), folds.gold, CV)
        _check_schemes(session, first, CV)
    if Stage.TOKENIZATION in first.parts:
        _check_raw_text(folds.gold)
        breaks = sum(map(len, folds.passages)) - 1
        if breaks > _ORDINARY_BREAKS * len(folds.gold):
            warn(
                f"the folds cut the text at {breaks:,} of its {len(folds.gold):,} sentence ends, "
                "which the tokenizer then need not find, so Sentences may be too high"
            )


def fold_overlap(session: Session, chains: Sequence[Chain]) -> float:
    """The share of words in sentences that their fold's chain has learnt, or is to learn."""
    folds = session.trainings.folds(len(chains))
    pairs = zip(chains, folds.held_out, strict=True)
    seen = sum(_seen_share(session, chain, gold) * gold.word_count for chain, gold in pairs)
    return seen / folds.gold.word_count


def check_import(data: GoldData, split: str) -> None:
    """What the system was trained on is unknown, but is most often the training split."""
    if split == "train":
        warn(_ON_TRAIN)
    elif "train" in data.splits and (share := overlap(data, split, "train")) > ORDINARY_OVERLAP:
        warn(
            f"{share:.0%} of the words of the {split} split are in sentences that the training "
            "split has too. If the system learnt from that, the scores are too high"
        )


def _check_raw_text(gold: Document) -> None:
    # A few short sentences may well have no punctuation.
    if gold.word_count > 200 and all(all(s.space_after or ()) for s in gold):
        warn(
            "the data's text has a space after every token, so it seems to be tokenized already, "
            "and scores from raw text are too high"
        )


def is_trained_here(part: Part, data: GoldData) -> bool:
    """Whether a model of the part was, or is to be, trained on this data's training split."""
    origins = [model.trained_on.hash for model in part.models if model.trained_on]
    return bool(
        part.learners or (origins and "train" in data.splits and data.hash("train") in origins)
    )


def overlap(data: GoldData, split: str, other: str) -> float:
    """The share of a split's words that are in sentences which the other split has too."""
    return _share(data.read(split), set(map(sentence_mark, data.read(other))))


def _share(gold: Document, seen: Collection[str]) -> float:
    return sum(len(s) for s in gold if sentence_mark(s) in seen) / gold.word_count if seen else 0


def _check_masked_text(gold: Document, split: str) -> None:
    check_unmasked(gold, gold.source or f"the {split} split")
    if share := unfinished.masked_share(gold):
        warn(f"{share:.0%} of the words of the {split} split are masked as `_`, so scores are low")


def _check_held_out(session: Session, chain: Chain, split: str) -> None:
    """A model must not have seen the answers, whether it is yet to be trained or was given."""
    data, training = session.data.whole, session.trainings.data(chain.training)
    others = session.trainings.others(chain.training)
    if split == "train" and not others:
        warn(_ON_TRAIN)
        return
    gold = data.read(split)
    if chain.learns and not others and data.read("train") is gold:
        raise InputError(
            f"{gold.source} would be both the training data and the {split} data. Name the "
            "folder that holds both splits, or pass a trained model with --model PATH"
        )
    if chain.learns and split != "train" and data.hash(split) in (o.hash("train") for o in others):
        raise InputError(
            f"{gold.source} would be both training data and the {split} data. To learn from it "
            "and still be scored on unseen sentences, add --folds 5"
        )
    if (share := _seen_share(session, chain, gold)) > ORDINARY_OVERLAP:
        warn(
            f"{share:.0%} of the words of the {split} split are in sentences that the training "
            "split has too, so the scores are too high"
        )
    if split == "test" and any(is_trained_here(part, training) for part in chain.parts.values()):
        _check_dev(training, gold, split)


def _check_published(data: GoldData, chain: Chain, split: str) -> None:
    """A published model's sentences are unknown, so only names can tell."""
    file = Path(data.read(split).source or "")
    names = [_spelt(name) for name in (data.name, file.name, file.parent.name)]
    risk = (
        "So it has seen these sentences, and the scores are too high"
        if split in ("train", CV)
        else "So the scores say little about other text, and are too high if it has seen this split"
    )
    for part in chain.walk():
        for corpus, code in part.published_corpora.items():
            said = f"by its own metadata, {part.system.name}'s model was trained on {corpus}"
            if code and "_" not in code:
                if any(name.startswith(_spelt(code)) for name in names):
                    warn(f"{said}, which joins treebanks of this language and may include this one")
            elif any(_spelt(own) in name for own in (corpus, code or corpus) for name in names):
                warn(f"{said}, the treebank that is evaluated. {risk}")


def _spelt(name: str) -> str:
    """The words between spaces: "UD French Sequoia v2.8" is spelt as "UD_French-Sequoia" is."""
    words = re.findall(r"[^\W_]+", re.sub(r"\b[vr]?\d+(\.\d+)*$", "", name.lower()))
    return f" {' '.join(words)} " if words else name


def _check_schemes(session: Session, chain: Chain, split: str) -> None:
    """Of the layers that its learners predict or read. Every stage reads words."""
    data, learners = session.data, [one for part in chain.parts.values() for one in part.learners]
    stages = {s for one in learners for s in (Stage.TOKENIZATION, one.stage, *one.declared.reads)}
    for other in session.trainings.others(chain.training) if stages else ():
        if (key := (other.hash("train"), data.hash(split))) not in session.mismatches:
            session.mismatches[key] = mismatches(other.read("train"), data.read(split))
        for found in session.mismatches[key]:
            if found.stage in stages:
                warn(found.message(other.name, data.name))


def _seen_share(session: Session, chain: Chain, gold: Document) -> float:
    seen = [model.seen for part in chain.parts.values() for model in part.models]
    if chain.learns:
        seen.append(set(map(sentence_mark, session.trainings.data(chain.training).read("train"))))
    return max((_share(gold, marks) for marks in seen), default=0)


def _check_dev(training: GoldData, gold: Document, split: str) -> None:
    if not {"train", "dev"} <= set(training.splits):
        return
    if (share := _share(gold, set(map(sentence_mark, training.read("dev"))))) > ORDINARY_OVERLAP:
        warn(
            f"{share:.0%} of the words of the {split} split are in sentences that the dev split "
            "has too. Training may choose its best pass on dev, so the scores may be too high"
        )
