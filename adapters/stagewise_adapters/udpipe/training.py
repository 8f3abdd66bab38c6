"""Runs UDPipe's trainer in a process of its own: it holds the GIL and defers Ctrl-C."""

import pickle
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from threading import Thread
from typing import BinaryIO

from stagewise import AdapterError, ChildProcess, InputError
from stagewise_adapters.udpipe.preparation import Training
from stagewise_adapters.vector_files import check_kept, vector_lines

Progress = Callable[[float, float | None, str], None]

# The trainer's exit status when UDPipe refuses the data or the options.
REFUSED = 3

_PASS = re.compile(r"(?:Epoch|Iteration) (\d+)\b.*?(?:heldout (.*))?$")
_DEV_SCORES = (
    (re.compile(r"tokens: \S+/(\S+)%, sentences: \S+/(\S+)%"), "dev tokens {}, sentences {}"),
    (re.compile(r"accuracy \S+/(\S+)%b"), "dev accuracy {}"),
    (re.compile(r"UAS (\S+)%, LAS (\S+)%"), "dev UAS {}, LAS {}"),
)


def run_trainer(training: Training, model: Path, progress: Progress) -> None:
    """Writes the model file. `progress` is called every second, as a pass can take an hour."""
    passes = int(str(training.options.get("epochs") or training.options["iterations"]))
    lines: list[str] = []
    with ExitStack() as stack:
        # UDPipe's option syntax cannot spell every path, so it reads files by descriptor.
        files = {}
        for name, value in training.options.items():
            if name.startswith("embedding_") and name.endswith("_file"):
                copy = stack.enter_context(tempfile.TemporaryFile())
                size = int(str(training.options[name.removesuffix("_file")]))
                _copy_vectors(str(value), copy, size, progress)
                files[name] = copy.fileno()
            elif name.endswith("_file"):
                files[name] = stack.enter_context(_open_option_file(name, str(value))).fileno()
        options = training.options | {name: f"/dev/fd/{number}" for name, number in files.items()}
        request = stack.enter_context(tempfile.TemporaryFile())
        pickle.dump(replace(training, options=options), request)
        request.seek(0)
        trainer = stack.enter_context(
            ChildProcess(
                [sys.executable, "-P", "-m", f"{__package__}.trainer"],
                stdin=request,
                stdout=stack.enter_context(model.open("wb")),
                stderr=subprocess.PIPE,
                pass_fds=list(files.values()),
            )
        )
        reader = Thread(target=_collect, args=(trainer.stderr, lines), daemon=True)
        reader.start()
        try:
            while reader.is_alive():
                reader.join(1)
                done, message = read_progress(lines)
                progress(done, passes, message)
            trainer.wait()
        finally:
            trainer.stop()
            reader.join()
    last_line = lines[-1] if lines else "no message"
    if trainer.returncode == REFUSED:
        raise InputError(f"UDPipe cannot train its {training.stage} model: {last_line}")
    if trainer.returncode:
        cause = trainer.ending() if trainer.returncode < 0 else f"failed: {last_line}"
        raise AdapterError(f"UDPipe's {training.stage} trainer {cause}")


def read_progress(lines: list[str]) -> tuple[int, str]:
    """The passes that UDPipe's log says are finished, and the latest scores on the dev split."""
    for line in reversed(lines):
        if finished := _PASS.match(line):
            for pattern, message in _DEV_SCORES:
                if scores := pattern.match(finished[2] or ""):
                    return int(finished[1]), message.format(*scores.groups())
            return int(finished[1]), ""
    return 0, ""


def _collect(stream: Iterable[bytes], lines: list[str]) -> None:
    for line in stream:
        if text := line.decode(errors="replace").strip():
            lines.append(text)


def _copy_vectors(path: str, copy: BinaryIO, kept_size: int, progress: Progress) -> None:
    """Writes them in the one form that UDPipe reads. It keeps them all, at `kept_size`."""
    for count, line in enumerate(vector_lines(path, progress), 1):
        check_kept(count * kept_size, line.place)
        line.numbers()  # UDPipe would refuse a bad number too, but without its line.
        if count == 1:
            copy.write(b"0 %d\n" % line.size)  # The count is ignored.
        word = line.word.replace(" ", "\N{NO-BREAK SPACE}")
        copy.write(f"{word} {line.values}\n".encode())
    copy.seek(0)


def _open_option_file(name: str, path: str) -> BinaryIO:
    try:
        return Path(path).expanduser().open("rb")
    except OSError as error:
        raise InputError(f"cannot read {name} {path}: {error.strerror}") from None
