"""What a whole process costs, in this checkout or another."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def measure(command: list[str], environment: dict[str, str]) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{' '.join(command)} failed")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, megabytes)


def checkout_environment(checkout: Path) -> dict[str, str]:
    """Puts a checkout's packages ahead of the installed ones."""
    folders = [checkout.resolve() / name for name in ("platform", "adapters", "migrations")]
    if not all(folder.is_dir() for folder in folders):
        sys.exit(f"{checkout} is not a checkout of Stagewise")
    return {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, folders))}
