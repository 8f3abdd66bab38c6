"""Runs the commands of docs/own-domain.md, which end by checking the advice on unseen sentences.

    python benchmarks/own_domain.py [PAGE]

Prints each command with its results; progress and warnings go to standard error. Trains whatever
STAGEWISE_HOME lacks, and adds no runs to the usual database.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from common import data_folder, machine

GUIDE = Path(__file__).resolve().parents[1] / "docs" / "own-domain.md"
TREEBANKS = ("UD_French-ParTUT", "UD_French-Sequoia")


def main() -> None:
    print(machine())
    page = Path(sys.argv[1] if sys.argv[1:] else GUIDE).read_text(encoding="utf-8")
    program = f'stagewise() {{ {shlex.quote(sys.executable)} -m stagewise "$@"; }}\n'
    with tempfile.TemporaryDirectory() as folder:
        for name in TREEBANKS:
            Path(folder, name).symlink_to((data_folder() / name).resolve())
        own = {"STAGEWISE_DATABASE_URL": f"sqlite:///{folder}/runs.db", "OMP_NUM_THREADS": "1"}
        for line in re.findall(r"(?m)^\$ ((?:.*\\\n)*.*)", page):
            print(f"$ {line}", flush=True)
            command = ["bash", "-e", "-o", "pipefail", "-c", program + line]
            subprocess.run(command, cwd=folder, env=os.environ | own, check=True)


if __name__ == "__main__":
    main()
