"""Where a model runs, and in which number format."""

import torch

from stagewise import InputError, unknown_name
from stagewise_adapters.neural.system import Precision

DEVICES = ("auto", "cpu", "cuda")


def choose_device(name: str) -> torch.device:
    if name not in DEVICES:
        raise unknown_name("device", name, DEVICES)
    if name == "cpu":
        return torch.device("cpu")
    if torch.cuda.is_available():
        return torch.device("cuda")
    if name == "cuda":
        cause = "no GPU is visible" if torch.version.cuda else "this torch was built without CUDA"
        raise InputError(f"--device cuda cannot be used: {cause}. Pass --device cpu or auto.")
    return torch.device("cpu")


def compute_dtype(device: torch.device, precision: Precision = "auto") -> torch.dtype:
    """The format of matrix products."""
    if precision == "float32":
        return torch.float32
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    # Without instructions for it, bfloat16 is emulated and several times slower than float32.
    native = torch.backends.mkldnn.is_available() and (  # type: ignore[no-untyped-call]
        torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    )
    return torch.bfloat16 if native or precision == "mixed" else torch.float32


def autocast(device: torch.device, precision: Precision = "auto") -> torch.autocast:
    """Mixed precision. Weights are cast once inside it, so wrap all of a prediction's batches."""
    dtype = compute_dtype(device, precision)
    if dtype == torch.float32:
        return torch.autocast(device.type, enabled=False)
    return torch.autocast(device.type, dtype=dtype)
