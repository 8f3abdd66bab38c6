from pathlib import Path

from stagewise import verify
from stagewise.bundles.verifying import REPRODUCED, SKIPPED
from stagewise.cli.command import Arguments, command_for
from stagewise.cli.flags import Flag, Section, like
from stagewise.cli.printing.output import Format, print_frame
from stagewise.storage.history.latest import name_runs
from stagewise.support.errors import StagewiseError


@command_for(
    verify,
    examples=[
        "stagewise verify study.zip --data treebanks",
        "stagewise verify study.zip --data UD_French-ParTUT --retrain",
    ],
    flags={
        "file": Flag("What `bundle` wrote.", "STUDY.zip", kind=Path),
        "data": Flag(
            "Your copy of a treebank, or a folder of them. Default: the bundle's, or else here.",
            "FOLDER",
            Section.DATA,
            repeats=True,
        ),
        "retrain": Flag("Also train and run each system again. This runs the bundle's code."),
        "threads": like("threads", "CPU threads for --retrain. Default: as many as the authors'."),
    },
)
def command(arguments: Arguments, output_format: Format = Format.TABLE) -> None:
    """Compute a bundle's scores again, and fail if any is not reproduced."""
    checks = verify(**arguments)
    shown, notes = checks, []
    if output_format.for_people:
        hidden = ["figures", "differing", "reason"] + ([] if arguments["retrain"] else ["check"])
        shown = checks.drop(columns=hidden)
        for reason, rows in checks.groupby("reason", sort=False):
            notes.append(f"{name_runs(rows['run_id']).capitalize()}: {reason}.")
        compared = checks[checks["status"] != SKIPPED]
        if total := compared["figures"].sum():
            notes.append(f"{total - compared['differing'].sum():,} of {total:,} figures are equal.")
    print_frame(shown, output_format, notes=notes)
    if not checks.attrs["verified"]:
        failed = checks.loc[~checks["status"].isin([REPRODUCED, SKIPPED]), "run_id"]
        raise StagewiseError(f"not reproduced: {name_runs(failed)}")
