"""Training on the sum of the stages' losses, from the gold and any model-labelled text."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from stagewise import Document, Sentence, Stage
from stagewise_adapters.neural.device import compute_dtype
from stagewise_adapters.neural.joint.annotating import lengths_of
from stagewise_adapters.neural.joint.calibrating import calibrate
from stagewise_adapters.neural.joint.dev_score import dev_sample, dev_score
from stagewise_adapters.neural.joint.heads import numbers
from stagewise_adapters.neural.losses import end_loss, row_cross_entropy
from stagewise_adapters.neural.optimizers import make_optimizer, warmup_linear
from stagewise_adapters.neural.training import Trainer
from stagewise_adapters.student.building import untrained
from stagewise_adapters.student.examples import Batch, Pool, segmenter_tags
from stagewise_adapters.student.layers import Reader
from stagewise_adapters.student.muon import Muon
from stagewise_adapters.student.network import Network
from stagewise_adapters.student.settings import Settings
from stagewise_adapters.student.streams import Shards, Stream, mixed
from stagewise_adapters.student.torch_runtime import torch_predictor

CLIP = 2.0
# Enough for a batch of each length of sentence. Compiling them anew would add a third to the time.
KERNELS = 10_000
WEIGHT_DECAY, HIDDEN_WEIGHT_DECAY = 0.05, 0.1
SEGMENTER_TAG_WEIGHT = 0.3
# Small data is cut into about this many batches, but none of fewer words than this.
_LEAST_BATCHES, _LEAST_BATCH_WORDS = 80, 100
# Progress is told in this many rounds, as one pass over a large text may be all of training.
_ROUNDS = 20


def train_network(
    stages: Sequence[Stage],
    settings: Settings,
    train: Document,
    dev: Document | None,
    trainer: Trainer,
    folder: Path,
) -> None:
    gold, shards = train.sentences, Shards(settings.model_labelled)
    network, labelled_words = untrained(stages, settings, gold, shards, trainer.progress)
    tagger = nn.Linear(settings.segmenter_size, max(1, len(segmenter_tags(network.classes))))
    model = nn.ModuleList([network, tagger]).to(trainer.device)

    gold_words = sum(map(len, gold))
    words = gold_words + labelled_words
    batch_words = min(settings.batch_words, max(_LEAST_BATCH_WORDS, words // _LEAST_BATCHES))
    steps = math.ceil(min(settings.words, settings.epochs * words) / batch_words)
    streams = _streams(network, gold, shards, labelled_words, batch_words, trainer.seed)
    gold_share = max(settings.gold_share, gold_words / words)

    sample = dev_sample(dev.sentences, settings.dev_words) if dev else []
    predictor = torch_predictor(network, trainer.precision)
    trainer.fit(
        model,
        batches=lambda rng: range(math.ceil(steps / _ROUNDS)),
        loss=lambda _: _loss(network, tagger, mixed(streams, gold_share, trainer.step, steps)),
        score=(lambda: dev_score(predictor, stages, sample, {})) if sample else None,
        optimizer=_optimizers(model, settings, compute_dtype(trainer.device, trainer.precision)),
        schedule=warmup_linear(0.03),
        steps=steps,
        clip=CLIP,
        evaluations=settings.evaluations,
        metric="mean of stages",
        epoch_name="round",
    )
    if dev:
        trainer.progress(0, None, "calibrating on dev")
        calibrate(network.heads, network.classes, predictor, dev.sentences)
    network.save(folder)


def _streams(
    network: Network,
    gold: Sequence[Sentence],
    shards: Shards,
    labelled_words: int,
    batch_words: int,
    seed: int,
) -> list[Stream]:
    pool = partial(Pool, inputs=network.inputs, tags=segmenter_tags(network.classes))

    def labelled(epoch: int, number: int) -> Pool:
        return pool(shards.pool(number, np.random.default_rng([seed, epoch])) or gold)

    streams = [Stream(lambda *_: pool(gold), 1, sum(map(len, gold)), batch_words, seed)]
    if labelled_words:
        streams.append(Stream(labelled, shards.pool_count, labelled_words, batch_words, seed))
    return streams


def _optimizers(
    model: nn.Module, settings: Settings, dtype: torch.dtype
) -> list[torch.optim.Optimizer]:
    tables = [m.weight for m in model.modules() if isinstance(m, nn.Embedding) and m.sparse]
    readers = [module for module in model.modules() if isinstance(module, Reader)]
    hidden = [matrix for reader in readers for matrix in reader.matrices()]
    taken = {*tables, *hidden}
    others = [p for p in model.parameters() if p not in taken]
    groups = [
        {"params": [p for p in others if p.dim() > 1], "weight_decay": WEIGHT_DECAY},
        {"params": [p for p in others if p.dim() == 1], "weight_decay": 0.0},
    ]
    return [
        Muon(hidden, settings.learning_rate, HIDDEN_WEIGHT_DECAY, dtype),
        make_optimizer("adamw", groups, settings.learning_rate, betas=(0.9, 0.98)),
        torch.optim.SparseAdam(tables, settings.embedding_learning_rate),
    ]


def _loss(network: Network, tagger: nn.Linear, batch: Batch) -> Tensor:
    loss = torch.zeros((), device=network.device)
    if network.segmenter is not None and (units := batch.units) is not None:
        lengths = np.full(batch.stretches, len(units.ends) // batch.stretches)
        states = network.segmenter.reader(numbers(units.features, loss), numbers(lengths, loss))
        loss = loss + end_loss(network.segmenter.scores(states), units.ends, units.breaks, 1.0)
        loss = loss + SEGMENTER_TAG_WEIGHT * row_cross_entropy(tagger(states), units.tags)
    if network.heads:
        lengths = lengths_of(batch.sentences)
        words = network.reader(numbers(batch.word_features, loss), numbers(lengths, loss))
        for head in network.all_heads().values():
            loss = loss + head.loss(words, batch.sentences)
    return loss
