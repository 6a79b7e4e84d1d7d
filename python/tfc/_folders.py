"""The wheel holds all that the archive does, in the same folders."""

from pathlib import Path

_PREFIX = Path(__file__).resolve().parent / "prefix"
COMMAND = _PREFIX / "bin/tfc"
RUNNER = _PREFIX / "bin/tfc-run"
NO_COMPILER = (
    "the package for AArch64 has no compiler; compile on x86-64 with --isa aarch64, or with "
    'tfc.compile(model, isa="x86-64,aarch64"), and run that plan here with tfc.Plan or tfc-run'
)


def get_include() -> str:
    """The folder in which a compiler finds <tfc/runtime.h>."""
    return str(_PREFIX / "include")


def get_library_dir() -> str:
    """The folder of libruntime."""
    return str(_PREFIX / "lib")


def get_cmake_dir() -> str:
    """The value for CMake's tfc_DIR."""
    return str(_PREFIX / "lib/cmake/tfc")


def get_triton_dir() -> str:
    """The value for tritonserver's --backend-directory."""
    return str(_PREFIX / "lib/triton")
