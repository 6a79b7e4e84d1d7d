"""Runs the command, so that Ctrl-C stops it at once and its libraries stay out of this process."""

from __future__ import annotations

import contextlib
import json
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tfc._compiling.flags import keyword_hint
from tfc._errors import ArgumentError, CompileError
from tfc._folders import COMMAND, NO_COMPILER

#: Is told the stage, and how far that has got, from 0 to 1.
Progress = Callable[[str, float], None]


@dataclass
class Outcome:
    printed: str
    notes: list[str]


@contextlib.contextmanager
def progress_for(wanted: bool | Progress | None) -> Iterator[Progress | None]:
    """By default, a line that a terminal or a notebook shows until the end."""
    if wanted is None:
        wanted = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not isinstance(wanted, bool):
        yield wanted
    elif not wanted:
        yield None
    else:
        try:
            yield lambda stage, done: _overwrite_line(f"tfc: {stage} {done:.0%}")
        finally:
            _overwrite_line("")


def _overwrite_line(text: str) -> None:
    print(f"\r{text:<60}", end="\r", file=sys.stderr, flush=True)


def _message_in(line: str) -> dict[str, Any] | None:
    """None for a line that is not the command's own, such as the dynamic loader's."""
    try:
        message = json.loads(line)
    except json.JSONDecodeError:
        return None
    return message if isinstance(message, dict) and "kind" in message else None


def _text_of(message: dict[str, Any]) -> str:
    return str(message["text"]) + keyword_hint(message["flags"])


def call(arguments: Sequence[str], progress: Progress | None = None) -> Outcome:
    if not COMMAND.exists():
        raise CompileError(NO_COMPILER)
    notes, other_lines = [], []
    ending = None
    with (
        tempfile.TemporaryFile("w+", encoding="utf-8", errors="backslashreplace") as printed,
        subprocess.Popen(
            [COMMAND, *arguments, "--messages=json"],
            stdout=printed,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="backslashreplace",
        ) as process,
    ):
        try:
            for line in process.stderr or ():
                match message := _message_in(line):
                    case None:
                        other_lines.append(line)
                    case {"kind": "progress", "stage": stage, "done": done} if progress:
                        progress(stage, done)
                    case {"kind": "note" | "precision" | "weights"}:
                        notes.append(_text_of(message))
                    case {"kind": "done" | "error" | "usage"}:
                        ending = message
            status = process.wait()
        except BaseException:
            process.kill()
            process.wait()
            raise
        printed.seek(0)
        outcome = Outcome(printed.read(), notes)

    # The last message decides, since subprocess gives 0 for a status that is lost, as it is where
    # the program ignores SIGCHLD.
    if status < 0:
        raise CompileError(f"the compiler was ended by {signal.Signals(-status).name}")
    if ending is None:
        reason = "".join(other_lines).strip()
        raise CompileError(reason or "the compiler ended before it had finished")
    if ending["kind"] == "usage":
        raise ArgumentError(_text_of(ending))
    if ending["kind"] == "error":
        raise CompileError(_text_of(ending), ending["node"], ending["cause"], ending["remedy"])
    return outcome
