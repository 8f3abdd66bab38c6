"""The recommended hybrid against the best single system, from raw text.

    python benchmarks/hybrids.py [TREEBANK ...]

Trains whatever STAGEWISE_HOME lacks, which from nothing takes over an hour on two cores.
"""

import sys

import stagewise
from common import data_folder, machine

SYSTEMS = "udpipe,syntaxnet,biaffine,ensemble"


def main() -> None:
    print(machine())
    for treebank in sys.argv[1:] or ["UD_Chinese-GSD", "UD_French-ParTUT"]:
        result = stagewise.recommend(data_folder() / treebank, systems=SYSTEMS, threads=1)
        print(f"\n{treebank}: {result.pipeline}\n{result.verdict}")
        for table in ("stages", "costs", "confirmation"):
            print(result.table(table).to_string(index=False))


if __name__ == "__main__":
    main()
