"""How far parsers' confidences can be trusted on test, from gold tags and from raw text.

    python benchmarks/calibration.py TREEBANK SYSTEM... [--model FOLDER] [--preset NAME]
        [--from STAGE]... [--with STAGE=SYSTEM]...

Trains whatever STAGEWISE_HOME lacks. `--with` supplies the stages that a system does not have.
"""

import argparse
import tempfile
from pathlib import Path

import stagewise
from common import data_folder, machine
from stagewise import Stage
from stagewise.registry.spec import parse_pairs

MEASURES = ("calibration_error", "accuracy_at_50", "accuracy_at_80", "accuracy_at_90")


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("treebank")
    parser.add_argument("systems", nargs="+")
    parser.add_argument("--model")
    parser.add_argument("--preset", default="quick")
    parser.add_argument("--from", dest="starts", action="append")
    parser.add_argument("--with", dest="sources", action="append", default=[])
    arguments = parser.parse_args()
    sources = parse_pairs(arguments.sources)
    print(machine())
    print("| Treebank | System | From | Calibration error | Top 50% | Top 80% | Top 90% | All |")
    for system in arguments.systems:
        for start in map(Stage.named, arguments.starts or ["dependency", "tokenization"]):
            # A database of its own, so that no earlier run is reused.
            with tempfile.TemporaryDirectory() as folder:
                results = stagewise.run(
                    data_folder() / arguments.treebank,
                    system,
                    "dependency",
                    start=start,
                    sources={s: one for s, one in sources.items() if s not in start.upstream},
                    model=arguments.model,
                    preset=arguments.preset,
                    threads=1,
                    db=str(Path(folder, "runs.db")),
                )
            las = "metric == 'LAS' and factor == 'all' and base == 'token' and labels == 'main'"
            row = results.query(las).iloc[0]
            error, *shares = (row[name] for name in (*MEASURES, "precision"))
            cells = [f"{error:.3f}", *(f"{share:.2f}" for share in shares)]
            print("|", " | ".join([arguments.treebank, system, start, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
