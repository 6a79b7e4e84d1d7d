"""The working memory, the threads and the state of one run at a time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NoReturn

from numpy.typing import ArrayLike

from tfc import _arrays, _native
from tfc._arrays import Array, Inputs, Out
from tfc._errors import positive_or_zero
from tfc._ports import Port

if TYPE_CHECKING:
    from tfc._plan import Plan


class Context:
    """Runs one entry of a plan, and keeps the model's state from one run to the next.

    One thread may use it at a time.

    Args:
        plan: It lives as long as the context does.
        entry: Default: the first.
        max_iterations: Of any one loop in a run. Default: a million.
        cache_bytes: For the routines that a ranged plan generates at each new size.
        shares_state_with: Another context of the plan, such as one of another entry.

    Attributes:
        entry: Its name and its ports.
        state: The variables that the model assigns, by name.
    """

    def __init__(
        self,
        plan: Plan,
        entry: str | None = None,
        *,
        max_iterations: int | None = None,
        cache_bytes: int | None = None,
        shares_state_with: Context | None = None,
    ) -> None:
        self.entry = plan._entry_named(entry)
        self.state: Mapping[str, Port] = plan.state
        self._handle: _native.ContextHandle = _native.new_context(
            plan._handle,
            list(plan.entries).index(self.entry.name),
            ([*self.entry.inputs.values()], [*self.entry.outputs.values()], [*self.state.values()]),
            positive_or_zero("max_iterations", max_iterations),
            positive_or_zero("cache_bytes", cache_bytes),
            shares_state_with._handle if shares_state_with else None,
        )

    def run(self, inputs: Inputs, *, out: Out | None = None) -> dict[str, Array]:
        """Run once, while other Python threads go on. After a failure the state is as before.

        Args:
            inputs: Arrays by name, or the only one. They must have their ports' dtypes, and are
                copied only if they are not C-contiguous. Lists and numbers are converted. Strings
                are bytes or str, alone, in lists or in arrays.
            out: Arrays to write some or all outputs to. A ranged output needs only enough
                elements, and its result is a view of the first ones.

        Returns:
            All outputs by name, each in the shape that this run gave it. Strings are bytes, in an
            array of objects.
        """
        outputs = _native.run(self._handle, inputs, out)
        if outputs is None:
            outputs = _native.run(
                self._handle,
                _arrays.readable_inputs(inputs, self.entry.inputs),
                None if out is None else _arrays.writable_outputs(out, self.entry.outputs),
            )
            assert outputs is not None
        return outputs

    def prepare(self, shapes: Mapping[str, Sequence[int]]) -> None:
        """Generate the code for these shapes of the ranged inputs, ahead of their first run."""
        ports = self.entry.inputs
        given: dict[str, Sequence[int]] = _arrays.by_name(shapes, ports, "input")
        named = {name: port.shape for name, port in ports.items() if not port.is_ranged} | given
        _arrays.expect_all(named, ports)
        for name, shape in named.items():
            _arrays.expect_shape(shape, ports[name], "input")
        _native.prepare(self._handle, [tuple(named[name]) for name in ports])

    def cancel(self) -> None:
        """From another thread: make the run that is under way raise CancelledError."""
        _native.cancel(self._handle)

    def read_state(self) -> dict[str, Array]:
        """A copy of each state variable."""
        return {name: _native.read_state(self._handle, i) for i, name in enumerate(self.state)}

    def write_state(self, values: Mapping[str, ArrayLike]) -> None:
        """Set some or all state variables. If one is refused, none is set."""
        kind = "state variable"
        named: dict[str, ArrayLike] = _arrays.by_name(values, self.state, kind)
        arrays = {name: _arrays.readable(named[name], self.state[name], kind) for name in named}
        for index, name in enumerate(self.state):
            if name in arrays:
                _native.write_state(self._handle, index, arrays[name])

    def reset_state(self) -> None:
        """Set the state to what it was when the model was saved. A stream starts a new signal."""
        _native.reset_state(self._handle)

    def end_signal(self, items: int = 0) -> int:
        """Tell a stream that its signal ends after so many more items of its first input.

        Returns:
            The items that must still be run for all results to come out. Those after the end may be
            any finite numbers. Once the end is known, a call only tells what is left to run.
        """
        return _native.end_signal(self._handle, items)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Context cannot be pickled; send its Plan and what read_state() gives")
