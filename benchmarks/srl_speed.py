"""The labeller's speed against the same model in float32, unfused and with unsorted batches.

    python benchmarks/srl_speed.py [--preset default] [--device cpu] [--rounds 3]

A word counts once for each predicate of its sentence, and padding does not count. The two take
turns, so that a change in the machine's load falls on both. On a CPU the clock is CPU time.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import torch

from common import data_folder, machine
from stagewise import ConlluDataset, Document, Stage
from stagewise_adapters.neural.training import Trainer
from stagewise_adapters.srl import SRL

VARIANTS = {
    "srl": {},
    "baseline": {"precision": "float32", "fused_attention": False, "sorted_batches": False},
}


def clock():
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
        return time.perf_counter()
    return time.process_time()


class TimedTrainer(Trainer):
    def fit(self, model, **options):
        start = clock()
        scores = super().fit(model, **options)
        self.seconds = clock() - start
        return scores


class TimedSRL(SRL):
    """Times the training loop, without the preparation of the data."""

    def trainer(self, stage, folder):
        precision = self.settings(stage).precision
        self.timed = TimedTrainer(folder, device=self.torch_device(), precision=precision)
        return self.timed


def frame_words(document):
    return sum(len(sentence) * len(sentence.predicates) for sentence in document)


def measure(system, train, test):
    """Words per second in one epoch of training, and in the whole of `predict`."""
    with tempfile.TemporaryDirectory() as folder:
        system.train(Stage.SRL, train, None, Path(folder))
        system.load(Stage.SRL, Path(folder))
    start = clock()
    system.predict(Stage.SRL, test)
    return frame_words(train) / system.timed.seconds, frame_words(test) / (clock() - start)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--preset", default="default")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--rounds", type=int, default=3, help="after one to warm up")
    parser.add_argument("--every", type=int, default=40, help="take one sentence in so many")
    arguments = parser.parse_args()
    dataset = ConlluDataset(data_folder() / "UP_English-EWT")
    train = Document(dataset.read("train")[:: arguments.every])
    test = Document(dataset.read("dev")[:: max(1, arguments.every // 8)])

    speeds = {name: [] for name in VARIANTS}
    for _ in range(arguments.rounds + 1):
        for name, options in VARIANTS.items():
            system = TimedSRL()
            options = {**options, "epochs": 1, "min_batches": 1, "window": None}
            system.configure(preset=arguments.preset, options=options, device=arguments.device)
            speeds[name].append(measure(system, train, test))

    print(f"{machine()}; {arguments.device}, one thread, preset {arguments.preset}")
    print(f"{frame_words(train):,} words to train on, {frame_words(test):,} to label\n")
    print("| Words per second | srl | Baseline | Ratio |\n|---|---|---|---|")
    for column, task in enumerate(("Training", "Inference")):
        fast, slow = (statistics.median(r[column] for r in rs[1:]) for rs in speeds.values())
        print(f"| {task} | {fast:,.0f} | {slow:,.0f} | {fast / slow:.1f} |")


if __name__ == "__main__":
    main()
