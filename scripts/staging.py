"""Lays out an installation that runs wherever it is put, for the archive and the wheel."""

from __future__ import annotations

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

from elf import libraries_from, link, output_of, relocate, symbols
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
    (prefix / "lib/tfc").mkdir(exist_ok=True)
    for library in libraries:
        relocate(Path(shutil.copy(library, prefix / "lib/tfc")), "$ORIGIN")
    relocate(prefix / "bin/tfc", "$ORIGIN/../lib", "$ORIGIN/../lib/tfc")
    return libraries


def make_stub(names: list[str], library: Path) -> None:
    """A library whose functions are never called, but for the one that says SZIP is absent."""
    bodies = {"SZ_encoder_enabled": "return 0;"}
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as source:
        for name in names:
            body = bodies.get(name, "__builtin_trap();")
            print(f'extern "C" int {name}() {{ {body} }}', file=source, flush=True)
        link(
            "-shared",
            "-fPIC",
            "-nostdlib",
            f"-Wl,-soname,{library.name}",
            "-o",
            library,
            source.name,
        )


def bundle_hdf5(prefix: Path, toolchain: Path) -> set[Path]:
    """For the program that reads HDF5. A stub stands in for the libraries that reach S3."""
    folder, reader = prefix / "lib/tfc", prefix / "lib/tfc/tfc-read-hdf5"
    [original] = toolchain.glob("lib/libhdf5.so.???")
    hdf5, stub = Path(shutil.copy(original, folder)), folder / "libtfc_hdf5_stub.so"
    make_stub([s for s in symbols(hdf5, "undefined") if s.startswith(("aws_", "SZ_"))], stub)
    for needed in output_of("patchelf", "--print-needed", hdf5).split():
        if needed.startswith(("libaws", "libsz")):
            output_of("patchelf", "--remove-needed", needed, hdf5)
    output_of("patchelf", "--add-needed", stub.name, hdf5)
    for binary in (stub, hdf5, reader):
        relocate(binary, "$ORIGIN")
    return {original}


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


def stage_runtime(build: Path, staging: Path) -> Path:
    """Returns the prefix, which is somewhere in the empty folder `staging`."""
    prefix = install(build, staging.resolve())
    relocate(prefix / "lib/libruntime.so.1", "$ORIGIN")
    relocate(prefix / "bin/tfc-run", "$ORIGIN/../lib")
    make_archive(build, prefix / "lib/libruntime.a")
    relocate_pkg_config(prefix / "lib/pkgconfig/tfc-runtime.pc")
    return prefix


def stage(toolchain: Path, build: Path, staging: Path) -> Path:
    """The same for a build that also has the compiler and the back ends."""
    prefix = stage_runtime(build, staging)
    relocate(prefix / "lib/triton/tfc/libtriton_tfc.so", "$ORIGIN", "$ORIGIN/../..")
    bundled = bundle_command(prefix, toolchain, build)
    bundled |= bundle_hdf5(prefix, toolchain)
    bundled |= bundle_onednn(toolchain, prefix / "lib/libtfc_onednn.so.1")
    list_versions(prefix, toolchain, bundled)
    return prefix
