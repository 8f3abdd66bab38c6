"""The best pipeline at each speed from raw Chinese text, as `recommend` finds it.

    python benchmarks/frontier.py [--model FOLDER] [-o FIGURE]

Trains whatever STAGEWISE_HOME lacks, which from nothing takes about 100 CPU minutes. `--model` is a
`transformer` that was trained elsewhere with the same settings. Speeds need an idle machine.
"""

import argparse

import stagewise
from common import data_folder, machine

OTHERS = ["udpipe", "syntaxnet[preset=quick]", "biaffine[preset=quick]"]
# Any tolerance brings each stage's fastest system into the shortlist.
TOLERANCE = 0.01


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--model")
    parser.add_argument("-o", "--output", default="frontier.png")
    chosen = parser.parse_args()
    setting = f"model={chosen.model}" if chosen.model else "encoder=google-bert/bert-base-chinese"
    data = data_folder() / "UD_Chinese-GSD"
    systems = [*OTHERS, f"transformer[{setting}]"]
    result = stagewise.recommend(
        data, systems=systems, tolerance=TOLERANCE, device="cpu", threads=1
    )
    print(f"{machine()}\n{result.verdict}")
    for table in ("stages", "chains", "costs", "confirmation"):
        rows = result.table(table).drop(columns="pipeline", errors="ignore")
        print(rows.to_string(index=False), end="\n\n")
    stagewise.plot("frontier", data, split="dev", output=chosen.output)


if __name__ == "__main__":
    main()
