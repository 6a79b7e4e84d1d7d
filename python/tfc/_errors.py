"""What tfc raises and warns of."""


class Error(Exception):
    """The base of all of tfc's errors."""


class CompileError(Error):
    """The compiler refused a model. The message has all of these attributes that are not None.

    Attributes:
        node: The name of the node at fault.
        cause: What is wrong.
        remedy: What to do about it.
    """

    def __init__(
        self,
        message: str,
        node: str | None = None,
        cause: str | None = None,
        remedy: str | None = None,
    ) -> None:
        super().__init__(message)
        self.node, self.cause, self.remedy = node, cause or message, remedy


class ArgumentError(Error, ValueError):
    """An unknown name, a missing input, or another argument that cannot be used."""


class DTypeError(ArgumentError, TypeError):
    """An array does not have its port's dtype."""


class ShapeError(ArgumentError):
    """An array has a shape that its port does not take, or that contradicts another's."""


class DataError(Error, ValueError):
    """The model refused its inputs, as for an index out of range or a failed check."""


class LimitError(Error):
    """A size is over its bound, or `max_bytes`, `max_iterations` or the threads do not suffice."""


class CancelledError(Error):
    """Another thread cancelled the run."""


class FileError(Error, OSError):
    """A plan's file cannot be read."""


class CorruptPlanError(Error):
    """The file is not a plan, or is a damaged one."""


class PlanTooNewError(Error):
    """The plan needs a later release."""


class HostError(Error):
    """The plan needs another CPU, repacking that was forbidden, or permission to generate code."""


class OutOfMemoryError(Error, MemoryError):
    """An allocation failed."""


class Note(UserWarning):
    """The compiler or the loader has assumed something, or has had to take a slow path."""


#: By the tfc_status of <tfc/runtime.h>; -1 is the native module's own.
_CLASSES: dict[int, type[Error]] = {
    -1: ShapeError,
    1: ArgumentError,
    2: FileError,
    3: CorruptPlanError,
    4: PlanTooNewError,
    5: HostError,
    6: DataError,
    7: OutOfMemoryError,
    9: LimitError,
    10: HostError,
    11: HostError,
    13: CancelledError,
}


def class_for(status: int) -> type[Error]:
    """The native module calls this."""
    return _CLASSES.get(status, Error)


def positive_or_zero(name: str, count: int | None) -> int:
    """An optional count as the runtime takes it: 0 stands for the default."""
    if count is not None and count < 1:
        raise ArgumentError(f"{name} must be positive or None, not {count}")
    return count or 0
