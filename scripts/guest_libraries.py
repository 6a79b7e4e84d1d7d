"""The libraries that must fit into any process, whatever C++ runtime it already has."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path

from elf import link, output_of, relocate, symbols

RUNTIME_PARTS = [
    "runtime/libruntime.so.1.p/api_needs_glibc.cpp.o",
    "runtime/libruntime_api.a",
    "runtime/libruntime_core.a",
    "kernels/libfast_kernels.a",
    "kernels/libkernels.a",
    "schema/libschema.a",
    "support/libsupport.a",
]
ONEDNN = "libtfc_dnnl.so.3"
ONEDNN_CXX_RUNTIME = "libtfc_dnnl_cxx.so.1"


def make_archive(build: Path, archive: Path) -> None:
    """One object with the C++ runtime inside, which shows only the C API."""
    api = symbols(build / "runtime/libruntime.so.1", "defined")
    objcopy = os.environ["OBJCOPY"]
    with tempfile.TemporaryDirectory() as folder:
        whole = Path(folder, "runtime.o")
        link(
            *("-r", "-nostdlib", "-o", whole),
            # Left in groups, our inline functions would be merged with the application's.
            "-Wl,--force-group-allocation,--gc-sections,--strip-debug",
            *(f"-Wl,--undefined={name}" for name in api),
            *(build / part for part in RUNTIME_PARTS),
            *("-Wl,-Bstatic", "-lstdc++", "-lgcc_eh", "-lgcc"),
        )
        # A unique symbol can be made local only by way of a weak one.
        listing = output_of(os.environ["NM"], "--defined-only", "-P", whole).splitlines()
        unique = [line.split()[0] for line in listing if line.split()[1] == "u"]
        output_of(objcopy, *(f"--weaken-symbol={name}" for name in unique), whole)
        output_of(objcopy, *(f"--keep-global-symbol={name}" for name in api), whole)
        output_of(os.environ["STRIP"], "--strip-unneeded", whole)
        output_of(os.environ["AR"], "rcsD", archive, whole)


def make_cxx_runtime(user: Path, library: Path) -> None:
    """A library with just the part of libstdc++ that `user` needs, under a name of its own.

    A process has only one libstdc++.so.6, which may be too old.
    """
    versions = defaultdict(list)
    for symbol in symbols(user, "undefined"):
        name, _, version = symbol.partition("@")
        if version.startswith(("GLIBCXX_", "CXXABI_")):
            versions[version].append(name)
    nodes = [f"{v} {{ global: {'; '.join(names)}; }};" for v, names in sorted(versions.items())]
    with tempfile.NamedTemporaryFile("w") as script:
        print(*nodes, "PRIVATE { local: *; };", file=script, flush=True)
        link(
            *("-shared", "-o", library, f"-Wl,-soname,{library.name},--gc-sections,-z,defs"),
            f"-Wl,--version-script={script.name}",
            *(f"-Wl,--undefined={name}" for names in versions.values() for name in names),
            *("-static-libstdc++", "-pthread"),
        )


def hide_cxx_symbols(libraries: list[Path]) -> None:
    """Renames the C++ symbols among them, so that none binds to the process's own."""
    names = {s.partition("@")[0] for library in libraries for s in symbols(library, "defined")}
    # Memory must still come from the process's own operators new and delete.
    private = (
        name
        for name in sorted(names)
        if re.match("_Z(?!n[wa]|d[la])|__(cxa|dynamic|gxx|once)", name)
    )
    with tempfile.NamedTemporaryFile("w") as renames:
        print(*(f"{name} tfc{name}" for name in private), sep="\n", file=renames, flush=True)
        output_of("patchelf", "--rename-dynamic-symbols", renames.name, *libraries)


def bundle_onednn(toolchain: Path, backend: Path) -> set[Path]:
    """Gives the back end a folder with all that it loads, and returns the originals."""
    folder = backend.parent / "tfc-onednn"
    folder.mkdir()
    originals = {
        ONEDNN: toolchain / "lib/libdnnl.so.3",
        "libgomp.so.1": toolchain / "lib/libgomp.so.1",
    }
    for name, original in originals.items():
        shutil.copy(original, folder / name)
    make_cxx_runtime(folder / ONEDNN, folder / ONEDNN_CXX_RUNTIME)
    for library in folder.iterdir():
        relocate(library, "$ORIGIN")
    relocate(backend, f"$ORIGIN/{folder.name}")
    hide_cxx_symbols([folder / ONEDNN, folder / ONEDNN_CXX_RUNTIME])
    # libgomp keeps its name, since a process should have one OpenMP.
    output_of("patchelf", "--set-soname", ONEDNN, folder / ONEDNN)
    output_of("patchelf", "--replace-needed", "libstdc++.so.6", ONEDNN_CXX_RUNTIME, folder / ONEDNN)
    output_of("patchelf", "--replace-needed", "libdnnl.so.3", ONEDNN, backend)
    return set(originals.values())
