"""The `tfc` command, and `tfc-run`."""

import os
import signal
import sys
from pathlib import Path

from tfc._folders import COMMAND, NO_COMPILER, RUNNER


def _become(program: Path) -> None:
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(program, [program.name, *sys.argv[1:]])


def main() -> None:
    if not COMMAND.exists():
        sys.exit(f"tfc: {NO_COMPILER}")
    _become(COMMAND)


def run() -> None:
    _become(RUNNER)


if __name__ == "__main__":
    main()
