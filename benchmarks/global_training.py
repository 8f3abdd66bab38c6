"""What global training adds to syntaxnet's parser, as LAS on the dev split with gold tags.

    python benchmarks/global_training.py [TREEBANK ...]

One training serves both rows: a model records the dev scores that it had after local pretraining.
Each phase keeps its best epoch on this same split. Models are reused, and no run is stored.
"""

import argparse
import json
import tempfile
from pathlib import Path

import stagewise
from common import data_folder, machine

TREEBANKS = ("UD_Chinese-GSD", "UD_French-ParTUT")


def global_las(data: Path, beam: int, db: str) -> float:
    results = stagewise.run(
        data, "syntaxnet", "dependency", split="dev", options={"beam": beam}, threads=1, db=db
    )
    (las,) = results.query(
        "metric == 'LAS' and base == 'token' and factor == 'all' and labels == 'main'"
    )["f1"]
    return float(las)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("treebanks", nargs="*", default=TREEBANKS)
    treebanks = parser.parse_args().treebanks
    print(machine(), end="\n\n")
    print("| Treebank | Local, greedy | Local, beam 8 | Global, beam 1 | Global, beam 8 | Gain |")
    print("|---|---|---|---|---|---|")
    for treebank in treebanks:
        data = data_folder() / treebank
        (model,) = stagewise.train(data, "syntaxnet", "dependency", threads=1)["model"]
        local = json.loads((Path(model) / "model.json").read_text())["config"]["learned"]["dev_las"]
        with tempfile.TemporaryDirectory() as folder:
            narrow, wide = (global_las(data, n, f"sqlite:///{folder}/runs.db") for n in (1, 8))
        scores = [local["local_greedy"], local["local_beam"], narrow, wide]
        cells = [treebank, *(f"{score:.2f}" for score in scores), f"{wide - scores[0]:+.2f}"]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
