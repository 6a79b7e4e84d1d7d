"""A loaded plan."""

from __future__ import annotations

import os
import warnings
import weakref
from collections.abc import Mapping
from typing import Any

from tfc import _arrays, _native
from tfc._arrays import Array, Inputs, Out
from tfc._context import Context
from tfc._errors import ArgumentError, Note, positive_or_zero
from tfc._ports import Entry, Port, ports_from


class Plan:
    """A compiled model. Threads may share it, and a pickle of it holds the whole plan.

    Args:
        source: A plan's path, or its content as `bytes`.
        threads: For each run. Default: as many of the physical cores as the plan can use, or the
            count that it was compiled for.
        copy: With False the file is mapped, so that processes share its weights. It may then be
            replaced only by renaming, as `compile` does.
        max_bytes: Refuse a plan that would take more for one context, and for the weights that
            loading repacks or widens.
        skip_weight_checksum: Load faster, though damaged weights then give wrong answers.
        forbid_repacking: Fail if this machine wants the weights packed otherwise than the compiler
            foresaw.
        without_onednn: Never load the oneDNN back end; its steps run on other kernels.
        max_isa: Load no variant that needs more than this instruction set, such as "avx2".

    Attributes:
        entries: By name. Most plans have one.
        inputs: Those of the first entry, by name.
        outputs: Those of the first entry, by name.
        state: The variables that the model assigns, by name.
        threads: Of each run.
        isa: The least that the CPU must have.
        variant: The instruction set of the variant that was loaded.
        compiler_version: Of the tfc that wrote it.
        content_hash: It tells plans apart, but is no signature.
    """

    def __init__(
        self,
        source: str | os.PathLike[str] | bytes,
        *,
        threads: int | None = None,
        copy: bool = True,
        max_bytes: int | None = None,
        skip_weight_checksum: bool = False,
        forbid_repacking: bool = False,
        without_onednn: bool = False,
        max_isa: str | None = None,
    ) -> None:
        self._options: dict[str, Any] = {
            "threads": threads,
            "max_bytes": max_bytes,
            "skip_weight_checksum": skip_weight_checksum,
            "forbid_repacking": forbid_repacking,
            "without_onednn": without_onednn,
            "max_isa": max_isa,
        }
        options = (
            positive_or_zero("threads", threads),
            positive_or_zero("max_bytes", max_bytes),
            copy,
            skip_weight_checksum,
            forbid_repacking,
            without_onednn,
            max_isa,
        )
        self._handle = (
            _native.load_bytes(source, options)
            if isinstance(source, bytes)
            else _native.load_file(os.fsencode(source), options)
        )
        described = _native.describe(self._handle)
        self.entries: Mapping[str, Entry] = {
            name: Entry(name, ports_from(inputs), ports_from(outputs), has_independent_rows)
            for name, inputs, outputs, has_independent_rows in described["entries"]
        }
        first = self._entry_named(None)
        self.inputs = first.inputs
        self.outputs = first.outputs
        self.state: Mapping[str, Port] = ports_from(described["state"])
        self.threads = described["threads"]
        self.isa = described["isa"]
        self.variant = described["variant"]
        self.compiler_version = described["compiler_version"]
        self.content_hash = described["content_hash"]

        self._only_entry = first.name if len(self.entries) == 1 else None
        self._idle_contexts: dict[str, list[Context]] = {name: [] for name in self.entries}
        _PLANS.add(self)
        if described["note"]:
            warnings.warn(described["note"], Note, stacklevel=2)

    def run(
        self, inputs: Inputs, *, out: Out | None = None, entry: str | None = None
    ) -> dict[str, Array]:
        """Run once, as `Context.run` does. A plan with state is refused: it needs a `Context`.

        Any number of threads may call it at once. The default entry is the first that takes the
        inputs.
        """
        if self.state:
            raise ArgumentError(
                f"the plan has state ({', '.join(self.state)}), which Plan.run would forget after "
                "each call; make a tfc.Context(plan) for each stream, and call its run"
            )
        name = entry or self._only_entry or self.entry_for(inputs).name
        try:
            context = self._idle_contexts[name].pop()
        except LookupError:
            context = Context(self, name)
        try:
            return context.run(inputs, out=out)
        finally:
            self._idle_contexts[name].append(context)

    def entry_for(self, inputs: Inputs) -> Entry:
        """The first entry that takes these inputs."""
        errors = {}
        for entry in self.entries.values():
            try:
                _arrays.readable_inputs(inputs, entry.inputs)
            except ArgumentError as error:
                errors[entry.name] = error
            else:
                return entry
        classes = {type(error) for error in errors.values()}
        reasons = "".join(f"\n  {name}: {error}" for name, error in errors.items())
        common = classes.pop() if len(classes) == 1 else ArgumentError
        raise common(f"no entry takes these inputs:{reasons}")

    def to_bytes(self) -> bytes:
        """The content of its file."""
        return _native.plan_bytes(self._handle)

    def _entry_named(self, name: str | None) -> Entry:
        if name is None:
            return next(iter(self.entries.values()))
        if name not in self.entries:
            raise ArgumentError(
                f"the plan has no entry {name!r}; it has: {', '.join(self.entries)}"
            )
        return self.entries[name]

    def __getstate__(self) -> dict[str, Any]:
        return {"source": self.to_bytes(), **self._options}

    def __setstate__(self, arguments: dict[str, Any]) -> None:
        Plan.__init__(self, **arguments)

    def __repr__(self) -> str:
        return f"<Plan {list(self.inputs.values())} -> {list(self.outputs.values())}>"


_PLANS: weakref.WeakSet[Plan] = weakref.WeakSet()


def _forget_contexts() -> None:
    """Their threads do not survive a fork."""
    for plan in _PLANS:
        for contexts in plan._idle_contexts.values():
            contexts.clear()


os.register_at_fork(after_in_child=_forget_contexts)
