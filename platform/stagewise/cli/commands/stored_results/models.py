from stagewise import stored_models
from stagewise.cli.command import Arguments, command_for
from stagewise.cli.flags import Flag
from stagewise.cli.printing.output import Format, print_frame
from stagewise.models.manifest import models_folder


@command_for(
    stored_models,
    examples=["stagewise models", "stagewise models --prune"],
    flags={"prune": Flag("Remove the models that no database, pipeline file or command needs.")},
)
def command(arguments: Arguments, output_format: Format = Format.TABLE) -> None:
    """List the stored models, with their size, training data and runs."""
    models = stored_models(**arguments)
    if not output_format.for_people:
        print_frame(models, output_format)
        return
    home = f"{models_folder()}/"
    explained = models.dropna(subset="reason")
    notes = [f"The folders are in {home}"] + [
        f"{path.removeprefix(home)} stays: {reason}"
        for path, reason in zip(explained["model"], explained["reason"], strict=True)
    ]
    shown = models.drop(columns="reason").assign(
        runs=[", ".join(map(str, runs)) for runs in models["runs"]],
        model=[path.removeprefix(home) for path in models["model"]],
    )
    names = {"trained_on": "trained on", "train_words": "words", "megabytes": "MB"}
    print_frame(shown.rename(columns=names), output_format, notes=notes)
