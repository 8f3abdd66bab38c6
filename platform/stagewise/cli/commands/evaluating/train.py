from stagewise import train
from stagewise.cli.command import Arguments, command_for
from stagewise.cli.flags import like
from stagewise.cli.printing.output import Format, print_frame
from stagewise.cli.printing.planned_work import print_work
from stagewise.support.progress import say


@command_for(
    train,
    examples=[
        "stagewise train UD_Chinese-GSD udpipe pos --preset quick",
        "stagewise train UD_Chinese-GSD udpipe -o udpipe.toml",
    ],
    flags={"output": like("output", "Write a pipeline file, for `annotate`, `export` or `serve`.")},
)
def command(arguments: Arguments, output_format: Format = Format.TABLE) -> None:
    """Train the models that `run` would need, and print where they are."""
    models = train(**arguments)
    if arguments["dry_run"]:
        print_work(models, output_format)
        return
    shown = models.drop(columns="model_hash") if output_format.for_people else models
    print_frame(shown, output_format)
    if arguments["output"] is None and len(models):
        say("For a pipeline file to deploy, run this again with -o FILE. Nothing is trained twice.")
