"""Keeps a program running, and talks to it through its standard input and output."""

import os
import re
import selectors
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from subprocess import PIPE, TimeoutExpired

from stagewise import InputError
from stagewise_adapters.command.description import Program
from stagewise_adapters.command.process import (
    TAIL_BYTES,
    Failure,
    check_size,
    decoded,
    out_of_time,
    program_error,
    start,
)

# It ends each input and each answer. As a comment, it passes through filters of CoNLL-U as it is.
END = "# stagewise: end"

_END_LINE = re.compile(rb"(?m)^" + END.encode() + rb"\r?\n")
_RULE = f"After each answer it must write the line `{END}`, flush its output and go on reading"
_WATCH_SECONDS = 0.5
_HINT_SECONDS = 15
_LAST_WORDS_SECONDS = 2


class Resident:
    """A running program. After any failure it is stopped, since it may still owe an answer."""

    def __init__(
        self, program: Program, placeholders: Mapping[str, str], alive: Callable[[], None]
    ) -> None:
        """Returns once the program is ready, which it shows by answering an empty input."""
        self._program, self._placeholders, self._alive = program, placeholders, alive
        self._process = start(program, placeholders, stdin=PIPE, stdout=PIPE, stderr=PIPE)
        pipes = filter(None, (self._process.stdin, self._process.stdout, self._process.stderr))
        self._in, self._out, self._errors = (pipe.fileno() for pipe in pipes)
        for descriptor in (self._in, self._out, self._errors):
            os.set_blocking(descriptor, False)
        self._output, self._stderr = bytearray(), b""
        self._is_ready = False
        self.ask("")
        self._is_ready = True

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def ask(self, text: str) -> str:
        given = (text if text[-1:] in ("", "\n") else text + "\n").encode()
        if END in map(str.strip, text.splitlines()):
            raise InputError(f"the input has the line `{END}`, at which the program would stop")
        try:
            if self._is_ready:
                self._clear()
            answer = self._exchange(given + f"{END}\n".encode())
            # What it writes as it starts, such as a banner, is no answer.
            return decoded(answer, f"before the line `{END}`") if self._is_ready else ""
        except Failure as failure:
            self.stop()
            raise program_error(self._program, self._placeholders, failure, self._stderr) from None
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        self._process.__exit__()

    def _clear(self) -> None:
        """Forgets the program's earlier output, so that no error quotes another client's input."""
        self._read_waiting()
        self._stderr = b""
        if self._output.strip():
            raise Failure(f"wrote more after the line `{END}`")
        self._output.clear()

    def _exchange(self, request: bytes) -> bytes:
        """Writes and reads in turn, or a program that answers as it reads would block."""
        unsent = memoryview(request)
        started, searched, is_hinted = time.monotonic(), 0, self._is_ready
        with selectors.DefaultSelector() as pipes:
            pipes.register(self._in, selectors.EVENT_WRITE)
            pipes.register(self._out, selectors.EVENT_READ)
            pipes.register(self._errors, selectors.EVENT_READ)
            while not (end := _END_LINE.search(self._output, searched)):
                searched = max(0, len(self._output) - len(END) - 2)
                waited = time.monotonic() - started
                check_size(len(self._output), len(request))
                # Its children may hold the pipes open after its death.
                if self._out not in pipes.get_map() or not self.is_running:
                    if self._read_waiting() and _END_LINE.search(self._output, searched):
                        continue
                    raise Failure(self._ending())
                if waited >= self._program.timeout:
                    raise Failure(self._silence(searched))
                if waited > _HINT_SECONDS and not is_hinted:
                    # Not a warning, which a slow start would leave on every run.
                    print(f"Waiting for {self._program.description}. {_RULE}.", file=sys.stderr)
                    is_hinted = True
                self._alive()
                for key, _ in pipes.select(min(_WATCH_SECONDS, self._program.timeout - waited)):
                    if key.fd == self._in:
                        unsent = self._write(unsent)
                    if not (unsent if key.fd == self._in else self._read(key.fd)):
                        pipes.unregister(key.fd)
        if unsent:
            raise Failure(f"wrote the line `{END}` before it had read its input")
        answer = bytes(self._output[: end.start()])
        del self._output[: end.end()]
        return answer

    def _write(self, unsent: memoryview) -> memoryview:
        """Returns the rest. If the program has stopped reading, its end or its silence tells."""
        try:
            return unsent[os.write(self._in, unsent[: 2**16]) :]
        except BrokenPipeError:
            return unsent[:0]

    def _read(self, descriptor: int) -> bool:
        """Returns False at the pipe's end."""
        chunk = os.read(descriptor, 2**20)
        if descriptor == self._out:
            self._output += chunk
        else:
            self._stderr = (self._stderr + chunk)[-TAIL_BYTES:]
        return bool(chunk)

    def _read_waiting(self) -> bool:
        """Takes what the pipes hold now. Returns whether there was output."""
        before = len(self._output)
        for descriptor in (self._out, self._errors):
            with suppress(BlockingIOError):
                self._read(descriptor)
        return len(self._output) > before

    def _has_ended(self) -> bool:
        with suppress(TimeoutExpired):
            self._process.wait(_LAST_WORDS_SECONDS)
        self._read_waiting()
        return not self.is_running

    def _ending(self) -> str:
        if not self._has_ended():
            return f"closed its standard output. {_RULE}"
        return self._process.ending() + (f". {_RULE}" if self._process.returncode == 0 else "")

    def _silence(self, searched: int) -> str:
        """Explains a timeout. It closes the input, which makes a buffering program answer."""
        assert self._process.stdin is not None
        self._process.stdin.close()
        self._has_ended()
        failure = out_of_time(self._program)
        if _END_LINE.search(self._output, searched):
            return f"{failure}. Its answer came once its input was closed. {_RULE}"
        return f"{failure}. {_RULE}"
