"""The best pipeline at each speed from raw Chinese text, as `recommend` finds it.

    python benchmarks/frontier.py [--preset NAME] [-o FIGURE]

Trains whatever STAGEWISE_HOME lacks. Speeds need an idle machine.
"""

import argparse

import stagewise
from common import data_folder, machine

SYSTEMS = ["udpipe", "syntaxnet", "biaffine", "transformer[encoder=google-bert/bert-base-chinese]"]
# Any tolerance brings each stage's fastest system into the shortlist.
TOLERANCE = 0.01


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--preset", default="quick")
    parser.add_argument("-o", "--output", default="frontier.png")
    chosen = parser.parse_args()
    data = data_folder() / "UD_Chinese-GSD"
    result = stagewise.recommend(
        data, systems=SYSTEMS, preset=chosen.preset, tolerance=TOLERANCE, device="cpu", threads=1
    )
    print(f"{machine()}\n{result.verdict}")
    for table in ("stages", "chains", "costs", "confirmation"):
        rows = result.table(table).drop(columns="pipeline", errors="ignore")
        print(rows.to_string(index=False), end="\n\n")
    stagewise.plot("frontier", data, split="dev", width=6.3, output=chosen.output)


if __name__ == "__main__":
    main()
