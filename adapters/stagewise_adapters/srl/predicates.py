"""The predicate stage: which words are predicates, and in which of their lemma's senses."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from stagewise import Document, InputError, Sentence
from stagewise_adapters.neural.batching import layer_values, length_batches
from stagewise_adapters.neural.device import autocast
from stagewise_adapters.neural.dropout import dropout
from stagewise_adapters.neural.model_files import load_model, save_model
from stagewise_adapters.neural.optimizers import make_optimizer, warmup_linear
from stagewise_adapters.neural.sequences import Batch, Sequences
from stagewise_adapters.neural.tasks.senses import SenseInventory, sense_keys
from stagewise_adapters.neural.training import Trainer
from stagewise_adapters.neural.type_aliases import Progress
from stagewise_adapters.neural.vocabulary import IGNORE, PAD, UNKNOWN, Vocabulary
from stagewise_adapters.sentences import with_layers
from stagewise_adapters.srl.features import (
    count_vocabulary,
    drop_symbols,
    head_numbers,
    warn_of_missing_layers,
    word_symbols,
)
from stagewise_adapters.srl.settings import PredicateSettings

FORMAT = 1
INPUTS = ("form", "lemma", "suffix", "upos", "xpos", "feats")
# Words on each side that the network sees one by one.
WINDOW = 2
MIN_BATCHES = 20
PREDICTION_WORDS = 4096


class PredicateNetwork(nn.Module):
    """One hidden layer over a word, its neighbours, its sentence, its head and its dependents."""

    def __init__(self, settings: PredicateSettings, rows: Mapping[str, int], senses: int) -> None:
        super().__init__()
        self.settings = settings
        size = settings.word_size
        self.tables = nn.ModuleDict({name: nn.Embedding(n, size) for name, n in rows.items()})
        self.senses = nn.Embedding(senses, size)
        for table in (*self.tables.values(), self.senses):
            nn.init.normal_(table.get_parameter("weight"), std=0.1)
        self.dependent = nn.Linear(size, 2 * size) if settings.trees else None
        parts = 2 * WINDOW + 2 + (3 if settings.trees else 0)
        self.hidden = nn.Linear(parts * size, settings.hidden_size)
        self.is_predicate = nn.Linear(settings.hidden_size, 1)
        self.context = nn.Linear(settings.hidden_size, size)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """For each word, the log odds of being a predicate, and a vector to match senses with."""
        rate, real = self.settings.word_dropout, batch.mask[:, :, None]
        first, *others = (
            table(drop_symbols(batch[name], rate, self.training))
            for name, table in self.tables.items()
        )
        words = dropout(sum(others, first) * real, self.settings.dropout, self.training)
        length = words.size(1)
        padded = functional.pad(words, (0, 0, WINDOW, WINDOW))
        parts = [padded[:, shift : shift + length] for shift in range(2 * WINDOW + 1)]
        parts.append((words.sum(1) / batch.lengths[:, None])[:, None].expand_as(words))
        if self.dependent is not None:
            # Row 0 stands for the root, a missing head and padding alike.
            heads = batch["heads"].clamp(min=0)[:, :, None]
            parts.append(padded[:, WINDOW - 1 :].gather(1, heads.expand_as(words)))
            messages = self.dependent(words).relu().float()
            received = messages.new_zeros(len(words), length + 1, messages.size(2))
            parts.append(received.scatter_add(1, heads.expand_as(messages), messages)[:, 1:])
        hidden = self.hidden(torch.cat(parts, 2)).relu()
        hidden = dropout(hidden, self.settings.dropout, self.training)
        return self.is_predicate(hidden)[:, :, 0].float(), self.context(hidden).float()


class PredicateFinder:
    """The network, with what turns sentences into its input and its output into senses."""

    def __init__(
        self,
        settings: PredicateSettings,
        vocabularies: Mapping[str, Vocabulary],
        inventory: SenseInventory,
        device: torch.device,
    ) -> None:
        self._vocabularies, self._inventory, self._device = vocabularies, inventory, device
        # Only a lemma with several senses leaves the network a choice.
        choices = {key: senses for key, senses in inventory.senses.items() if len(senses) > 1}
        self._ambiguous = Vocabulary(choices)
        senses = Vocabulary(sorted({sense for senses in choices.values() for sense in senses}))
        shape = len(self._ambiguous), max(map(len, choices.values()), default=1)
        candidates = np.full(shape, PAD, np.int64)
        candidates[:, 0] = UNKNOWN
        for key, options in choices.items():
            candidates[self._ambiguous[key], : len(options)] = senses.encode(options)
        self._candidates = torch.from_numpy(candidates).to(device)
        rows = {name: len(vocabulary) for name, vocabulary in vocabularies.items()}
        self.network = PredicateNetwork(settings, rows, len(senses)).to(device)

    def encode(self, sentences: Sequence[Sentence], **targets: list[int]) -> Sequences:
        return Sequences(
            [len(sentence) for sentence in sentences],
            heads=head_numbers(sentences),
            ambiguous=self._ambiguous.encode(sense_keys(sentences)),
            **{
                n: known.encode(word_symbols(sentences, n))
                for n, known in self._vocabularies.items()
            },
            **targets,
        )

    def targets(self, sentences: Sequence[Sentence]) -> list[int]:
        """Each predicate's place among its lemma's senses, and IGNORE for other words."""
        pairs = zip(sense_keys(sentences), layer_values(sentences, "senses"), strict=True)
        senses = self._inventory.senses
        return [IGNORE if sense is None else senses[key].index(sense) for key, sense in pairs]

    def loss(self, batch: Batch) -> Tensor:
        odds, contexts = self.network(batch)
        marked = batch.mask & (batch["target"] != IGNORE)
        finding = functional.binary_cross_entropy_with_logits(
            odds, marked.float(), batch.mask.float(), reduction="sum"
        )
        scores = self._scores(contexts, batch, marked)
        choosing = functional.cross_entropy(scores, batch["target"][marked], reduction="sum")
        return (finding + choosing) / batch.lengths.sum()

    def find(self, sentences: Sequence[Sentence]) -> list[str | None]:
        """A sense or None for each word of all the sentences."""
        data, keys = self.encode(sentences), sense_keys(sentences)
        senses: list[str | None] = [None] * data.word_count
        for chosen in length_batches(data.lengths, PREDICTION_WORDS):
            batch = data.batch(chosen, self._device)
            odds, contexts = self.network(batch)
            marked = batch.mask & (odds > 0)
            choices = self._scores(contexts, batch, marked).argmax(1).tolist()
            for word, choice in zip(batch.words[marked].tolist(), choices, strict=True):
                senses[word] = self._inventory.candidates(keys[word])[choice]
        return senses

    def _scores(self, contexts: Tensor, batch: Batch, marked: Tensor) -> Tensor:
        candidates = self._candidates[batch["ambiguous"][marked]]
        scores: Tensor = (self.network.senses(candidates) * contexts[marked][:, None]).sum(2)
        return scores.masked_fill(candidates == PAD, -torch.inf)


def train_predicates(
    settings: PredicateSettings,
    train: Sequence[Sentence],
    dev: Sequence[Sentence],
    trainer: Trainer,
    folder: Path,
) -> None:
    names = (*INPUTS, "rel") if settings.trees else INPUTS
    vocabularies = {name: count_vocabulary(name, word_symbols(train, name)) for name in names}
    inventory = SenseInventory.count(train)
    finder = PredicateFinder(settings, vocabularies, inventory, trainer.device)
    data = finder.encode(train, target=finder.targets(train))
    gold = layer_values(dev, "senses")

    batch_words = min(settings.batch_words, data.word_count // MIN_BATCHES + 1)
    parameters = finder.network.parameters()
    trainer.fit(
        finder.network,
        batches=lambda rng: length_batches(data.lengths, batch_words, rng),
        loss=lambda chosen: finder.loss(data.batch(chosen, trainer.device)),
        score=(lambda: _sense_f1(gold, finder.find(dev))) if dev else None,
        optimizer=make_optimizer("adamw", parameters, settings.learning_rate),
        schedule=warmup_linear(),
        epochs=settings.epochs,
        steps=settings.steps,
        evaluations=3,
        metric="whole senses",
    )
    config = {
        "settings": dataclasses.asdict(settings),
        "vocabularies": {name: vocabulary.items for name, vocabulary in vocabularies.items()},
        "inventory": {"senses": inventory.senses, "fallback": inventory.fallback},
    }
    save_model(folder, finder.network, config, format=FORMAT)


def load_predicates(
    chosen: PredicateSettings, folder: Path | None, device: torch.device, progress: Progress
) -> Callable[[Document], Document]:
    config, weights = load_model(folder, format=FORMAT)
    settings = PredicateSettings(**config["settings"])
    if settings.trees and not chosen.trees:
        raise InputError(f"the model in {folder} reads trees: pass --set predicate.trees=true")
    vocabularies = {name: Vocabulary(items) for name, items in config["vocabularies"].items()}
    finder = PredicateFinder(settings, vocabularies, SenseInventory(**config["inventory"]), device)
    finder.network.load_state_dict(weights)
    finder.network.eval()

    def annotate(document: Document) -> Document:
        sentences = document.sentences
        warn_of_missing_layers(vocabularies, sentences)
        with torch.no_grad(), autocast(device, chosen.precision):
            return Document(with_layers(sentences, senses=finder.find(sentences)))

    return annotate


def _sense_f1(gold: Sequence[str | None], found: Sequence[str | None]) -> float:
    correct = sum(a == b for a, b in zip(gold, found, strict=True) if a is not None)
    return 200 * correct / max(1, 2 * len(gold) - gold.count(None) - found.count(None))
