from typing import Annotated

import typer

from stagewise.cli import options as shared
from stagewise.cli.output import Format
from stagewise.cli.summary import print_results
from stagewise.experiments.commands import run
from stagewise.registry.spec import parse_pairs


def command(
    data: shared.Data,
    system: shared.System,
    stage: shared.OptionalStage = None,
    split: shared.Split = "test",
    start: shared.Start = None,
    sources: shared.Sources = None,
    jackknife: shared.Jackknife = None,
    model: Annotated[
        str | None, typer.Option(metavar="PATH", help="Use this model, and train none.")
    ] = None,
    preset: shared.Preset = "default",
    settings: shared.Settings = None,
    seed: shared.Seed = 1,
    device: shared.Device = "auto",
    threads: shared.Threads = None,
    timeout: shared.Timeout = None,
    name: Annotated[
        str | None, typer.Option(metavar="LABEL", help="The system's stored name.")
    ] = None,
    dataset: shared.DatasetName = None,
    again: shared.Again = False,
    allow_text_mismatch: shared.AllowTextMismatch = False,
    encoding: shared.Encoding = None,
    db: shared.DatabaseUrl = None,
    output_format: shared.OutputFormat = Format.TABLE,
) -> None:
    """Evaluate a system and store its scores. Trains first if there is no model."""
    results = run(
        data,
        system,
        stage,
        split=split,
        start=start,
        sources=parse_pairs(sources or (), "--with STAGE=SOURCE"),
        jackknife=jackknife,
        model=model,
        preset=preset,
        options=parse_pairs(settings or (), "--set KEY=VALUE"),
        seed=seed,
        device=device,
        threads=threads,
        timeout=timeout,
        name=name,
        dataset=dataset,
        again=again,
        allow_text_mismatch=allow_text_mismatch,
        encoding=encoding,
        db=db,
    )
    print_results(results, output_format)
