"""LAS against speed from raw text, on test: students, their teacher, and the other systems.

    python benchmarks/frontier.py chinese -o docs/frontier.png
    python benchmarks/frontier.py english

It trains whatever STAGEWISE_HOME lacks, which takes hours. `--train NAME` makes only that pipeline,
so that several can train at once. The timing needs an idle machine.
"""

import argparse
import json
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median

import pandas as pd

import stagewise
from common import data_folder, machine
from stagewise.annotation.pipeline_loading import deployed_pipeline
from stagewise.exports.measuring import megabytes
from stagewise.figures.canvas import Canvas, log_x, styled
from stagewise.models.manifest import MANIFEST
from stagewise.registry.resolver import Resolver
from stagewise_adapters.neural.joint.ends import running_text

# The treebank, the prefix of its raw text's files, and the settings of its teacher.
LANGUAGES = {
    "chinese": ("UD_Chinese-GSD", "zh", "encoder=google-bert/bert-base-chinese"),
    "english": (
        "UD_English-EWT",
        "en",
        "encoder=FacebookAI/roberta-base,preset=quick",
    ),
}
REFERENCE, TEACHER = "udpipe quick", "transformer int8"
# Speeds are those of a long text, and the teacher's would take too long on more.
TIMED_WORDS = 12_000
ON_ONE_CORE = {"device": "cpu", "threads": 1}


class Pipelines:
    """Makes each pipeline of one language, or finds it made."""

    def __init__(self, language: str) -> None:
        treebank, prefix, teacher = LANGUAGES[language]
        self.data = data_folder() / treebank
        self.text = sorted((data_folder() / "raw-text").glob(f"{prefix}-*.txt.xz"))
        self.folder = stagewise.home_folder() / "frontier" / language
        self.folder.mkdir(parents=True, exist_ok=True)
        self.makers: dict[str, Callable[[Path], object]] = {
            REFERENCE: partial(self._train, "udpipe[preset=quick]"),
            "transformer": partial(self._train, f"transformer[{teacher}]"),
            TEACHER: partial(self._optimize, "transformer"),
            "student": partial(self._distill, "default"),
            "student int8": partial(self._optimize, "student"),
        }
        if language == "chinese":
            behind = {"start": "tokenization", "sources": {"tokenization": "syntaxnet"}}
            self.makers |= {
                "syntaxnet": partial(self._train, "syntaxnet"),
                "syntaxnet + biaffine": partial(self._train, "biaffine", **behind),
                "student quick": partial(self._distill, "quick"),
                "student quick int8": partial(self._optimize, "student quick"),
                "student paper": partial(self._distill, "paper"),
                "student paper int8": partial(self._optimize, "student paper"),
            }

    def get(self, name: str) -> Path:
        path = self.folder / (name.replace(" ", "-") + ("" if "int8" in name else ".toml"))
        if not path.exists():
            self.makers[name](path)
        return path

    def _train(self, system: str, path: Path, **chain: object) -> None:
        stagewise.train(self.data, system, output=path, **chain, **ON_ONE_CORE)

    def _distill(self, preset: str, path: Path) -> None:
        table = stagewise.distill(
            self.get(TEACHER),
            self.data,
            text=self.text,
            output=path,
            preset=preset,
            no_gold_only=preset != "quick",
            **ON_ONE_CORE,
        )
        print(table.attrs["verdict"], *table.attrs["notes"], sep="\n")

    def _optimize(self, name: str, path: Path) -> None:
        """`export` refuses it if it loses over 0.3 points on dev."""
        stagewise.export(self.get(name), path, optimize=True, data=self.data, threads=1)


def training_minutes(path: Path) -> float | None:
    parts = deployed_pipeline(Resolver(None), path).parts.values()
    manifests = {part.model.path / MANIFEST for part in parts}
    trainings = [json.loads(file.read_bytes()).get("training") for file in manifests]
    return sum(one["cpu_seconds"] for one in trainings) / 60 if all(trainings) else None


def measure(paths: dict[str, Path], test: stagewise.Document, rounds: int) -> pd.DataFrame:
    """The pipelines take turns, so that a change in the machine's speed falls on all alike."""
    timed = test[: round(len(test) * min(1, TIMED_WORDS / test.word_count))]
    text, rows = running_text(timed), {}
    with ExitStack() as stack:
        loaded = {
            name: stack.enter_context(stagewise.Pipeline(path, **ON_ONE_CORE))
            for name, path in paths.items()
        }
        for name, pipeline in loaded.items():
            found = stagewise.Document(pipeline.annotate(running_text(test)))
            scores = stagewise.score(test, found).set_index("metric")["f1"]
            rows[name] = {
                **scores[["Sentences", "Words", "UPOS", "LAS"]],
                "MB": megabytes(deployed_pipeline(Resolver(None), paths[name])),
                "minutes": training_minutes(paths[name]),
            }
        seconds: dict[str, list[float]] = {name: [] for name in loaded}
        for _ in range(rounds):
            for name, pipeline in loaded.items():
                start = time.perf_counter()
                list(pipeline.annotate(text))
                seconds[name].append(time.perf_counter() - start)
    table = pd.DataFrame.from_dict(rows, orient="index")
    table["words/s"] = [timed.word_count / median(own) for own in seconds.values()]
    for name in REFERENCE, TEACHER:
        table[f"against {name}"] = table["words/s"] / table.loc[name, "words/s"]
    return table.sort_values("LAS", ascending=False)


def draw(table: pd.DataFrame, title: str, output: Path) -> None:
    """A student is drawn only in its optimised form, which has about the same score."""
    table = table[[name.endswith("int8") or "student" not in name for name in table.index]]
    with styled():
        canvas = Canvas(5.5, height=2.7)
        (axes,) = canvas.panels
        best = table[table["words/s"] >= table["words/s"].cummax()]
        axes.step(best["words/s"], best["LAS"], where="pre", color="black", linewidth=0.7)
        for name, row in table.iterrows():
            place = row["words/s"], row["LAS"]
            axes.plot(*place, "o", color="#d55e00" if "student" in name else "#0072b2")
            # The label goes left if a faster pipeline has about the same score.
            level = (table["LAS"] - row["LAS"]).abs() < 1
            is_left = (table["words/s"][level] > row["words/s"]).any()
            rise = -8 if is_left and name not in best.index else 3  # clear of the steps
            offset, side = ((-5, rise), "right") if is_left else ((5, rise), "left")
            axes.annotate(name, place, offset, textcoords="offset points", ha=side, fontsize=7)
        log_x(axes)
        axes.margins(x=0.3, y=0.1)
        axes.grid(axis="y")
        canvas.label("Words per second on one thread (log scale)", "LAS from raw text")
        canvas.finish(title).savefig(output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("language", choices=LANGUAGES)
    parser.add_argument("--train", action="append", metavar="NAME", help="make it, and stop")
    parser.add_argument("--rounds", type=int, default=5, help="of timing, whose median counts")
    parser.add_argument("-o", "--output", type=Path, help="a figure to draw")
    chosen = parser.parse_args()
    pipelines = Pipelines(chosen.language)
    paths = {name: pipelines.get(name) for name in chosen.train or pipelines.makers}
    if chosen.train:
        return
    dataset = stagewise.ConlluDataset(pipelines.data)
    table = measure(paths, dataset.read("test"), chosen.rounds)
    print(machine(), table.round(2).to_string(), sep="\n")
    if chosen.output:
        draw(table, f"{pipelines.data.name}, test", chosen.output)


if __name__ == "__main__":
    main()
