"""How each parameter of the public functions is spelt and explained on the command line."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

import click

from stagewise.cli.printing.output import Format
from stagewise.core.stages import Stage


class Section(StrEnum):
    """The headings of `--help`, in order."""

    MAIN = "Options"
    SCORE = "Which score"
    SYSTEM = "System and training"
    DATA = "Data"
    RESOURCES = "Resources"
    RESULTS = "Results"


@dataclass(frozen=True)
class Flag:
    help: str
    # What the help calls the value. A switch has none.
    value: str | None = None
    section: Section = Section.MAIN
    # By default, a parameter that Python takes by position is an argument, and any other is
    # `--its-name`.
    spelling: Sequence[str] = ()
    # A type, or one of Click's, such as a range.
    kind: Any = str
    repeats: bool = False
    # Makes what was typed into what the function takes.
    parse: Callable[[Any], Any] | None = None


def pairs(help: str, spelling: str, value: str, section: Section = Section.MAIN) -> Flag:
    """A repeatable `--flag KEY=VALUE` that becomes a dictionary."""

    def parse(typed: Sequence[str]) -> dict[str, str]:
        from stagewise.registry.spec import parse_pairs

        return parse_pairs(typed, f"{spelling} {value}")

    return Flag(help, value, section, [spelling], repeats=True, parse=parse)


COUNT = click.IntRange(min=1)

# By the parameter's name in Python. A command's module holds those that it alone has.
FLAGS = {
    "data": Flag("A treebank folder, a single file or module:Class.", "DATA"),
    "system": Flag(
        "A name from `stagewise systems`, module:Class, file.py:Class or a TOML file.", "SYSTEM"
    ),
    "stage": Flag(f"One of {', '.join(Stage)}. Default: every stage.", "STAGE"),
    "pipeline": Flag("A pipeline file or an exported folder.", "PIPELINE"),
    "start": Flag(
        "The first stage to predict. Earlier ones come from the gold annotation.",
        "STAGE",
        spelling=["--from"],
    ),
    "sources": pairs(
        "Take an earlier stage from gold, a SYSTEM, or file (the data's automatic columns). "
        "autodel:SOURCE blanks the wrong arcs of that source.",
        "--with",
        "STAGE=SOURCE",
    ),
    "metric": Flag(
        "Default: the last stage's headline metric, such as LAS.", "METRIC", Section.SCORE
    ),
    "base": Flag("Average over: token, sentence, upos, xpos or deprel.", "BASE", Section.SCORE),
    "labels": Flag(
        "main scores nsubj:pass as nsubj; full keeps the subtype.", "main|full", Section.SCORE
    ),
    "relevance": Flag("precision, recall or f1.", "NAME", Section.SCORE),
    "plugin": Flag("Your own metrics and factors.", "FILE.py", Section.SCORE, repeats=True),
    "mapping": Flag(
        "Rename the system's tags and labels: a TOML file, ud-v1-to-v2 or penn-to-upos.",
        "FILE_OR_NAME",
        Section.SCORE,
        repeats=True,
    ),
    "by": Flag(
        "Also break scores down by this factor, such as meta:genre or feats:Case.",
        "FACTOR",
        Section.SCORE,
        repeats=True,
    ),
    "model": Flag("Use this model, and train none.", "PATH", Section.SYSTEM),
    "preset": Flag(
        "A group of settings: quick (small models), default or paper.", "NAME", Section.SYSTEM
    ),
    "options": pairs(
        "A setting; `stagewise systems SYSTEM` lists them.", "--set", "KEY=VALUE", Section.SYSTEM
    ),
    "seed": Flag("Seed for training.", "N", Section.SYSTEM, kind=click.IntRange(min=0)),
    "jackknife": Flag(
        "Train on predicted rather than gold input.", "FOLDS", Section.SYSTEM, kind=int
    ),
    "train_on": Flag(
        "Train on this treebank or file instead; several are joined.",
        "DATA",
        Section.DATA,
        repeats=True,
    ),
    "train_size": Flag("Train on a sample of this many sentences.", "N", Section.DATA, kind=COUNT),
    "folds": Flag("Cross-validate over all the sentences.", "K", Section.DATA, kind=int),
    "systems": Flag(
        "Only these stored systems; * stands for any text.", "A,B", repeats=True, parse=",".join
    ),
    "split": Flag("train, dev, test, or cv for runs with --folds.", "SPLIT", Section.DATA),
    "dataset": Flag("The data set's stored name.", "LABEL", Section.DATA),
    "encoding": Flag(
        "Encoding of the data. Default: its byte order mark, or else UTF-8.", "NAME", Section.DATA
    ),
    "text_field": Flag("The field of a record that holds its text.", "NAME", Section.DATA),
    "allow_text_mismatch": Flag(
        "Score what can be aligned, and count the rest as wrong.", section=Section.DATA
    ),
    "device": Flag("auto, cpu or cuda.", "DEVICE", Section.RESOURCES),
    "threads": Flag(
        "CPU threads. Default: all cores; in training, the idle ones.",
        "N",
        Section.RESOURCES,
        kind=COUNT,
    ),
    "timeout": Flag(
        "Stop a system that is silent for this long.", "SECONDS", Section.RESOURCES, kind=float
    ),
    "name": Flag("The system's stored name.", "LABEL", Section.RESULTS),
    "display": Flag(
        "Show a system or data set as TEXT. Or a TOML file with a [display] table.",
        "NAME=TEXT",
        Section.RESULTS,
        repeats=True,
    ),
    "dry_run": Flag("List the work and estimate its time; store nothing."),
    "yes": Flag("Do not ask."),
    "again": Flag("Measure and store a stored run anew.", section=Section.RESULTS),
    "confidence": Flag(
        "Write the chance that each word's head and label are right.", section=Section.RESULTS
    ),
    "output": Flag("The file to write.", "FILE", Section.RESULTS, ["-o", "--output"], Path),
    "overwrite": Flag(
        "Replace a file that Stagewise did not write, or that was edited.", section=Section.RESULTS
    ),
    "db": Flag(
        "Database URL or SQLite file. Default: STAGEWISE_DATABASE_URL, "
        "or else a file in STAGEWISE_HOME.",
        "URL",
        Section.RESULTS,
    ),
    "output_format": Flag(
        "table, json, csv, markdown or latex.",
        "FORMAT",
        Section.RESULTS,
        ["--format"],
        click.Choice([choice.value for choice in Format]),
        parse=Format,
    ),
}


def like(name: str, help: str, **changes: Any) -> Flag:
    """A shared flag that one command explains in its own way."""
    return replace(FLAGS[name], help=help, **changes)


# For the commands that read stored runs.
STORED_FLAGS = {
    "data": like("data", "A treebank folder, a file, module:Class or a stored name."),
    "split": like(
        "split",
        "train, dev, test, or cv for --folds. Default: the only one with runs, or else test.",
    ),
}
# For those that also test them: `compare`, `rank` and `plot`.
RANKING_FLAGS = STORED_FLAGS | {
    "data": like("data", "A treebank, or its stored name.", repeats=True),
    "metric": replace(FLAGS["metric"], repeats=True),
    "start": like("start", "Only runs in which this is the first stage that is not gold."),
    "resamples": Flag("Bootstrap resamples for tests and intervals.", "N", kind=COUNT),
    "seed": Flag("Seed for resampling.", "N", kind=click.IntRange(min=0)),
}
