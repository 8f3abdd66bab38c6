from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TransferSpeedColumn

from stagewise import download
from stagewise.cli.command import Arguments, command_for
from stagewise.cli.flags import Flag
from stagewise.cli.printing.output import Format, print_rows, print_text
from stagewise.datasets.downloading import describe_licence
from stagewise.support.progress import say
from stagewise.support.terminal import printable_line

# How often progress is reported where there is no terminal to draw a bar on.
_LOG_STEP_BYTES = 10_000_000


@command_for(
    download,
    examples=["stagewise download UD_Chinese-GSD --release r2.16"],
    flags={
        "treebank": Flag("Such as UD_Chinese-GSD.", "TREEBANK"),
        "release": Flag("Such as r2.16. Default: the latest.", "TAG", spelling=["--release"]),
        "url": Flag("Base address. Default: STAGEWISE_UD_URL, or else GitHub.", "URL"),
        "again": Flag("Fetch it anew, and update the cached copy."),
        "progress": None,
    },
)
def command(arguments: Arguments, output_format: Format = Format.TABLE) -> None:
    """Fetch a Universal Dependencies treebank, and print its folder."""
    treebank = printable_line(arguments["treebank"])
    console = Console(stderr=True)
    columns = TextColumn(treebank, markup=False), BarColumn(), DownloadColumn()
    received = 0
    with Progress(
        *columns,
        TransferSpeedColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task("", total=None)

        def show(done: int, total: int | None) -> None:
            nonlocal received
            bar.update(task, completed=done, total=total)
            if bar.disable and done // _LOG_STEP_BYTES > received // _LOG_STEP_BYTES:
                say(f"{treebank}: {done / 1e6:.0f} MB so far")
            received = done

        folder = download(**arguments, progress=show)
    if received:
        say(f"Downloaded {folder.name} ({received / 1e6:.1f} MB).")
    else:
        say(f"{folder.name} is in the cache; --again fetches it anew.")
    say(describe_licence(folder))
    if output_format is Format.TABLE:
        print_text(str(folder))
    else:
        print_rows(["folder"], [[str(folder)]], output_format)
