"""One fine-tuned Hugging Face encoder for all six stages."""

from __future__ import annotations

import sys
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from stagewise import Document, InputError, NLPSystem, Stage
from stagewise_adapters.neural.model_config import read_config
from stagewise_adapters.neural.system import NeuralSystem
from stagewise_adapters.transformer.settings import PRESETS, Settings

if TYPE_CHECKING:
    from stagewise_adapters.transformer.prediction import Predictor

# Besides the words.
_READS = {
    Stage.LEMMA: (Stage.POS,),
    Stage.PREDICATE: (Stage.LEMMA,),
    Stage.SRL: (Stage.DEPENDENCY, Stage.PREDICATE),
}


class TransformerStages(NLPSystem):
    """What `transformer` and its optimised form share."""

    stages = shared_stages = tuple(Stage)

    _predictor: Predictor

    def choose_model(self, model: Path) -> None:
        """It has the stages that its training data had. Loading says what is wrong with it."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            trained = read_config(model, format=sys.maxsize)["classes"]
            self.stages = tuple(stage for stage in Stage if stage in trained) or self.stages

    def reads(self, stage: Stage) -> Collection[Stage]:
        return () if stage is Stage.TOKENIZATION else (Stage.TOKENIZATION, *_READS.get(stage, ()))

    def requires(self, stage: Stage) -> Collection[str]:
        return ("senses",) if stage is Stage.SRL else ()

    def predict(self, stage: Stage, document: Document) -> Document:
        return self._predictor.predict(stage, document, self.cache)

    def tokenize_each(self, texts: Sequence[str]) -> Sequence[Document]:
        return self._predictor.tokenize_each(texts, self.cache)


class Transformer(TransformerStages, NeuralSystem):
    """One fine-tuned encoder that segments, tags, lemmatises, parses and labels roles."""

    settings_classes = dict.fromkeys(Stage, Settings)
    presets = {name: dict.fromkeys(Stage, changes) for name, changes in PRESETS.items()}
    needs = {**NeuralSystem.needs, "transformers": "neural"}
    self_contained = True
    optimized_as = "transformer-int8"

    def train_shared(
        self, stages: Sequence[Stage], train: Document, dev: Document | None, folder: Path
    ) -> None:
        from stagewise_adapters.transformer.training import train_network

        with self.trainer(stages[0], folder) as trainer:
            train_network(stages, self.settings(stages[0]), train, dev, trainer, folder)

    def load_shared(self, model: Path) -> None:
        from stagewise_adapters.transformer.network import Network
        from stagewise_adapters.transformer.prediction import Predictor
        from stagewise_adapters.transformer.torch_runtime import TorchRuntime

        network = Network.load(model).to(self.torch_device())
        self._predictor = Predictor(
            TorchRuntime(network, self.settings(Stage.POS).precision), self.progress
        )

    def write_optimized(self, model: Path, folder: Path) -> None:
        from stagewise_adapters.transformer.network import Network

        try:
            from stagewise_adapters.transformer.int8.converting import convert
        except ModuleNotFoundError as error:
            raise InputError(
                f"--optimize needs {error.name}, which is not installed. Install the 'optimize' "
                'extra: in a clone of Stagewise, pip install ".[optimize]"'
            ) from None
        convert(Network.load(model), folder, self.threads, self.progress)
