"""Training, saving, loading and running the network of any stage."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from stagewise import Document, InputError, Sentence, Stage, warn
from stagewise_adapters.biaffine.encoder import Embedder
from stagewise_adapters.biaffine.inputs import TAG_LAYERS, Inputs
from stagewise_adapters.biaffine.lemmatizer import Lemmatizer
from stagewise_adapters.biaffine.network import Network
from stagewise_adapters.biaffine.parser import Parser
from stagewise_adapters.biaffine.settings import SETTINGS, EncoderSettings, TagReaderSettings
from stagewise_adapters.biaffine.tagger import Tagger
from stagewise_adapters.neural.batching import layer_values, length_batches
from stagewise_adapters.neural.device import autocast
from stagewise_adapters.neural.encoders.bert import Bert
from stagewise_adapters.neural.encoders.vectors import read_vectors
from stagewise_adapters.neural.model_files import load_model, save_model
from stagewise_adapters.neural.optimizers import exponential, make_optimizer, warmup_linear
from stagewise_adapters.neural.sequences import Sequences
from stagewise_adapters.neural.training import Trainer
from stagewise_adapters.neural.type_aliases import Progress
from stagewise_adapters.sentences import with_layers

FORMAT = 1
NETWORKS: dict[Stage, type[Network]] = {
    Stage.POS: Tagger,
    Stage.LEMMA: Lemmatizer,
    Stage.DEPENDENCY: Parser,
}
PREDICTION_WORDS = {"cpu": 1000, "cuda": 10_000}
# On a tiny treebank, batches shrink so that an epoch still has this many updates.
FEWEST_BATCHES = 16


def train_model(
    stage: Stage,
    settings: EncoderSettings,
    train: Document,
    dev: Document | None,
    trainer: Trainer,
    folder: Path,
) -> None:
    sentences = train.sentences
    classes = NETWORKS[stage].learn_classes(sentences)
    vectors = None
    if settings.vectors:
        forms = set(layer_values(sentences, "forms"))
        vectors = read_vectors(
            settings.vectors, forms, commonest=settings.vector_words, progress=trainer.progress
        )
    bert = Bert(settings.bert, trainer.device, settings.precision) if settings.bert else None
    inputs = Inputs.learn(
        sentences,
        read_tags=isinstance(settings, TagReaderSettings) and settings.tag_size > 0,
        vector_words=vectors.words if vectors else (),
    )
    config = {
        "settings": asdict(settings),
        "inputs": inputs.to_json(),
        "classes": classes,
        "vector_size": vectors.matrix.shape[1] if vectors else 0,
        "bert": bert and {"name": bert.name, "size": bert.size, "fingerprint": bert.fingerprint},
    }
    network = _build(stage, config, inputs).to(trainer.device)
    if vectors and network.embedder.vectors is not None:
        network.embedder.vectors.copy_(torch.from_numpy(vectors.table()))

    def columns(split: Sequence[Sentence]) -> dict[str, Tensor]:
        found = inputs.columns(split)
        if bert:
            found["bert"] = bert.cached_features([s.forms for s in split], trainer.progress)
        return found

    known = columns(sentences)
    known["word_dropout"] = _word_dropout(known["words"], settings.word_dropout)
    data = Sequences(network.lengths(sentences), **known, **network.targets(sentences))
    held_out = dev.sentences if dev else ()
    dev_data = Sequences(network.lengths(held_out), **columns(held_out)) if held_out else None
    batch_words = min(settings.batch_words, max(50, data.word_count // FEWEST_BATCHES))

    def predict_dev() -> dict[str, list[Any]]:
        assert dev_data is not None
        return _predict(network, held_out, dev_data, trainer.device)

    scores = trainer.fit(
        network,
        batches=lambda rng: length_batches(data.lengths, batch_words, rng),
        loss=lambda batch: network.loss(data.batch(batch, trainer.device)),
        score=(lambda: _accuracy(held_out, predict_dev())) if held_out else None,
        optimizer=make_optimizer(
            "adamw",
            network.parameters(),
            settings.learning_rate,
            betas=(0.9, settings.beta2),
            weight_decay=settings.weight_decay,
        ),
        schedule=warmup_linear(0.04) if settings.schedule == "linear" else exponential(0.75, 5000),
        epochs=settings.epochs,
        steps=settings.steps,
        clip=settings.clip,
        average=settings.average,
        evaluations=settings.evaluations,
        metric=network.metric,
    )
    config["dev_scores"] = scores
    if isinstance(network, Parser):
        with torch.no_grad(), autocast(trainer.device, trainer.precision):
            classes |= network.decoder.calibrate(
                lambda: with_layers(held_out, **predict_dev()), held_out
            )
    save_model(folder, network, config, format=FORMAT)


class LoadedModel:
    """A trained stage. Of `settings`, only `precision` and where to find `bert` matter here."""

    def __init__(
        self, stage: Stage, folder: Path | None, settings: EncoderSettings, device: torch.device
    ) -> None:
        config, weights = load_model(folder, format=FORMAT)
        self._stage, self._device, self._precision = stage, device, settings.precision
        self._inputs = Inputs.from_json(config["inputs"])
        self._network = _build(stage, config, self._inputs)
        self._network.load_state_dict(weights)
        self._network.to(device).eval()
        self._bert = None
        if config["bert"]:
            self._bert = Bert(settings.bert or config["bert"]["name"], device, settings.precision)
            if not self._bert.restore(config["bert"]["fingerprint"]):
                raise InputError(
                    f"the model in {folder} was trained with other BERT weights than "
                    f"{self._bert.name!r} now has. Name the original with --set bert=FOLDER."
                )

    def predict(self, document: Document, progress: Progress) -> Document:
        sentences = document.sentences
        if not document.word_count:
            return document
        if self._inputs.tags.items and not any(map(document.has, TAG_LAYERS)):
            warn(
                f"biaffine's {self._stage} model was trained with tags and is given none, so it "
                "will do worse. Add a pos stage, or train it with --set tag_size=0."
            )
        columns = self._inputs.columns(sentences)
        if self._bert:
            columns["bert"] = self._bert.features([s.forms for s in sentences], progress)
        data = Sequences(self._network.lengths(sentences), **columns)
        with torch.no_grad(), autocast(self._device, self._precision):
            layers = _predict(self._network, sentences, data, self._device, progress)
        return Document(with_layers(sentences, **layers))


def _build(stage: Stage, config: dict[str, Any], inputs: Inputs) -> Network:
    settings = SETTINGS[stage](**config["settings"])
    bert_size = config["bert"]["size"] if config["bert"] else 0
    embedder = Embedder(settings, inputs, config["vector_size"], bert_size)
    return NETWORKS[stage](embedder, config["classes"])


def _word_dropout(words: Tensor, rate: float) -> Tensor:
    """Rare words are hidden more often, since they are the most like unseen ones."""
    counts = torch.bincount(words)[words]
    return 1 - (1 - rate) * counts / (counts + 4 * rate)


def _predict(
    network: Network,
    sentences: Sequence[Sentence],
    data: Sequences,
    device: torch.device,
    progress: Progress | None = None,
) -> dict[str, list[Any]]:
    places, decisions = [], []
    batches = length_batches(data.lengths, PREDICTION_WORDS[device.type])
    for done, chosen in enumerate(batches, 1):
        batch = data.batch(chosen, device)
        places.append(batch.words[batch.mask].cpu().numpy())
        decisions.append(network.decide(batch)[batch.mask.cpu().numpy()])
        if progress:
            progress(done, len(batches), "")
    return network.layers(sentences, np.concatenate(decisions)[np.concatenate(places).argsort()])


def _accuracy(gold: Sequence[Sentence], layers: dict[str, list[Any]]) -> float:
    """The share of words that are right in every layer, label subtypes included."""
    truth = zip(*(layer_values(gold, layer) for layer in layers), strict=True)
    guesses = zip(*layers.values(), strict=True)
    return 100 * float(np.mean([a == b for a, b in zip(truth, guesses, strict=True)]))
