"""Starts a program, and runs it once within its limits."""

import os
import re
import shlex
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from stagewise import AdapterError, ChildProcess, InputError
from stagewise_adapters.command.description import Program

# A program in a loop could fill the disk long before its time is up.
_OUTPUT_ALLOWANCE = 64 * 2**20
_OUTPUT_PER_INPUT_BYTE = 200
TAIL_BYTES = 4000
_TAIL_LINES = 15


class Failure(Exception):
    """How the program failed, in words that follow "the program"."""


def run_program(
    program: Program, text: str, placeholders: Mapping[str, str], alive: Callable[[], None]
) -> str:
    """What the program writes for `text`. `alive` is called twice a second while it runs."""
    with tempfile.TemporaryDirectory(prefix="stagewise-", ignore_cleanup_errors=True) as name:
        scratch = Path(name)
        source = scratch / ("input.conllu" if program.input == "conllu" else "input.txt")
        source.write_bytes(text.encode())
        values = {"input": str(source), "output": str(scratch / "output.conllu"), "scratch": name}
        values |= placeholders
        stdout, stderr = scratch / "stdout", scratch / "stderr"
        result = Path(values["output"]) if program.uses("output") else stdout
        if program.output is not None:
            result = scratch / filled(program.output, values)
            if not result.resolve().is_relative_to(scratch.resolve()):
                # A file left from an earlier run would be scored as this one's.
                raise InputError(f"{program.description}: output must lie in {{scratch}}")
        stdin = Path(os.devnull) if program.uses("input") else source
        input_bytes = source.stat().st_size
        try:
            with (
                stdin.open("rb") as given,
                stdout.open("wb") as out,
                stderr.open("wb") as errors,
                start(program, values, stdin=given, stdout=out, stderr=errors) as process,
            ):
                _wait(process, program, {stdout, stderr, result}, input_bytes, alive)
            if not result.exists():
                raise Failure(f"did not write {result}")
            place = "standard output" if result == stdout else result
            return decoded(result.read_bytes(), f"to {place}")
        except Failure as failure:
            with stderr.open("rb") as stream:
                stream.seek(max(0, stderr.stat().st_size - TAIL_BYTES))
                raise program_error(program, values, failure, stream.read()) from None


def filled(template: str, values: Mapping[str, str]) -> str:
    return re.sub(r"\{(\w+)\}", lambda match: values.get(match[1], match[0]), template)


def start(program: Program, values: Mapping[str, str], **streams: Any) -> ChildProcess:
    arguments = [filled(argument, values) for argument in program.arguments]
    env = {key: filled(value, values) for key, value in program.env.items()}
    try:
        return ChildProcess(arguments, cwd=program.folder, env=env, **streams)
    except OSError as error:
        raise InputError(
            f"{program.description}: cannot start {arguments[0]}: {error.strerror}"
        ) from None


def check_size(output_bytes: int, input_bytes: int) -> None:
    if output_bytes > (most := _OUTPUT_ALLOWANCE + _OUTPUT_PER_INPUT_BYTE * input_bytes):
        raise Failure(f"wrote more than {most // 2**20} MB and was stopped")


def decoded(output: bytes, where: str) -> str:
    """The output as text. `where` ends the message "wrote nothing"."""
    try:
        text = output.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Failure(f"wrote output that is not UTF-8 (at byte {error.start})") from None
    if not text.strip():
        raise Failure(f"wrote nothing {where}")
    return text


def out_of_time(program: Program) -> str:
    return f"was stopped at its time limit of {program.timeout:g} s; raise `timeout` if need be"


def program_error(
    program: Program, values: Mapping[str, str], failure: Failure, stderr: bytes
) -> AdapterError:
    command = shlex.join(filled(argument, values) for argument in program.arguments)
    lines = stderr.decode(errors="replace").strip().splitlines()[-_TAIL_LINES:]
    shown = "".join("\n    " + line for line in lines)
    tail = f"\n  its standard error ends:{shown}" if lines else ""
    return AdapterError(f"{program.description}: the program {failure}\n  command: {command}{tail}")


def _wait(
    process: ChildProcess,
    program: Program,
    outputs: set[Path],
    input_bytes: int,
    alive: Callable[[], None],
) -> None:
    """Waits for the process to end, and raises `Failure` if it ends badly or passes a limit."""
    deadline = time.monotonic() + program.timeout
    # Popen.wait polls when given a timeout, which would add its delay to the measured speed.
    waiter = threading.Thread(target=process.wait, daemon=True)
    waiter.start()
    while True:
        waiter.join(max(0, min(0.5, deadline - time.monotonic())))
        check_size(sum(path.stat().st_size for path in outputs if path.exists()), input_bytes)
        if not waiter.is_alive():
            if process.returncode:
                raise Failure(process.ending())
            return
        if time.monotonic() >= deadline:
            raise Failure(out_of_time(program))
        alive()
