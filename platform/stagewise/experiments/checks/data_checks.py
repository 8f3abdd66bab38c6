"""Refuses, or warns of, what in the data would make a score misleading."""

from collections.abc import Sequence
from functools import partial

from stagewise.core.document import Document
from stagewise.core.stages import Stage
from stagewise.datasets.gold import CV, GoldData
from stagewise.experiments.checks.annotation_schemes import scheme_differences
from stagewise.experiments.checks.leakage import (
    Seen,
    has_train_split,
    named_corpora,
    overlap,
    seen_in_folds,
    seen_sentences,
)
from stagewise.experiments.plans.chain import Chain
from stagewise.experiments.session import Session
from stagewise.models import unfinished_annotation as unfinished
from stagewise.models.parts import Part
from stagewise.models.training_sets import check_unmasked
from stagewise.storage.history.eligibility import MOST_SEEN, why_seen
from stagewise.support.errors import InputError, warn

# The share of sentence ends that folds may give away to a tokenizer without a warning.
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
    """The checks of a cross-validation. `chains` has one for each fold."""
    folds, first = session.trainings.folds(len(chains)), chains[0]
    if first.parts:
        _check_masked_text(folds.gold, CV)
        _check_published(session.data, first, CV)
    _check_seen(seen_in_folds(session, chains), CV)
    if first.learns:
        _check_schemes(session, first, CV)
    if Stage.TOKENIZATION in first.parts:
        _check_raw_text(folds.gold)
        breaks = sum(map(len, folds.passages)) - 1
        if breaks > _ORDINARY_BREAKS * len(folds.gold):
            warn(
                f"the folds cut the text at {breaks:,} of its {len(folds.gold):,} sentence ends, "
                "which the tokenizer then need not find, so Sentences may be too high"
            )


def check_import(data: GoldData, split: str) -> None:
    """Warns of overlap with the training split, which an imported system probably learnt from."""
    if split == "train":
        warn(_ON_TRAIN)
    elif "train" in data.splits and (share := overlap(data, split, "train")) > MOST_SEEN:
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
    return bool(part.learners) or has_train_split(data, origins)


def _check_masked_text(gold: Document, split: str) -> None:
    check_unmasked(gold, gold.source or f"the {split} split")
    if share := unfinished.masked_share(gold):
        warn(f"{share:.0%} of the words of the {split} split are masked as `_`, so scores are low")


def _check_held_out(session: Session, chain: Chain, split: str) -> None:
    """Refuses or warns if a model has seen, or will be trained on, the evaluated sentences."""
    data = session.data.whole
    others = session.trainings.others(chain.training)
    if split == "train" and not others and not (chain.learns and data.is_one_file):
        warn(_ON_TRAIN)
        return
    gold = data.read(split)
    if chain.learns and not others and data.read("train") is gold:
        raise InputError(
            f"{gold.source} would be both the training data and the test data. Name the "
            "folder that holds both splits, or pass a trained model with --model PATH"
        )
    if chain.learns and split != "train" and data.hash(split) in (o.hash("train") for o in others):
        raise InputError(
            f"{gold.source} would be both training data and the {split} data. To learn from it "
            "and still be scored on unseen sentences, add --folds 5"
        )
    _check_seen(seen_sentences(session, chain, split), split)


def _check_seen(seen: Seen, split: str) -> None:
    if why_seen(seen.share):
        warn(
            f"{seen.share:.0%} of the words of the {split} split are in sentences that the "
            "training or dev data has too, so the scores are too high and will not be ranked"
        )


def _check_published(data: GoldData, chain: Chain, split: str) -> None:
    for part in chain.walk():
        for corpus, is_this in named_corpora(data, part, split):
            said = f"by its own metadata, {part.system.name}'s model was trained on {corpus}"
            if not is_this:
                warn(f"{said}, which joins treebanks of this language and may include this one")
            elif split in ("train", CV):
                warn(f"{said}, the treebank that is evaluated. So it has seen these sentences")
            else:
                warn(
                    f"{said}, the treebank that is evaluated. So the scores say little about other "
                    "text, and are too high if it has seen this split"
                )


def _check_schemes(session: Session, chain: Chain, split: str) -> None:
    """Warns where other training data annotates differently a layer that the learners use."""
    data, learners = session.data, [one for part in chain.parts.values() for one in part.learners]
    stages = {s for one in learners for s in (Stage.TOKENIZATION, one.stage, *one.declared.reads)}
    for other in session.trainings.others(chain.training) if stages else ():
        key = ("schemes", other.hash("train"), data.hash(split))
        for found in session.once(
            key, partial(scheme_differences, other.read("train"), data.read(split))
        ):
            if found.stage in stages:
                warn(found.message(other.name, data.name))
