"""Times `stagewise score` beside the official scorer, as whole processes, on a repeated pair."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import data_folder, machine


def measure(command: list[str], runs: int) -> tuple[float, float, float]:
    """The median wall seconds, CPU seconds and peak megabytes."""
    figures = []
    for _ in range(runs):
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            sys.exit(f"{' '.join(command)} failed")
        megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        figures.append((time.perf_counter() - start, usage.ru_utime + usage.ru_stime, megabytes))
    wall, cpu, memory = map(statistics.median, zip(*figures, strict=True))
    return wall, cpu, memory


def repeated_pair(folder: Path, times: int) -> list[str]:
    paths = [folder / "gold.conllu", folder / "system.conllu"]
    for path in paths:
        content = (data_folder() / "scored-pairs/czech-pud" / path.name).read_bytes()
        with path.open("wb") as file:
            file.writelines([content] * times)
    return list(map(str, paths))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="runs of each command")
    parser.add_argument("--copies", type=int, nargs="+", default=[10, 100], help="sizes to time")
    options = parser.parse_args()
    commands = ["udeval -v", "stagewise score", "stagewise score --all"]
    print(machine(), end="\n\n")
    print("| Copies | Command | Seconds | CPU seconds | Peak MB |\n|--:|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for copies in options.copies:
            pair = repeated_pair(Path(folder), copies)
            # The official scorer needs gigabytes beyond the first size.
            for command in commands if copies == options.copies[0] else commands[1:]:
                program, *arguments = command.split()
                path = str(Path(sys.executable).with_name(program))
                wall, cpu, memory = measure([path, *arguments, *pair], options.runs)
                print(
                    f"| {copies} | `{command}` | {wall:.2f} | {cpu:.2f} | {memory:.0f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
