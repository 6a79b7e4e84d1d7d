"""Write the archive that runs wherever it is unpacked: package.py TOOLCHAIN BUILD FOLDER."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
# They are newer than the system's may be, so an application must link these and not its own.
COMPILER_LIBRARIES = ["libstdc++.so.6", "libgcc_s.so.1"]


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def introspect(build: Path, topic: str) -> Any:
    return json.loads((build / f"meson-info/intro-{topic}.json").read_text())


def install(build: Path, staging: Path) -> Path:
    output_of("meson", "install", "-C", build, "--no-rebuild", "--destdir", staging)
    options = {option["name"]: option["value"] for option in introspect(build, "buildoptions")}
    return staging / Path(options["prefix"]).relative_to("/")


def toolchain_libraries(binary: Path, toolchain: Path) -> set[Path]:
    """All that the binary loads from the toolchain. The rest is glibc."""
    loaded = map(Path, re.findall(r"=> (.+) \(0x", output_of("ldd", binary)))
    folder = (toolchain / "lib").resolve()
    return {folder / path.name for path in loaded if path.parent.resolve() == folder}


def relocate(binary: Path, *search_path: str) -> None:
    output_of(os.environ["STRIP"], "--strip-unneeded", binary)
    # An RPATH, unlike a RUNPATH, comes before the user's LD_LIBRARY_PATH.
    output_of("patchelf", "--force-rpath", "--set-rpath", ":".join(search_path), binary)


def bundle_libraries(prefix: Path, toolchain: Path) -> set[Path]:
    """Only the runtime's go in lib/, where they can shadow none of an application's own."""
    command, runtime = prefix / "bin/tfc", prefix / "lib/libruntime.so.1"
    public = toolchain_libraries(runtime, toolchain)
    private = toolchain_libraries(command, toolchain) - public
    (prefix / "lib/tfc").mkdir()
    for library in public:
        relocate(Path(shutil.copy(library, prefix / "lib")), "$ORIGIN")
    for library in private:
        relocate(Path(shutil.copy(library, prefix / "lib/tfc")), "$ORIGIN", "$ORIGIN/..")
    relocate(runtime, "$ORIGIN")
    relocate(command, "$ORIGIN/../lib", "$ORIGIN/../lib/tfc")
    return public | private


def name_bundled_libraries(prefix: Path) -> None:
    shutil.copy(ROOT / "packaging/tfc-bundled.cmake", prefix / "lib/cmake/tfc")
    path = prefix / "lib/pkgconfig/tfc-runtime.pc"
    flags = " ".join(
        ["-Wl,-rpath,${libdir}", *(f"${{libdir}}/{name}" for name in COMPILER_LIBRARIES)]
    )
    # The private lines serve static linking, and name the toolchain's folders.
    lines = [line for line in path.read_text().splitlines() if ".private:" not in line]
    path.write_text(
        "".join(f"{line} {flags}\n" if line.startswith("Libs:") else f"{line}\n" for line in lines)
    )


def add_licences(prefix: Path, toolchain: Path, libraries: set[Path]) -> None:
    folder = shutil.copytree(ROOT / "packaging/licenses", prefix / "share/licenses/tfc/third-party")
    files = {f"lib/{library.resolve().name}" for library in libraries}
    records = sorted(toolchain.glob("conda-meta/*.json"))
    builds = [path.stem for path in records if files & set(json.loads(path.read_text())["files"])]
    (folder / "versions.txt").write_text("".join(f"{build}\n" for build in builds))


def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    mode = member.mode & 0o755 | 0o644
    return member.replace(uid=0, gid=0, uname="", gname="", mode=mode, deep=False)


def main() -> None:
    toolchain, build, folder = map(Path, sys.argv[1:])
    name = f"tfc-{introspect(build, 'projectinfo')['version']}-linux-x86_64"
    archive = folder / f"{name}.tar.gz"
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as staging:
        prefix = install(build, Path(staging).resolve())
        add_licences(prefix, toolchain, bundle_libraries(prefix, toolchain))
        name_bundled_libraries(prefix)
        shutil.copytree(
            ROOT / "examples",
            prefix / "share/tfc/examples",
            ignore=shutil.ignore_patterns("build", "__pycache__"),
        )
        partial = Path(staging) / archive.name
        with tarfile.open(partial, "w:gz", compresslevel=6) as tar:
            tar.add(prefix, name, filter=anonymous)
        partial.replace(archive)
    print(archive)


if __name__ == "__main__":
    main()
