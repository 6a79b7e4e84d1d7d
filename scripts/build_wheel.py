"""Write the wheel, with the tags of all that it runs on: build_wheel.py BUILD FOLDER."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from pathlib import Path

from elf import output_of
from staging import ROOT

#: meson-python names the Python and the system that build it. But the module keeps to Python
#: 3.10's limited API, and the toolchain's glibc is 2.28.
TAGS = ["--python-tag=cp310", "--platform-tag=manylinux_2_28_x86_64"]


def main() -> None:
    build, folder = map(Path, sys.argv[1:])
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as staging:
        # With the flags of the other builds, ccache already has the objects.
        settings = [f"-Cbuild-dir={build}", "-Csetup-args=-Dwerror=true"]
        command = ["pyproject-build", "--wheel", "--no-isolation", *settings]
        subprocess.run([*command, "--outdir", staging, ROOT], stdout=sys.stderr, check=True)
        name = output_of("wheel", "tags", *TAGS, *Path(staging).glob("*.whl")).strip()
        print(Path(staging, name).replace(folder / name))


if __name__ == "__main__":
    main()
