"""Counts model loads and CPU time of `recommend` for two toy systems with three stages each."""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from common import machine
from processes import checkout_environment, measure

ROOT = Path(__file__).resolve().parents[1]
TOYS = """
import json
import os
from collections import Counter, defaultdict

from stagewise import NLPSystem, Stage

LAYERS = {Stage.POS: "upos", Stage.LEMMA: "lemmas", Stage.DEPENDENCY: "deprels"}


class Words(NLPSystem):
    stages = set(LAYERS)

    def key(self, form):
        return form

    def train(self, stage, train, dev, folder):
        seen = defaultdict(Counter)
        for sentence in train:
            for form, value in zip(sentence.forms, getattr(sentence, LAYERS[stage])):
                seen[self.key(form)][value] += 1
        table = {key: counts.most_common(1)[0][0] for key, counts in seen.items()}
        (folder / "table.json").write_text(json.dumps(table))

    def load(self, stage, model):
        with open(os.environ["LOADS"], "a") as log:
            print(model, file=log)
        self.table = json.loads((model / "table.json").read_text())

    def predict(self, stage, document):
        def filled(s):
            layers = {LAYERS[stage]: [self.table.get(self.key(form), "X") for form in s.forms]}
            heads = {"heads": [*range(2, len(s) + 1), 0]} if stage is Stage.DEPENDENCY else {}
            return s.replace(**layers, **heads)

        return document.map(filled)


class Endings(Words):
    def key(self, form):
        return form[-2:]
"""


def trial(checkout: Path, data: Path) -> list[tuple[float, int]]:
    """CPU seconds and loads, in an empty home and then once more with everything stored."""
    with tempfile.TemporaryDirectory() as scratch:
        toys, loads = Path(scratch, "toys.py"), Path(scratch, "loads")
        toys.write_text(TOYS)
        command = [sys.executable, "-m", "stagewise", "recommend", str(data), "--threads", "1"]
        command += ["--systems", f"{toys}:Words,{toys}:Endings", "-o", f"{scratch}/pipeline.toml"]
        places = {"STAGEWISE_HOME": scratch, "STAGEWISE_DATABASE_URL": "", "LOADS": str(loads)}
        found = []
        for _ in range(2):
            loads.write_text("")
            cost = measure(command, checkout_environment(checkout) | places)
            found.append((cost.cpu, len(loads.read_text().splitlines())))
        return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=ROOT / "examples" / "sample")
    parser.add_argument("--runs", type=int, default=3, help="runs of each checkout")
    parser.add_argument("--beside", type=Path, metavar="CHECKOUT", help="measure this one too")
    options = parser.parse_args()
    checkouts = [ROOT, *filter(None, [options.beside])]
    # They take turns, so that a change in the machine's load falls on both alike.
    rounds = [[trial(one, options.data) for one in checkouts] for _ in range(options.runs)]
    print(f"{machine()}\n\n| Checkout | Home | Loads | CPU seconds |\n|---|---|--:|--:|")
    for place, checkout in enumerate(checkouts):
        for number, home in enumerate(("empty", "filled")):
            seconds, loads = zip(*(one[place][number] for one in rounds), strict=True)
            print(f"| {checkout} | {home} | {max(loads)} | {statistics.median(seconds):.2f} |")


if __name__ == "__main__":
    main()
