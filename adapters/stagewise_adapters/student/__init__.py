"""One small model for every stage, which can also learn from a teacher's annotation."""

from collections.abc import Collection, Sequence
from pathlib import Path

from stagewise import Document, Stage
from stagewise_adapters.neural.joint.system import JointSystem, needing_optimize_extra
from stagewise_adapters.neural.system import NeuralSystem
from stagewise_adapters.student.settings import PRESETS, Settings

_STAGES = (*Stage.DEPENDENCY.with_upstream, Stage.NER)


class StudentStages(JointSystem):
    """What `student` and its optimised form share."""

    stages = shared_stages = _STAGES

    def reads(self, stage: Stage) -> Collection[Stage]:
        if stage is Stage.TOKENIZATION:
            return ()
        return (Stage.TOKENIZATION, Stage.POS) if stage is Stage.LEMMA else (Stage.TOKENIZATION,)


class Student(StudentStages, NeuralSystem):
    """A small BiLSTM model that segments, tags, lemmatises, parses and finds entities.

    It learns from the gold, and from the model-labelled text that `distill` gives it. Its labels
    are the gold's. With `embeddings`, it also reads a pretrained encoder's vector for each piece of
    a word, cut down to `piece_size` bytes. It keeps those, and needs the encoder no more.

    - `tokenization` reads runs of letters or digits, or single characters in a language whose words
      often end inside such runs. After each it decides whether a word, token or sentence ends.
    - The words of a sentence are then read once, by form, affixes, shape and pieces. The tags,
      lemmas, tree and entities come from those vectors, by the layers that `transformer` uses.
    - Arcs and entities have calibrated confidences, if there was a dev split.

    One update in five is on the gold, and one in two for the last tenth of training.
    """

    settings_classes = dict.fromkeys(_STAGES, Settings)
    presets = {name: dict.fromkeys(_STAGES, changes) for name, changes in PRESETS.items()}
    version = "2"
    self_contained = True
    optimized_as = "student-int8"

    def train_shared(
        self, stages: Sequence[Stage], train: Document, dev: Document | None, folder: Path
    ) -> None:
        from stagewise_adapters.neural.device import tune_cpu
        from stagewise_adapters.student.training import KERNELS, train_network

        tune_cpu(self.threads, KERNELS)
        with self.trainer(stages[0], folder) as trainer:
            train_network(stages, self.settings(stages[0]), train, dev, trainer, folder)

    def load_shared(self, model: Path) -> None:
        from stagewise_adapters.student.network import Network
        from stagewise_adapters.student.torch_runtime import torch_predictor

        network = Network.load(model).to(self.torch_device())
        precision = self.settings(Stage.POS).precision
        self._predictor = torch_predictor(network, precision, self.progress)

    def write_optimized(self, model: Path, folder: Path) -> None:
        from stagewise_adapters.student.network import Network

        with needing_optimize_extra():
            from stagewise_adapters.student.int8.converting import convert
        convert(Network.load(model), folder, self.progress)
