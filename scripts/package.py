"""Write the archive that runs wherever it is unpacked: package.py TOOLCHAIN BUILD FOLDER."""

from __future__ import annotations

import json
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Any

from elf import libraries_from, output_of, relocate
from guest_libraries import bundle_onednn, make_archive

ROOT = Path(__file__).resolve().parents[1]


def introspect(build: Path, topic: str) -> Any:
    return json.loads((build / f"meson-info/intro-{topic}.json").read_text())


def install(build: Path, staging: Path) -> Path:
    output_of("meson", "install", "-C", build, "--no-rebuild", "--destdir", staging)
    options = {option["name"]: option["value"] for option in introspect(build, "buildoptions")}
    return staging / Path(options["prefix"]).relative_to("/")


def bundle_command(prefix: Path, toolchain: Path, build: Path) -> set[Path]:
    """Its libraries go in lib/tfc/, where they can shadow none of an application's own."""
    libraries = libraries_from(toolchain / "lib", build / "tools/tfc")
    (prefix / "lib/tfc").mkdir()
    for library in libraries:
        relocate(Path(shutil.copy(library, prefix / "lib/tfc")), "$ORIGIN")
    relocate(prefix / "bin/tfc", "$ORIGIN/../lib", "$ORIGIN/../lib/tfc")
    return libraries


def relocate_pkg_config(path: Path) -> None:
    # The private lines serve a static build from source, and name the toolchain's folders.
    lines = [line for line in path.read_text().splitlines() if ".private:" not in line]
    flag = "-Wl,-rpath,${libdir}"
    path.write_text(
        "".join(f"{line} {flag}\n" if line.startswith("Libs:") else f"{line}\n" for line in lines)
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
        relocate(prefix / "lib/libruntime.so.1", "$ORIGIN")
        make_archive(build, prefix / "lib/libruntime.a")
        bundled = bundle_command(prefix, toolchain, build)
        bundled |= bundle_onednn(toolchain, prefix / "lib/libtfc_onednn.so.1")
        add_licences(prefix, toolchain, bundled)
        relocate_pkg_config(prefix / "lib/pkgconfig/tfc-runtime.pc")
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
