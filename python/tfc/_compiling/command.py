"""Runs the command, so that Ctrl-C stops it at once and its libraries stay out of this process."""

from __future__ import annotations

import contextlib
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from tfc._compiling.flags import keyword_hint
from tfc._errors import ArgumentError, CompileError
from tfc._folders import COMMAND

#: Is told the stage, and how far that has got, from 0 to 1.
Progress = Callable[[str, float], None]

_WRONG_USAGE = 2
#: What each subcommand prints once it has done its work. A status of 0 is no proof of that:
#: subprocess also gives 0 for one that is lost, as where the program ignores SIGCHLD.
_LAST_WORDS = {"compile": r"(?m)^wrote ", "inspect": r"\}\s*\Z"}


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


def call(arguments: Sequence[str], progress: Progress | None = None) -> Outcome:
    notes, complaints = [], []
    is_wrong_usage = False
    with (
        tempfile.TemporaryFile("w+", encoding="utf-8", errors="backslashreplace") as printed,
        subprocess.Popen(
            [COMMAND, *arguments],
            stdout=printed,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="backslashreplace",
        ) as process,
    ):
        try:
            for line in process.stderr or ():
                if step := re.fullmatch(r"tfc: progress: (\d+)% (.*)\n", line):
                    if progress:
                        progress(step[2], int(step[1]) / 100)
                elif note := re.fullmatch(r"tfc: note: (.*)\n", line):
                    notes.append(note[1] + keyword_hint(note[1]))
                elif line.startswith("Run with --help"):
                    is_wrong_usage = True
                else:
                    complaints.append(line.removeprefix("tfc: "))
            status = process.wait()
        except BaseException:
            process.kill()
            process.wait()
            raise
        printed.seek(0)
        outcome = Outcome(printed.read(), notes)
    if status == 0 and re.search(_LAST_WORDS[arguments[0]], outcome.printed):
        return outcome
    if status < 0:
        raise CompileError(f"the compiler was ended by {signal.Signals(-status).name}")
    message = "".join(complaints).strip() or "the compiler ended before it had finished"
    raise (ArgumentError if is_wrong_usage or status == _WRONG_USAGE else CompileError)(
        message + keyword_hint(message)
    )
