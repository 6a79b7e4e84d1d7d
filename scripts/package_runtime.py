"""Write the archive and the wheel for AArch64: package_runtime.py BUILD X86_WHEEL FOLDER.

Neither has the compiler. The wheel is that for x86, with the binaries of the cross build.
"""

from __future__ import annotations

import shutil
import sys
import tempfile
from pathlib import Path

from elf import output_of, relocate
from package import write_archive
from staging import introspect, stage_runtime

PLATFORM = "manylinux_2_28_aarch64"


def write_wheel(prefix: Path, module: Path, x86_wheel: Path, folder: Path) -> None:
    with tempfile.TemporaryDirectory(dir=folder) as staging:
        output_of("wheel", "unpack", "--dest", staging, x86_wheel)
        [unpacked] = Path(staging).iterdir()
        package = unpacked / "tfc"
        shutil.rmtree(package / "prefix")
        shutil.copytree(prefix, package / "prefix")
        relocate(Path(shutil.copy(module, package)), "$ORIGIN")
        output_of("wheel", "pack", "--dest-dir", staging, unpacked)
        tag = f"--platform-tag={PLATFORM}"
        name = output_of("wheel", "tags", tag, *Path(staging).glob("*.whl")).strip()
        print(Path(staging, name).replace(folder / name))


def main() -> None:
    build, x86_wheel, folder = map(Path, sys.argv[1:])
    name = f"tfc-runtime-{introspect(build, 'projectinfo')['version']}-linux-aarch64"
    with tempfile.TemporaryDirectory(dir=folder) as staging:
        prefix = stage_runtime(build, Path(staging))
        write_archive(prefix, name, folder)
        write_wheel(prefix, build / "python/_native.abi3.so", x86_wheel, folder)


if __name__ == "__main__":
    main()
