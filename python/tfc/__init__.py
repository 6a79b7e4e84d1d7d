"""Compile TensorFlow models ahead of time for CPUs, and run them on NumPy arrays.

>>> plan = tfc.compile("model.pb", "model.plan", inputs={"x": (1, 224, 224, 3)})
>>> outputs = plan.run({"x": image})
"""

from tfc import _native
from tfc._compiling.compiler import compile
from tfc._context import Context
from tfc._errors import (
    ArgumentError,
    CancelledError,
    CompileError,
    CorruptPlanError,
    DataError,
    DTypeError,
    Error,
    FileError,
    HostError,
    LimitError,
    Note,
    OutOfMemoryError,
    PlanTooNewError,
    ShapeError,
)
from tfc._folders import get_cmake_dir, get_include, get_library_dir, get_triton_dir
from tfc._plan import Plan
from tfc._ports import Entry, Port

__version__ = _native.version()
__all__ = [
    "ArgumentError",
    "CancelledError",
    "CompileError",
    "Context",
    "CorruptPlanError",
    "DTypeError",
    "DataError",
    "Entry",
    "Error",
    "FileError",
    "HostError",
    "LimitError",
    "Note",
    "OutOfMemoryError",
    "Plan",
    "PlanTooNewError",
    "Port",
    "ShapeError",
    "compile",
    "get_cmake_dir",
    "get_include",
    "get_library_dir",
    "get_triton_dir",
]

# Tracebacks and pickles then have the names that last, and not those of private modules.
for _name in __all__:
    globals()[_name].__module__ = __name__
