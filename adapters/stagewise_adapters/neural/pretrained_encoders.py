"""Loads a Hugging Face encoder by its name or folder. No code from the model is run."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError

from stagewise import InputError
from stagewise_adapters.neural.word_pieces import load_tokenizer


def quiet_transformers() -> Any:
    try:
        import transformers
    except ImportError:
        raise InputError("an encoder needs transformers. Install the 'neural' extra.") from None
    # It would list the weights of the top layers and the pretraining heads as unused.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def load_encoder(name: str, adjust: Callable[[Any], None]) -> tuple[Any, Any]:
    """The tokenizer and the model. `adjust` changes the configuration before weights are read."""
    folder = Path(name).expanduser()
    name = str(folder) if folder.is_dir() else name
    # Trying the disk first saves minutes of retries on a machine without a network.
    with suppress(OSError, ValueError):
        return _from_pretrained(name, adjust, local=True)
    try:
        return _from_pretrained(name, adjust, local=folder.is_dir())
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
    if folder.is_dir():
        raise _unusable(name, cause)
    if name.startswith(("/", ".", "~")):
        raise _unusable(name, "there is no such folder")
    raise _unusable(
        name,
        f"it is not in the Hugging Face cache, and could not be fetched ({cause})\n"
        f"Check the name. Without a network, run `hf download {name} --local-dir FOLDER` on "
        "another machine, copy the folder here, and give its path in place of the name.",
    )


def _from_pretrained(name: str, adjust: Callable[[Any], None], *, local: bool) -> tuple[Any, Any]:
    transformers = quiet_transformers()
    options = {"local_files_only": local, "trust_remote_code": False}
    config = transformers.AutoConfig.from_pretrained(name, **options)
    tokenizer = load_tokenizer(name, local=local)
    if None in (tokenizer.cls_token_id, tokenizer.sep_token_id, tokenizer.unk_token_id):
        raise _unusable(name, "it is not an encoder with BERT's special tokens")
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise OSError("its tokenizer's files are missing")
    adjust(config)
    try:
        with torch.random.fork_rng(devices=[]):
            model = transformers.AutoModel.from_pretrained(name, config=config, **options)
    except (SafetensorError, RuntimeError) as error:
        raise _unusable(name, f"its weights are corrupt ({error})") from None
    return tokenizer, model.float()


def _unusable(name: str, cause: str) -> InputError:
    return InputError(f"cannot load the encoder {name!r}: {cause}")
