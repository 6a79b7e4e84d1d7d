from typing import Any, TypedDict

from numpy.typing import NDArray

from tfc._ports import Port

class PlanHandle: ...
class ContextHandle: ...

#: Name, tfc_dtype, greatest shape, least shape, scale, zero point and string_bytes.
PortFields = tuple[str, int, list[int], list[int], float, int, int, list[int]]
#: Name, inputs, outputs, and whether its rows are independent.
EntryFields = tuple[str, list[PortFields], list[PortFields], bool]
#: threads, max_bytes, copy, skip_weight_checksum, forbid_repacking, without_onednn and max_isa.
LoadOptions = tuple[int, int, bool, bool, bool, bool, str | None]

class Description(TypedDict):
    entries: list[EntryFields]
    state: list[PortFields]
    note: str
    compiler_version: str
    isa: str
    variant: str
    content_hash: int
    threads: int

def version() -> str: ...
def load_file(path: bytes, options: LoadOptions, /) -> PlanHandle: ...
def load_bytes(data: bytes, options: LoadOptions, /) -> PlanHandle: ...
def describe(plan: PlanHandle, /) -> Description: ...
def plan_bytes(plan: PlanHandle, /) -> bytes: ...
def new_context(
    plan: PlanHandle,
    entry: int,
    inputs_outputs_and_state: tuple[list[Port], list[Port], list[Port]],
    max_iterations: int,
    cache_bytes: int,
    shares_state_with: ContextHandle | None,
    /,
) -> ContextHandle: ...

# It gives None, and has not run, if the arguments need conversion.
def run(
    context: ContextHandle, inputs: object, out: object, /
) -> dict[str, NDArray[Any]] | None: ...
def prepare(context: ContextHandle, shapes: list[tuple[int, ...]], /) -> None: ...
def cancel(context: ContextHandle, /) -> None: ...
def read_state(context: ContextHandle, index: int, /) -> NDArray[Any]: ...
def write_state(context: ContextHandle, index: int, array: NDArray[Any], /) -> None: ...
def reset_state(context: ContextHandle, /) -> None: ...
def end_signal(context: ContextHandle, items: int, /) -> int: ...
