from stagewise.cli import options as shared
from stagewise.cli.output import Format, print_frame
from stagewise.experiments.commands import train
from stagewise.registry.spec import parse_pairs


def command(
    data: shared.Data,
    system: shared.System,
    stage: shared.OptionalStage = None,
    start: shared.Start = None,
    sources: shared.Sources = None,
    jackknife: shared.Jackknife = None,
    preset: shared.Preset = "default",
    settings: shared.Settings = None,
    seed: shared.Seed = 1,
    device: shared.Device = "auto",
    threads: shared.Threads = None,
    timeout: shared.Timeout = None,
    encoding: shared.Encoding = None,
    output_format: shared.OutputFormat = Format.TABLE,
) -> None:
    """Train the models that `run` would need, and print where they are."""
    models = train(
        data,
        system,
        stage,
        start=start,
        sources=parse_pairs(sources or (), "--with STAGE=SOURCE"),
        jackknife=jackknife,
        preset=preset,
        options=parse_pairs(settings or (), "--set KEY=VALUE"),
        seed=seed,
        device=device,
        threads=threads,
        timeout=timeout,
        encoding=encoding,
    )
    print_frame(models.drop(columns=["model_hash"] * output_format.for_people), output_format)
