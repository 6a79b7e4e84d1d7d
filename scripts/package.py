"""Write the archive that runs wherever it is unpacked: package.py TOOLCHAIN BUILD FOLDER."""

from __future__ import annotations

import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

from staging import ROOT, introspect, stage


def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    mode = member.mode & 0o755 | 0o644
    return member.replace(uid=0, gid=0, uname="", gname="", mode=mode, deep=False)


def write_archive(prefix: Path, name: str, folder: Path) -> None:
    archive = folder / f"{name}.tar.gz"
    with tempfile.TemporaryDirectory(dir=folder) as staging:
        partial = Path(staging) / archive.name
        with tarfile.open(partial, "w:gz", compresslevel=6) as tar:
            tar.add(prefix, name, filter=anonymous)
        partial.replace(archive)
    print(archive)


def main() -> None:
    toolchain, build, folder = map(Path, sys.argv[1:])
    name = f"tfc-{introspect(build, 'projectinfo')['version']}-linux-x86_64"
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as staging:
        prefix = stage(toolchain, build, Path(staging))
        shutil.copytree(
            ROOT / "examples",
            prefix / "share/tfc/examples",
            ignore=shutil.ignore_patterns("build", "__pycache__"),
        )
        write_archive(prefix, name, folder)


if __name__ == "__main__":
    main()
