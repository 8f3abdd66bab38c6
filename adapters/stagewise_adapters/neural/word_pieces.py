"""A pretrained encoder's tokenizer, and its pieces that spell nothing. It imports without torch."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from stagewise_adapters.neural.system import NeuralSystem

# What SentencePiece and byte-level tokenizers write for a space.
SPACE_MARKS = ("▁", "Ġ")


def load_tokenizer(name: str, *, local: bool) -> Any:
    import transformers

    return transformers.AutoTokenizer.from_pretrained(
        name,
        add_prefix_space=True,
        split_special_tokens=True,
        local_files_only=local,
        trust_remote_code=False,
    )


def bare_marks(tokenizer: Any) -> frozenset[int]:
    """The pieces that only say that a word starts. WordPiece has none: there `Ġ` is a letter."""
    pieces = {tokenizer.convert_tokens_to_ids(mark): mark for mark in SPACE_MARKS}
    return frozenset(
        piece
        for piece, mark in pieces.items()
        if piece not in (None, tokenizer.unk_token_id)
        and not tokenizer.convert_tokens_to_string([mark]).strip()
    )


class BertSystem(NeuralSystem):
    """A system with the setting `bert`."""

    @property
    def version(self) -> str:  # type: ignore[override]
        """Version 1 took a bare mark for a word's first piece, so only such models are stale."""
        names = {getattr(self.settings(stage), "bert", None) for stage in self.settings_classes}
        return "2" if any(map(_has_bare_marks, filter(None, names))) else "1"


@cache
def _has_bare_marks(name: str) -> bool:
    folder = Path(name).expanduser()
    # The disk comes first, as in training, which also explains an encoder that cannot be loaded.
    places = [(str(folder), True)] if folder.is_dir() else [(name, True), (name, False)]
    for place, local in places:
        with suppress(ImportError, OSError, ValueError):
            tokenizer = load_tokenizer(place, local=local)
            if len(tokenizer) > len(tokenizer.all_special_ids):
                return bool(bare_marks(tokenizer))
    return False
