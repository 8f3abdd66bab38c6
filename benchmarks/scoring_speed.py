"""Times `stagewise score` beside the official scorer, as whole processes, on a repeated pair."""

import argparse
import os
import statistics
import sys
import tempfile
from pathlib import Path

from common import data_folder, machine
from processes import Cost, checkout_environment, measure

OFFICIAL = "`udeval -v`"

Command = tuple[list[str], dict[str, str]]


def repeated_pair(folder: Path, times: int) -> list[str]:
    paths = [folder / "gold.conllu", folder / "system.conllu"]
    for path in paths:
        content = (data_folder() / "scored-pairs/czech-pud" / path.name).read_bytes()
        with path.open("wb") as file:
            file.writelines([content] * times)
    return list(map(str, paths))


def commands(beside: Path | None) -> dict[str, Command]:
    found = {OFFICIAL: ([str(Path(sys.executable).with_name("udeval")), "-v"], dict(os.environ))}
    checkouts = {"": Path(__file__).parents[1]} | ({f" in {beside}": beside} if beside else {})
    for arguments in ("score", "score --all"):
        for place, checkout in checkouts.items():
            command = [sys.executable, "-m", "stagewise", *arguments.split()]
            found[f"`stagewise {arguments}`{place}"] = command, checkout_environment(checkout)
    return found


def median_costs(timed: dict[str, Command], pair: list[str], runs: int) -> dict[str, Cost]:
    """The commands take turns, so that a change in the machine's load falls on all alike."""
    costs: dict[str, list[Cost]] = {name: [] for name in timed}
    for _ in range(runs):
        for name, (command, environment) in timed.items():
            costs[name].append(measure([*command, *pair], environment))
    return {
        name: Cost(*map(statistics.median, zip(*own, strict=True))) for name, own in costs.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="runs of each command")
    parser.add_argument("--copies", type=int, nargs="+", default=[10, 100], help="sizes to time")
    parser.add_argument("--beside", type=Path, metavar="CHECKOUT", help="time this one too")
    options = parser.parse_args()
    timed = commands(options.beside)
    print(machine(), end="\n\n")
    print("| Copies | Command | Seconds | CPU seconds | Peak MB | Times as fast | By CPU time |")
    print("|--:|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for copies in options.copies:
            costs = median_costs(timed, repeated_pair(Path(folder), copies), options.runs)
            official = costs.get(OFFICIAL)
            for name, (wall, cpu, memory) in costs.items():
                gain = f"{official.wall / wall:.1f} | {official.cpu / cpu:.1f}" if official else "|"
                print(f"| {copies} | {name} | {wall:.2f} | {cpu:.2f} | {memory:.0f} | {gain} |")
            # The official scorer needs gigabytes beyond the first size.
            timed.pop(OFFICIAL, None)


if __name__ == "__main__":
    main()
