"""A network on disk: `model.safetensors` and `model.json`. Loading one runs no code from it.

Whose model it is, and whether it is whole, is for the platform's manifest beside them to say.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
from torch import Tensor, nn

from stagewise import InputError, write_atomically
from stagewise_adapters.neural.model_config import read_config, reading_model, write_config

WEIGHTS = "model.safetensors"


def savable(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """safetensors refuses tensors that share memory, so those are copied."""
    found, seen = {}, set()
    for name, tensor in tensors.items():
        address = tensor.untyped_storage().data_ptr()
        found[name] = tensor.detach().to("cpu", copy=address in seen).contiguous()
        seen.add(address)
    return found


def save_model(folder: Path, model: nn.Module, config: Mapping[str, Any], *, format: int) -> None:
    """`config` is JSON that holds all it takes to rebuild the model: sizes and vocabularies."""
    write_atomically(folder / WEIGHTS, safetensors.torch.save(savable(model.state_dict())))
    write_config(folder, config, format)


def load_model(folder: Path | None, *, format: int) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """The config and the state dict. `format` is the newest that the caller can read."""
    if folder is None:
        raise InputError("there is no model: train one, or pass --model")
    with reading_model(folder, WEIGHTS, safetensors.SafetensorError):
        return read_config(folder, format), safetensors.torch.load((folder / WEIGHTS).read_bytes())
