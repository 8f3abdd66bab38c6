"""Measures reading a treebank at growing sizes, and refusing files that pass a limit."""

import argparse
import gzip
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from common import data_folder, machine

READ = """
import sys, stagewise
try:
    document = stagewise.read_document(sys.argv[1])
    if sys.argv[2] == "sentences":
        document.sentences
    print(f"{document.word_count:,} words")
except stagewise.InputError as error:
    print("Refused:", str(error).partition(" over ")[2])
"""


def word(number: int, form: str = "w", deps: str = "_", rest: str = "") -> str:
    return f"{number}\t{form}\t_\tX\t_\t_\t{number - 1}\tdep\t{deps}\t_{rest}\n"


def sentence(length: int, **cells: str) -> str:
    return "".join(word(number, **cells) for number in range(1, length + 1)) + "\n"


def oversized() -> Iterator[tuple[str, str]]:
    """What is repeated to make each file."""
    yield "One-word sentences", sentence(1)
    yield "Twenty-word sentences", sentence(20)
    yield "Comments", "#\n" * 1000 + sentence(1)
    yield "Long forms", sentence(20, form="w" * 1000)
    yield "Enhanced edges", sentence(20, deps="|".join(["1:a"] * 1000))
    yield "Semantic arguments", sentence(20, rest="\tgo.01" + "\tA0" * 20)
    yield "A million columns", sentence(1, rest="\tgo.01" + "\t_" * 1_100_000) * 2


def measure(path: Path, wanted: str) -> str:
    command = [sys.executable, "-c", READ, str(path), wanted]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        result = process.stdout.read() if process.stdout else ""
        usage = os.wait4(process.pid, 0)[2]
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return f"{result.strip()} | {usage.ru_utime + usage.ru_stime:.1f} | {megabytes:,.0f}"


def write_copies(path: Path, content: bytes, copies: int) -> None:
    path.write_bytes(gzip.compress(content, 1) * copies)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--copies", type=int, nargs="*", default=[10, 100, 268], help="of PUD")
    options = parser.parse_args()
    print(machine(), end="\n\n")
    print("| File | Result | CPU seconds | Peak MB |\n|---|---|--:|--:|")
    treebank = (data_folder() / "scored-pairs/czech-pud/gold.conllu").read_bytes()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "file.conllu.gz"
        for copies in options.copies:
            write_copies(path, treebank, copies)
            for wanted in ("columns", "sentences"):
                print(
                    f"| Czech PUD × {copies}, as {wanted} | {measure(path, wanted)} |", flush=True
                )
        for name, text in oversized():
            unit = text.encode() * max(1, 2_000_000 // len(text))
            write_copies(path, unit, 300_000_000 // len(unit))
            print(f"| {name}, 300 MB | {measure(path, 'columns')} |", flush=True)


if __name__ == "__main__":
    main()
