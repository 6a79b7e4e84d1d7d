"""The `tfc` command."""

import os
import signal
import sys

from tfc._folders import COMMAND


def main() -> None:
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(COMMAND, ["tfc", *sys.argv[1:]])


if __name__ == "__main__":
    main()
