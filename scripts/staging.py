"""Lays out an installation that runs wherever it is put, for the archive and the wheel."""

from __future__ import annotations

import json
import shutil
from pathlib import Path
from typing import Any

from elf import libraries_from, output_of, relocate
from guest_libraries import bundle_onednn, make_archive

ROOT = Path(__file__).resolve().parents[1]


def introspect(build: Path, topic: str) -> Any:
    return json.loads((build / f"meson-info/intro-{topic}.json").read_text())


def install(build: Path, staging: Path) -> Path:
    # All but Python's part, which may be being built around this one.
    tags = "--tags=runtime,devel,doc"
    output_of("meson", "install", "-C", build, "--no-rebuild", tags, "--destdir", staging)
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


def list_versions(prefix: Path, toolchain: Path, libraries: set[Path]) -> None:
    """Of the bundled libraries, beside their licences."""
    folder = prefix / "share/licenses/tfc/third-party"
    files = {f"lib/{library.resolve().name}" for library in libraries}
    records = sorted(toolchain.glob("conda-meta/*.json"))
    builds = [path.stem for path in records if files & set(json.loads(path.read_text())["files"])]
    (folder / "versions.txt").write_text("".join(f"{build}\n" for build in builds))


def stage(toolchain: Path, build: Path, staging: Path) -> Path:
    """Returns the prefix, which is somewhere in the empty folder `staging`."""
    prefix = install(build, staging.resolve())
    relocate(prefix / "lib/libruntime.so.1", "$ORIGIN")
    relocate(prefix / "lib/triton/tfc/libtriton_tfc.so", "$ORIGIN", "$ORIGIN/../..")
    make_archive(build, prefix / "lib/libruntime.a")
    bundled = bundle_command(prefix, toolchain, build)
    bundled |= bundle_onednn(toolchain, prefix / "lib/libtfc_onednn.so.1")
    list_versions(prefix, toolchain, bundled)
    relocate_pkg_config(prefix / "lib/pkgconfig/tfc-runtime.pc")
    return prefix
