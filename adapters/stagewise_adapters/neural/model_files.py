"""A network on disk: `model.safetensors` and `model.json`. Loading one runs no code from it.

Whose model it is, and whether it is whole, is for the platform's manifest beside them to say.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
from torch import Tensor, nn

from stagewise import InputError, write_atomically
from stagewise_adapters.neural.model_config import read_config, reading_model, write_config

WEIGHTS = "model.safetensors"


def tensor_bytes(tensors: Mapping[str, Tensor], notes: object = None) -> bytes:
    """Safetensors, with `notes` as JSON in the header."""
    # Copies, because safetensors refuses tensors that share memory, as an LSTM's do on a GPU.
    copies = {name: t.detach().to("cpu", copy=True).contiguous() for name, t in tensors.items()}
    return safetensors.torch.save(copies, None if notes is None else {"notes": json.dumps(notes)})


def save_model(folder: Path, model: nn.Module, config: Mapping[str, Any], *, format: int) -> None:
    """`config` is JSON that holds all it takes to rebuild the model: sizes and vocabularies."""
    write_atomically(folder / WEIGHTS, tensor_bytes(model.state_dict()))
    write_config(folder, config, format)


def load_model(folder: Path | None, *, format: int) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """The config and the state dict. `format` is the newest that the caller can read."""
    if folder is None:
        raise InputError("there is no model: train one, or pass --model")
    with reading_model(folder, WEIGHTS, safetensors.SafetensorError):
        return read_config(folder, format), safetensors.torch.load((folder / WEIGHTS).read_bytes())
