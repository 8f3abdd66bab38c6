"""Biaffine arc and label scorers, and tree decoding.

Inside the network a root word is its own head, so that sentences need no extra position.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from stagewise import Calibration, InputError, Sentence, are_trees, warn
from stagewise_adapters.neural.batching import Batch, by_sentence, layer_values
from stagewise_adapters.neural.losses import cross_entropy
from stagewise_adapters.neural.vocabulary import IGNORE, Labels
from stagewise_adapters.trees import STRAY_SHARE, maximum_spanning_tree

# Where each band of signed arc lengths starts, after the first. Length 0 is the root's.
DISTANCE_BANDS = (-24, -14, -9, -6, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 7, 10, 15, 25)
# Memory grows with the square of the length, so a longer sentence is parsed in pieces.
LONGEST = 2000


class TreeScorer(nn.Module, ABC):
    """A parser without an encoder. A subclass supplies `states`, and calls `add_scorers`."""

    @abstractmethod
    def states(self, batch: Batch) -> Tensor:
        """A vector for each word."""

    @abstractmethod
    def drop(self, values: Tensor) -> Tensor: ...

    def add_scorers(
        self, classes: dict[str, Any], size: int, arc: int, label: int, *, distance: bool = True
    ) -> None:
        """The widths are those of the states, the arc scorer and the label scorer."""
        self.single_root: bool = classes["single_root"]
        self.labels = Labels(dict.fromkeys(classes["word_labels"] + classes["root_labels"]))
        self.joining_label = "dep" if "dep" in classes["word_labels"] else classes["word_labels"][0]
        self.sizes = [arc, arc, label, label]
        self.views = nn.Linear(size, sum(self.sizes))
        self.arc = _zeroed(nn.Linear(arc, arc))
        bands = len(DISTANCE_BANDS) + 1
        self.distance = _zeroed(nn.Linear(arc, bands)) if distance else None
        self.label = _zeroed(nn.Linear(label, len(self.labels) * label))
        self.label_prior = _zeroed(nn.Linear(2 * label, len(self.labels)))
        self.allowed: Tensor
        kinds = (classes["word_labels"], classes["root_labels"])
        allowed = torch.tensor([[name in kind for name in self.labels.items] for kind in kinds])
        self.register_buffer("allowed", allowed, persistent=False)
        # Whether two labels differ in their subtypes at most, which LAS overlooks.
        self.same_relation: Tensor
        relations = [str(name).partition(":")[0] for name in self.labels.items]
        same = torch.tensor([[one == other for other in relations] for one in relations])
        self.register_buffer("same_relation", same, persistent=False)
        # A model that had no dev split has none, and then it gives no confidences.
        weights = classes.get("calibration")
        self.calibration = Calibration(weights) if weights else None

    def calibrate(
        self, parse: Callable[[], Iterable[Sentence]], gold: Sequence[Sentence]
    ) -> dict[str, Any]:
        """`parse` runs this network on the held-out `gold`. Returns what to add to `classes`."""
        if all(head is None for head in layer_values(gold, "heads")):
            return {}
        self.calibration = Calibration()
        self.calibration = Calibration.fit(parse(), gold)
        return {"calibration": self.calibration.weights}

    @staticmethod
    def learn_classes(sentences: Sequence[Sentence]) -> dict[str, Any]:
        heads = layer_values(sentences, "heads")
        if all(head is None for head in heads):
            raise InputError("the training data has no trees to learn from")
        pairs = zip(heads, layer_values(sentences, "deprels"), strict=True)
        seen = {(head == 0, label) for head, label in pairs if head is not None and label}
        several = sum((sentence.heads or ()).count(0) > 1 for sentence in sentences)
        return {
            "single_root": several <= STRAY_SHARE * len(sentences),
            "root_labels": sorted(label for is_root, label in seen if is_root) or ["root"],
            "word_labels": sorted(label for is_root, label in seen if not is_root) or ["dep"],
        }

    def lengths(self, sentences: Sequence[Sentence]) -> list[int]:
        return [
            min(LONGEST, len(s) - start) for s in sentences for start in range(0, len(s), LONGEST)
        ]

    def targets(self, sentences: Sequence[Sentence]) -> dict[str, list[int]]:
        heads = [
            _head_in_piece(position, head)
            for sentence in sentences
            for position, head in enumerate(sentence.heads or [None] * len(sentence))
        ]
        return {"heads": heads, "labels": self.labels.encode(layer_values(sentences, "deprels"))}

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """Arc scores by (sentence, word, head), and each word as labelled dependent and head."""
        states = self.states(batch)
        views = self.drop(functional.leaky_relu(self.views(self.drop(states)), 0.1))
        dependents, heads, label_dependents, label_heads = views.split(self.sizes, dim=-1)
        scale = heads.shape[-1] ** -0.5
        arcs = (self.arc(dependents) * scale @ heads.transpose(1, 2)).float()
        if self.distance is not None:
            bands = _distance_bands(arcs.shape[1], arcs.device).expand_as(arcs)
            arcs = arcs + self.distance(dependents).float().gather(2, bands)
        return arcs.masked_fill(~batch.mask[:, None], -torch.inf), label_dependents, label_heads

    def _label_scores(self, dependents: Tensor, heads: Tensor, chosen: Tensor) -> Tensor:
        heads = heads.gather(1, chosen[..., None].expand_as(heads))
        by_label = self.label(dependents).unflatten(-1, (len(self.labels), -1))
        products = (by_label * (heads * heads.shape[-1] ** -0.5)[:, :, None]).sum(dim=-1)
        scores: Tensor = products + self.label_prior(torch.cat([dependents, heads], dim=-1))
        return scores

    def loss(self, batch: Batch) -> Tensor:
        arcs, dependents, heads = self(batch)
        gold = batch["heads"]
        labels = self._label_scores(dependents, heads, gold.clamp(min=0))
        gold_labels = batch["labels"].masked_fill(gold == IGNORE, IGNORE)
        return cross_entropy(arcs, gold, batch.mask) + cross_entropy(
            labels, gold_labels, batch.mask
        )

    def decide(self, batch: Batch) -> NDArray[np.float64]:
        """Each word's head, its label's number, and the network's probability of the two."""
        arcs, dependents, heads = self(batch)
        trees = self._decode(arcs.cpu().numpy(), batch.lengths.cpu().numpy())
        chosen = torch.from_numpy(trees).to(arcs.device)
        is_root = chosen == 0
        chosen = torch.where(is_root, torch.arange(arcs.shape[1], device=arcs.device), chosen - 1)
        scores = self._label_scores(dependents, heads, chosen).float()
        scores = scores.masked_fill(~self.allowed[is_root.long()], -torch.inf)
        labels = scores.argmax(dim=-1)
        of_head = arcs.softmax(dim=-1).gather(2, chosen[..., None])[..., 0]
        of_label = (scores.softmax(dim=-1) * self.same_relation[labels]).sum(dim=-1)
        return np.stack([trees, labels.cpu().numpy(), (of_head * of_label).cpu().numpy()], axis=-1)

    def _decode(self, arcs: NDArray[np.float32], lengths: NDArray[np.int64]) -> NDArray[np.int64]:
        """Each word's best head is the best tree if it is a tree, as it mostly is."""
        best = arcs.argmax(axis=-1)
        trees = np.where(best == np.arange(arcs.shape[1]), 0, best + 1)
        unpadded = (heads[:length] for heads, length in zip(trees.tolist(), lengths, strict=True))
        for row in np.flatnonzero(~are_trees(unpadded, several_roots=not self.single_root)):
            length = lengths[row]
            scores = np.zeros((length + 1, length + 1), np.float32)
            scores[1:, 1:] = arcs[row, :length, :length]
            scores[:, 0] = scores.diagonal()
            trees[row, :length] = maximum_spanning_tree(scores, single_root=self.single_root)
        return trees

    def layers(
        self, sentences: Sequence[Sentence], decisions: NDArray[Any]
    ) -> dict[str, list[Any]]:
        heads, numbers = decisions[:, :2].astype(int).T.tolist()
        scores = decisions[:, 2].tolist()
        labels = self.labels.decode(numbers)
        start = 0
        for sentence in sentences:
            if len(sentence) > LONGEST:
                warn(f"{sentence.excerpt()} has over {LONGEST:,} words, so it is parsed in pieces")
                root = heads.index(0, start) - start + 1
                for position in range(LONGEST, len(sentence)):
                    word = start + position
                    if heads[word]:
                        heads[word] += position - position % LONGEST
                    elif self.single_root:
                        heads[word], labels[word], scores[word] = root, self.joining_label, 0.0
            start += len(sentence)
        if self.calibration is None:
            return {"heads": heads, "deprels": labels}
        chances = map(self.calibration.chances, by_sentence(scores, map(len, sentences)))
        return {"heads": heads, "deprels": labels, "confidences": [p for s in chances for p in s]}


def _head_in_piece(position: int, head: int | None) -> int:
    if head is None:
        return IGNORE
    target = head - 1 if head else position
    return target % LONGEST if target // LONGEST == position // LONGEST else IGNORE


def _zeroed(layer: nn.Linear) -> nn.Linear:
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def _distance_bands(length: int, device: torch.device) -> Tensor:
    positions = torch.arange(length, device=device)
    starts = torch.tensor(DISTANCE_BANDS, device=device)
    return torch.bucketize(positions - positions[:, None], starts, right=True)
