"""Which GPUs are at hand and which systems can use one, known without importing torch."""

import os
import shutil
import subprocess

from stagewise.core.stages import Stage
from stagewise.registry.adapters import load_system, members_of
from stagewise.registry.spec import SystemSpec


def can_use_gpu(spec: SystemSpec, stage: Stage) -> bool:
    needs = load_system(spec).needs
    members = members_of(spec, stage)
    return "torch" in needs or "stanza" in needs or any(can_use_gpu(m, stage) for m in members)


def local_gpus() -> list[str]:
    if shutil.which("nvidia-smi") is None:
        return []
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        return [
            gpu for gpu in os.environ["CUDA_VISIBLE_DEVICES"].split(",") if gpu not in ("", "-1")
        ]
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    done = subprocess.run(query, capture_output=True, text=True)
    return done.stdout.split() if done.returncode == 0 else []
