"""Arguments and options that several commands share."""

from typing import Annotated

import typer

from stagewise.cli.output import Format

Data = Annotated[
    str, typer.Argument(metavar="DATA", help="A treebank folder, a single file or module:Class.")
]
OutputFormat = Annotated[Format, typer.Option("--format", help="How to print the results.")]
DatabaseUrl = Annotated[
    str | None,
    typer.Option(
        "--db",
        metavar="URL",
        help="Database URL or SQLite file. Default: STAGEWISE_DATABASE_URL, "
        "or else a file in STAGEWISE_HOME.",
    ),
]
Encoding = Annotated[
    str | None, typer.Option("--encoding", help="Encoding of files that are not Unicode.")
]
AllowTextMismatch = Annotated[
    bool,
    typer.Option(
        "--allow-text-mismatch", help="Score what can be aligned, and count the rest as wrong."
    ),
]
DatasetName = Annotated[
    str | None, typer.Option("--dataset", metavar="LABEL", help="The data set's stored name.")
]
Split = Annotated[str, typer.Option("--split", help="train, dev or test.")]
Preset = Annotated[str, typer.Option("--preset", help="quick, default or paper.")]
Seed = Annotated[int, typer.Option("--seed", min=0, help="Seed for training.")]
Device = Annotated[str, typer.Option("--device", help="auto, cpu or cuda.")]
Threads = Annotated[
    int | None, typer.Option("--threads", min=1, help="CPU threads. Default: all cores.")
]
System = Annotated[
    str,
    typer.Argument(
        metavar="SYSTEM", help="A registered name, module:Class, file.py:Class or a TOML file."
    ),
]
OptionalStage = Annotated[
    str | None, typer.Argument(metavar="[STAGE]", help="Default: every stage.", show_default=False)
]
Start = Annotated[
    str | None, typer.Option("--from", metavar="STAGE", help="The first stage that is not gold.")
]
Sources = Annotated[
    list[str] | None,
    typer.Option(
        "--with",
        metavar="STAGE=SOURCE",
        help="Take an upstream stage from gold, file, a SYSTEM, or autodel:SOURCE.",
    ),
]
Jackknife = Annotated[
    int | None,
    typer.Option("--jackknife", metavar="FOLDS", help="Train on predicted rather than gold input."),
]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="A setting; `stagewise systems SYSTEM` lists them."
    ),
]
Timeout = Annotated[
    float | None,
    typer.Option(
        "--timeout", metavar="SECONDS", help="Stop a system that is silent for this long."
    ),
]
Again = Annotated[bool, typer.Option("--again", help="Measure and store a stored run anew.")]
Base = Annotated[str, typer.Option("--base", help="token, sentence, upos, xpos or deprel.")]
Labels = Annotated[str, typer.Option("--labels", help="main or full.")]
Relevance = Annotated[str, typer.Option("--relevance", help="precision, recall or f1.")]
