"""What the segmenter, the tagger and the parser share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from stagewise import Document, Sentence
from stagewise_adapters.neural.optimizers import make_optimizer, warmup_linear
from stagewise_adapters.neural.training import Trainer
from stagewise_adapters.syntaxnet.settings import EncoderSettings

B = TypeVar("B")

# A small treebank gets smaller batches, so that an epoch still has about this many updates.
_UPDATES_PER_EPOCH = 128
_SMALLEST_BATCH = 64


class Component(nn.Module, ABC):
    """A network for one stage. `learned` is the JSON that it takes from the training data."""

    def __init__(self, settings: Any, learned: dict[str, Any]) -> None:
        super().__init__()
        self.learned = learned

    @classmethod
    @abstractmethod
    def fit(cls, settings: Any, train: Document, dev: Document | None, trainer: Trainer) -> Self:
        """Builds and trains a network."""

    @abstractmethod
    def predict(self, document: Document, settings: Any) -> Iterator[Sentence]:
        """Yields the sentences in order, with the stage's layers."""

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def run_phase(
        self,
        trainer: Trainer,
        settings: EncoderSettings,
        *,
        batches: Callable[[np.random.Generator], Sequence[B]],
        loss: Callable[[B], Tensor],
        score: Callable[[], float] | None,
        metric: str,
        label: str = "",
        part: tuple[float, float] | None = None,
    ) -> float | None:
        """Trains, keeps the best epoch's averaged weights, and returns their dev score."""
        scores = trainer.fit(
            self,
            batches=batches,
            loss=loss,
            score=score,
            optimizer=make_optimizer(
                "adamw" if settings.optimizer == "adam" else "sgd",
                self.parameters(),
                settings.learning_rate,
                weight_decay=settings.weight_decay,
            ),
            schedule=warmup_linear(0.03),
            epochs=settings.epochs,
            clip=5.0,
            average=0.995,
            evaluations=10,
            metric=metric,
            label=label,
            part=part,
        )
        return max((value for _, value in scores), default=None)


def batch_size(settings: EncoderSettings, positions: int) -> int:
    return min(settings.batch_size, max(_SMALLEST_BATCH, positions // _UPDATES_PER_EPOCH))


def portions(document: Document, words: int) -> Iterator[Document]:
    """Consecutive sentences, about `words` at a time, which bounds the memory of prediction."""
    start = count = 0
    for end, sentence in enumerate(document, 1):
        count += len(sentence)
        if count >= words or end == len(document):
            yield document[start:end]
            start, count = end, 0
