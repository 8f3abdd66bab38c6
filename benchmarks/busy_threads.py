"""Times `srl`'s training on one thread and by default, alone and beside a busy loop."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import stagewise
from common import data_folder, machine
from processes import checkout_environment, measure

ROOT = Path(__file__).resolve().parents[1]
SENTENCES = 1500


def training_seconds(checkout: Path, data: Path, steps: int, flags: list[str], busy: bool) -> float:
    """As the model's manifest has them, from the start of the worker to its end."""
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if busy:
            rival = stack.enter_context(
                subprocess.Popen([sys.executable, "-c", "while True: pass"])
            )
            stack.callback(rival.kill)
        environment = checkout_environment(checkout) | {"STAGEWISE_HOME": str(home)}
        environment.pop("OMP_NUM_THREADS", None)
        command = [sys.executable, "-m", "stagewise", "train", str(data), "srl", "srl"]
        measure([*command, "--preset", "quick", "--set", f"steps={steps}", *flags], environment)
        (manifest,) = home.glob("models/srl/*/stagewise-model.json")
        return json.loads(manifest.read_text())["training"]["wall_seconds"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--runs", type=int, default=3, help="runs of each case")
    parser.add_argument("--beside", type=Path, metavar="CHECKOUT", help="time this one too, idle")
    options = parser.parse_args()
    cases = {
        "busy | `--threads 1`": (ROOT, ["--threads", "1"], True),
        "busy | default": (ROOT, [], True),
        "busy | `--threads 2`": (ROOT, ["--threads", "2"], True),
        "idle | default": (ROOT, [], False),
    }
    if options.beside:
        cases[f"idle | default, in {options.beside}"] = (options.beside, [], False)
    source = data_folder() / "UP_English-EWT" / "en_ewt-up-dev.conllu"
    seconds: dict[str, list[float]] = {name: [] for name in cases}
    with tempfile.TemporaryDirectory() as folder:
        sentences = stagewise.read_document(source)[:SENTENCES]
        Path(folder, "train.conllu").write_text(stagewise.to_conllu(sentences), encoding="utf-8")
        for _ in range(options.runs):
            for name, (checkout, flags, busy) in cases.items():
                found = training_seconds(checkout, Path(folder), options.steps, flags, busy)
                seconds[name].append(found)
    print(f"{machine()}\n\n| Machine | Threads | Median seconds | All |\n|---|---|--:|---|")
    for name, found in seconds.items():
        print(f"| {name} | {statistics.median(found):.1f} | {found} |")


if __name__ == "__main__":
    main()
