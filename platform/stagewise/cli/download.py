"""`stagewise download`."""

import sys
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TransferSpeedColumn

from stagewise.datasets.downloading import describe_licence, download

# How often progress is reported where there is no terminal to draw a bar on.
_LOG_STEP_BYTES = 10_000_000


def command(
    treebank: Annotated[str, typer.Argument(metavar="TREEBANK", help="Such as UD_Chinese-GSD.")],
    release: Annotated[
        str | None, typer.Option(metavar="TAG", help="Such as r2.16. Default: the latest.")
    ] = None,
    url: Annotated[
        str | None,
        typer.Option("--url", help="Base address. Default: STAGEWISE_UD_URL, or else GitHub."),
    ] = None,
    again: Annotated[bool, typer.Option("--again", help="Replace the cached copy.")] = False,
) -> None:
    """Fetch a Universal Dependencies treebank, and print its folder."""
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
                print(f"{treebank}: {done / 1e6:.0f} MB so far", file=sys.stderr)
            received = done

        folder = download(treebank, release, url=url, again=again, progress=show)
    if received:
        print(f"Downloaded {folder.name} ({received / 1e6:.1f} MB).", file=sys.stderr)
    else:
        print(f"{folder.name} is in the cache; --again fetches it anew.", file=sys.stderr)
    print(describe_licence(folder), file=sys.stderr)
    print(folder)
