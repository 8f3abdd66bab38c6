"""A model on disk: `model.safetensors` and `model.json`. Loading one runs no code from it."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
from torch import Tensor, nn

from stagewise import InputError, write_atomically

WEIGHTS = "model.safetensors"
DESCRIPTION = "model.json"


def tensor_bytes(tensors: Mapping[str, Tensor], notes: object = None) -> bytes:
    """Safetensors, with `notes` as JSON in the header."""
    # Copies, because safetensors refuses tensors that share memory, as an LSTM's do on a GPU.
    copies = {name: t.detach().to("cpu", copy=True).contiguous() for name, t in tensors.items()}
    return safetensors.torch.save(copies, None if notes is None else {"notes": json.dumps(notes)})


def save_model(
    folder: Path,
    model: nn.Module,
    config: Mapping[str, Any],
    *,
    system: str,
    stage: str,
    format: int,
) -> None:
    """`config` is JSON that holds all it takes to rebuild the model: sizes and vocabularies."""
    weights = tensor_bytes(model.state_dict())
    description = {
        "system": system,
        "stage": str(stage),
        "format": format,
        "sha256": _checksum(config, weights),
        "config": config,
    }
    write_atomically(folder / WEIGHTS, weights)
    write_atomically(folder / DESCRIPTION, json.dumps(description).encode())


def load_model(
    folder: Path | None, *, system: str, stage: str, format: int
) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """The config and the state dict. `format` is the newest that the caller can read."""
    if folder is None:
        raise InputError(f"{system} has no {stage} model: train one, or pass --model")
    if not (folder / DESCRIPTION).is_file():
        raise InputError(f"{folder} is not a {system} model: a folder with {DESCRIPTION} is needed")
    try:
        description = json.loads(_read(folder, DESCRIPTION))
        kind = (description["system"], description["stage"])
        if kind != (system, stage):
            raise InputError(
                f"{folder} holds a {kind[0]} model for {kind[1]}, not a {system} model for {stage}"
            )
        if description["format"] > format:
            raise InputError(
                f"{folder} has model format {description['format']}, and this release reads up to "
                f"{format}. Upgrade Stagewise, or train the model again."
            )
        config, checksum = description["config"], description["sha256"]
    except (ValueError, KeyError, TypeError):
        raise _corrupt(folder, f"{DESCRIPTION} is not a model's description") from None
    weights = _read(folder, WEIGHTS)
    if _checksum(config, weights) != checksum:
        raise _corrupt(folder, f"{WEIGHTS} and {DESCRIPTION} do not match their checksum")
    return config, safetensors.torch.load(weights)


def _checksum(config: Mapping[str, Any], weights: bytes) -> str:
    digest = hashlib.sha256(weights)
    digest.update(json.dumps(config).encode())
    return digest.hexdigest()


def _read(folder: Path, name: str) -> bytes:
    try:
        return (folder / name).read_bytes()
    except OSError as error:
        raise _corrupt(folder, f"cannot read {name} ({error.strerror})") from None


def _corrupt(folder: Path, cause: str) -> InputError:
    return InputError(
        f"the model in {folder} is corrupt: {cause}. Restore it, or delete it and train again."
    )
