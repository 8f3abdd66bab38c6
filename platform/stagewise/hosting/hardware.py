"""The machine that a speed was measured on, and this process's use of its memory."""

import contextlib
import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path


def processor_name() -> str:
    with contextlib.suppress(OSError):
        text = Path("/proc/cpuinfo").read_text()
        fields = dict(re.findall(r"^(model name|cpu family|model)\s*: (.*)$", text, re.MULTILINE))
        # Cloud machines of different generations share a name such as "AMD EPYC".
        if len(fields) == 3:
            return "{model name} (family {cpu family}, model {model})".format_map(fields)
    return platform.processor() or platform.machine()


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def peak_memory_mb() -> float | None:
    """The most that this process has held in memory."""
    # On Linux, getrusage would report the parent's size at the time of the fork.
    with contextlib.suppress(OSError):
        if peak := re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text()):
            return int(peak[1]) / 1024
    if sys.platform == "darwin":
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024**2
    return None


def reset_peak_memory() -> None:
    """Makes `peak_memory_mb` start again from what the process holds now. Linux alone can."""
    with contextlib.suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")


def free_memory_mb() -> float:
    """What the machine can still give, or the container if that is less."""
    import psutil

    free = psutil.virtual_memory().available
    with contextlib.suppress(OSError, ValueError):  # no container, or one without a limit
        limit = int(Path("/sys/fs/cgroup/memory.max").read_text())
        usage = dict(map(str.split, Path("/sys/fs/cgroup/memory.stat").read_text().splitlines()))
        free = min(free, limit - int(usage["anon"]))
    return free / 2**20


def local_gpus() -> list[str]:
    """NVIDIA's, found without importing torch."""
    if shutil.which("nvidia-smi") is None:
        return []
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        return [
            gpu for gpu in os.environ["CUDA_VISIBLE_DEVICES"].split(",") if gpu not in ("", "-1")
        ]
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    done = subprocess.run(query, capture_output=True, text=True)
    return done.stdout.split() if done.returncode == 0 else []


def may_have_gpu() -> bool:
    """True also where torch offers `cuda` without `nvidia-smi`: ROCm, WSL and Jetson."""
    drivers = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg", "/dev/nvgpu")
    return any(Path(driver).exists() for driver in drivers) or bool(local_gpus())
