"""Where a model runs, and in which number format."""

import ctypes
import os
import platform
import warnings
from pathlib import Path

import torch

from stagewise import InputError, unknown_name, warn
from stagewise_adapters.neural.type_aliases import Precision

DEVICES = ("auto", "cpu", "cuda")
_NO_GPU = "no GPU is visible"
_DRIVER = Path("/dev/nvidiactl")
# oneDNN compiles some dozens of kernels for each batch shape, and by default keeps 1,024.
KERNELS = 4096
# glibc's malloc options.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def choose_device(name: str) -> torch.device:
    if name not in DEVICES:
        raise unknown_name("device", name, DEVICES)
    if name == "cpu":
        return torch.device("cpu")
    if (trouble := _gpu_trouble()) is None:
        # cuDNN plans attention anew for each shape, for up to a second, and batches have hundreds.
        torch.backends.cuda.enable_cudnn_sdp(False)
        return torch.device("cuda")
    if name == "cuda":
        raise InputError(f"--device cuda cannot be used: {trouble}. Pass --device cpu or auto.")
    if trouble != _NO_GPU and (torch.backends.cuda.is_built() or _DRIVER.exists()):
        warn(f"the GPU is passed over for the CPU: {trouble}")
    return torch.device("cpu")


def _gpu_trouble() -> str | None:
    """Why torch cannot compute on a GPU here. None if it can."""
    if not torch.backends.cuda.is_built():
        return "this torch was built without CUDA"
    # Torch tells of an old driver only in a warning, and counts GPUs that it has no kernels for.
    with warnings.catch_warnings(record=True, action="always") as warned:
        if not torch.cuda.is_available():
            return _first_line(warned[0].message) if warned else _NO_GPU
        try:
            torch.ones(1, device="cuda").add(1).item()
        except RuntimeError as error:
            return f"torch {torch.__version__} cannot compute on it ({_first_line(error)})"
    return None


def _first_line(message: object) -> str:
    return str(message).strip().partition("\n")[0].rstrip(".")


def tune_cpu(threads: int, kernels: int = KERNELS) -> None:
    """Sets up this process for many small batches of many shapes."""
    torch.set_num_threads(threads)
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", str(kernels))
    if platform.libc_ver()[0] == "glibc":
        # Otherwise each batch's tensors go back to the kernel, and are faulted in again.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_TRIM_THRESHOLD, 256 * 2**20)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)


def return_free_memory() -> None:
    """Batches of many shapes leave holes in the heap, which add up to gigabytes in an hour."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def compute_dtype(device: torch.device, precision: Precision = "auto") -> torch.dtype:
    """The format of matrix products."""
    if precision == "float32":
        return torch.float32
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    if not torch.backends.mkldnn.is_available():
        return torch.float32
    if precision == "mixed":
        usable = torch.ops.mkldnn._is_mkldnn_bf16_supported()
    else:
        # Without instructions for it, bfloat16 is emulated, and slower than float32.
        usable = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    return torch.bfloat16 if usable else torch.float32


def autocast(device: torch.device, precision: Precision = "auto") -> torch.autocast:
    """Mixed precision. Weights are cast once inside it, so wrap all of a prediction's batches."""
    dtype = compute_dtype(device, precision)
    if dtype == torch.float32:
        return torch.autocast(device.type, enabled=False)
    return torch.autocast(device.type, dtype=dtype)
