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

WEIGHTS = "model.safetensors"
CONFIG = "model.json"


def tensor_bytes(tensors: Mapping[str, Tensor], notes: object = None) -> bytes:
    """Safetensors, with `notes` as JSON in the header."""
    # Copies, because safetensors refuses tensors that share memory, as an LSTM's do on a GPU.
    copies = {name: t.detach().to("cpu", copy=True).contiguous() for name, t in tensors.items()}
    return safetensors.torch.save(copies, None if notes is None else {"notes": json.dumps(notes)})


def save_model(folder: Path, model: nn.Module, config: Mapping[str, Any], *, format: int) -> None:
    """`config` is JSON that holds all it takes to rebuild the model: sizes and vocabularies."""
    write_atomically(folder / WEIGHTS, tensor_bytes(model.state_dict()))
    write_atomically(folder / CONFIG, json.dumps({"format": format, "config": config}))


def load_model(folder: Path | None, *, format: int) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """The config and the state dict. `format` is the newest that the caller can read."""
    if folder is None:
        raise InputError("there is no model: train one, or pass --model")
    try:
        saved = json.loads((folder / CONFIG).read_bytes())
        if saved["format"] > format:
            raise InputError(
                f"{folder} has model format {saved['format']}, and this release reads up to "
                f"{format}. Upgrade Stagewise, or train the model again."
            )
        return saved["config"], safetensors.torch.load((folder / WEIGHTS).read_bytes())
    except (OSError, ValueError, KeyError, TypeError, safetensors.SafetensorError) as error:
        raise InputError(
            f"{folder} is not a whole model, with {CONFIG} and {WEIGHTS}: {error}"
        ) from None
