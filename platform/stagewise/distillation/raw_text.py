"""The files of `--text`, which are read through and checked before a teacher sees any."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from stagewise.annotation.corpora.file_plan import input_files
from stagewise.core.document import Document
from stagewise.distillation.chunks import Chunk, chunks_of
from stagewise.support.atomic_files import is_stream
from stagewise.support.errors import InputError, first_few

# A script is the gold's if it has this share of the letters. Chinese treebanks quote some Latin.
_OWN_SCRIPT = 0.1
# A chunk is in another script if less than this share of its letters is in one of the gold's.
_LEAST_FAMILIAR = 0.25
# A shorter chunk, such as a file's last line, may be a name or a quotation.
_LEAST_LETTERS = 200
_NAMED_FILES = 3


def text_files(sources: Sequence[Path]) -> list[Path]:
    """The files that the sources name, each once."""
    if not sources:
        raise InputError("name the raw text for the teacher to annotate, with --text")
    files = list(dict.fromkeys(file for source in sources for file in input_files(source)))
    for file in files:
        if not file.exists():
            raise InputError(f"{file}: no such file or folder, for --text")
        if file.is_dir():
            raise InputError(f"{file} is a link to a folder, or unreadable. Give it its own --text")
        if is_stream(file):
            raise InputError(f"{file} is a pipe, but --text is read more than once. Save it first")
    if not files:
        raise InputError(f"there is no text: {_listed(sources)} has no files")
    return files


class RawText:
    """Text that is not empty, and is in the gold's script. Only its chunks' keys are held."""

    def __init__(
        self, files: Sequence[Path], gold: Document, encoding: str | None, text_field: str
    ) -> None:
        self._files, self._reading = files, (encoding, text_field)
        # The characters of each distinct chunk, by its key.
        self.sizes: dict[str, int] = {}
        ours = _letters_by_script("".join(form for sentence in gold for form in sentence.forms))
        own = [name for name, count in ours.most_common() if count >= _OWN_SCRIPT * ours.total()]
        whole, foreign = Counter[str](), dict[Path, str]()
        for chunk in self._all_chunks():
            self.sizes[chunk.key] = len(text := chunk.text)
            whole += (letters := _letters_by_script(text))
            if letters.total() >= _LEAST_LETTERS and _is_foreign(letters, own):
                foreign.setdefault(chunk.source, _described(letters, text))
        if not whole:
            raise InputError(f"there is no text: {_listed(files)} has no words")
        if not foreign and _is_foreign(whole, own):
            foreign = {chunk.source: _described(whole, chunk.text)}
        for file, found in foreign.items():
            others = f" So is text in {_listed([*foreign][1:])}." if len(foreign) > 1 else ""
            raise InputError(
                f"{file} has text in another script than the gold's ({', '.join(own)}): {found}."
                f"{others} Give --text only text in the gold's language, and check its encoding"
            )

    def chunks(self, keys: Collection[str]) -> Iterator[Chunk]:
        """Reads the files again, and yields each of these chunks once."""
        left = set(keys)
        for chunk in self._all_chunks():
            if (key := chunk.key) in left:
                left.remove(key)
                yield chunk
            if not left:
                return
        if left:
            raise InputError("the text changed while the command was running. Run it again")

    def _all_chunks(self) -> Iterator[Chunk]:
        return (chunk for file in self._files for chunk in chunks_of(file, *self._reading))


def _letters_by_script(text: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    for character, count in Counter(text).items():
        if character.isalpha():
            counts[_script(character)] += count
    return counts


@cache
def _script(letter: str) -> str:
    """The script, by which Unicode names its letters: "LATIN SMALL LETTER A"."""
    name = unicodedata.name(unicodedata.normalize("NFKC", letter)[0], "unknown").split()[0]
    return "Han" if name == "CJK" else name.title()


def _is_foreign(letters: Counter[str], own: Collection[str]) -> bool:
    return bool(own) and sum(letters[name] for name in own) < _LEAST_FAMILIAR * letters.total()


def _described(letters: Counter[str], text: str) -> str:
    [(name, count)] = letters.most_common(1)
    return f"the letters from {text[:30]!r} on are {count / letters.total():.0%} {name}"


def _listed(paths: Iterable[Path]) -> str:
    return first_few(list(map(str, paths)), _NAMED_FILES)
