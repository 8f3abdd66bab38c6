"""A `transformer` model as `export --optimize` leaves it. It runs without torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from stagewise import Document, InputError, Stage, setting
from stagewise_adapters.transformer import TransformerStages


@dataclass(frozen=True)
class TokenizationSettings:
    sure_breaks: bool = setting(True, "cut text at sure breaks, which is faster", trains=False)


class TransformerInt8(TransformerStages):
    """A transformer model in ONNX Runtime with int8 weights, as `export --optimize` makes it."""

    settings_classes = {Stage.TOKENIZATION: TokenizationSettings}
    needs = {"onnxruntime": "int8", "tokenizers": "int8"}
    cpu_only = True

    def train_shared(
        self, stages: Sequence[Stage], train: Document, dev: Document | None, folder: Path
    ) -> None:
        raise InputError(
            "its models are not trained but converted. Train `transformer`, and then run "
            "`stagewise export 'transformer[model=FOLDER]' NEW_FOLDER --optimize`"
        )

    def load_shared(self, model: Path) -> None:
        from stagewise_adapters.transformer.int8.runtime import OnnxRuntime
        from stagewise_adapters.transformer.prediction import Predictor

        cuts = self.settings(Stage.TOKENIZATION).sure_breaks
        self._predictor = Predictor(OnnxRuntime(model, self.threads, cuts=cuts), self.progress)
