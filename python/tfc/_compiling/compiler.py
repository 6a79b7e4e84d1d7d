"""From a model to a loaded plan."""

from __future__ import annotations

import functools
import importlib.util
import json
import os
import tempfile
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from numpy.typing import ArrayLike, DTypeLike

from tfc._compiling import command, flags
from tfc._compiling.command import Progress
from tfc._compiling.flags import AnyPath, Cut, Dimension, Shapes
from tfc._compiling.samples import Calibration, sample_flags
from tfc._errors import ArgumentError, Note
from tfc._plan import Plan


def compile(
    model: AnyPath | Callable[..., Any],
    path: AnyPath | None = None,
    *,
    inputs: Shapes | None = None,
    dtypes: Mapping[str, DTypeLike] | None = None,
    outputs: Sequence[str] | None = None,
    set: Mapping[str, ArrayLike | AnyPath] | None = None,
    signature: str | None = None,
    string_bytes: int | Mapping[str | None, int] | None = None,
    rename: Mapping[str, str] | None = None,
    stream: Mapping[str, int] | None = None,
    window: Mapping[str, int] | None = None,
    entries: Mapping[str, Cut] | Sequence[str] | None = None,
    dim: Mapping[str, Dimension] | None = None,
    bound: int | Mapping[str | None, int] | None = None,
    tags: Sequence[str] | None = None,
    member: str | None = None,
    weights_file: AnyPath | None = None,
    threads: int | None = None,
    isa: str | None = None,
    precision: Literal["f32", "bf16", "int8"] | None = None,
    weights: Literal["f32", "f16", "bf16", "int8", "int4"] | None = None,
    calibrate: Calibration | None = None,
    max_error: float | None = None,
    keep: Sequence[str] | None = None,
    layout: Literal["auto", "nhwc", "blocked"] | None = None,
    onednn: Literal["auto", "always", "never"] | None = None,
    tune: bool = False,
    no_winograd: bool = False,
    optimize: bool = True,
    header: AnyPath | None = None,
    class_name: str | None = None,
    embed: AnyPath | None = None,
    depfile: AnyPath | None = None,
    dump_after: Sequence[str] | None = None,
    progress: bool | Progress | None = None,
    verbose: bool = False,
) -> Plan:
    """Compile a model, and load the plan. The keywords are the flags of `tfc compile`.

    Args:
        model: The path of a SavedModel, a frozen graph, a .tflite file or a Keras file. With
            TensorFlow installed, also a Keras model, a `tf.function`, or a `tf.Module` that can be
            called.
        path: The plan to write. With None it is only in memory.
        inputs: Shapes by name, or just names. A dimension may be a range, as in "1..8", or a name
            that `dim` declares.
        dtypes: Of the inputs whose dtypes the model does not say.
        outputs: Tensors or signature keys. Default: the signature's, or those that nothing reads.
        set: Values to pin inputs to, as in {"training": False}.
        signature: Which of a SavedModel's signatures.
        string_bytes: The most bytes in one string of an input. Default: 4096. In a dict it is by
            input, and the key None stands for all others.
        rename: New names for inputs and outputs, by their old ones.
        stream: The time axis of each input that comes in frames. Its extent in `inputs` is one.
        window: For a streamed input of any length, the latest items that the model is to see.
        entries: For each entry, its own values of the nine keywords above and of `calibrate`; or
            signatures' keys.
        dim: Ranges that several dimensions share, as in {"n": (1, 512)}.
        bound: The most that a size may reach which the data decide. In a dict it is by node, and
            the key None stands for all others.
        tags: Which of a SavedModel's graphs.
        member: Which of the .tflite files in a bundle, such as a .task file.
        weights_file: The weights for the JSON of a Keras model's architecture.
        threads: To plan for. By default a run takes the physical cores of its machine.
        isa: The instruction sets to hold a variant for, such as "avx2,avx512" or "native". Default:
            "x86-64", which is all of its own. "x86-64,aarch64" adds Arm's.
        precision: Of convolutions and matrix products. A `Note` states what is reduced, and the
            error.
        weights: How weights and tables are stored. A `Note` states the size saved, and the error.
        calibrate: Samples for a reduced precision or narrow weights. For each input by name, or for
            the only one: an array of them, an iterable, or a path. Or an iterable of dicts. They
            serve every entry that has none of its own.
        max_error: Keep layers or weights wider until each output's error is within this share of
            its RMS for nine samples in ten. Default: 0.1; `math.inf` sets no limit.
        keep: Patterns for the nodes whose products stay in float32, as in ["head", "block1_*"].
        layout: Of images between steps.
        onednn: When to use oneDNN's primitives.
        tune: Time the candidate kernels on this CPU.
        no_winograd: Use only direct convolutions and plain products, which round least.
        optimize: False is -O0: no optional rewrite, and portable kernels only.
        header: Write a C++ class with typed inputs and outputs.
        class_name: That class. Default: after the header's name.
        embed: Write a C or C++ source that links the plan into a program.
        depfile: Write the model's files as a rule for Make or Ninja.
        dump_after: Passes after which to print the graph.
        progress: Whether to show it; by default, in a terminal or a notebook. A function is
            called with the stage and its share that is done, and may raise to stop the compiler.
        verbose: Print the command's summary.

    Raises:
        CompileError: The model is refused. The message names the node, the cause and the remedy.
        ArgumentError: A keyword has a value that cannot be used.
    """
    main = Cut(
        inputs=inputs,
        dtypes=dtypes,
        outputs=outputs,
        set=set,
        signature=signature,
        string_bytes=string_bytes,
        rename=rename,
        stream=stream,
        window=window,
    )
    others = (
        entries if isinstance(entries, Mapping) else {n: Cut() for n in flags.names_of(entries)}
    )
    first = main if any(main.values()) else next(iter(others.values()), main)
    model_flags = flags.valued_flags(
        {
            "--tags": None if tags is None else ",".join(flags.names_of(tags)),
            "--member": member,
            "--weights-file": weights_file,
        }
    )
    valued = {
        "--threads": threads,
        "--isa": isa,
        "--precision": precision,
        "--weights": weights,
        "--max-error": max_error,
        "--layout": layout,
        "--onednn": onednn,
        "--header": header,
        "--class": class_name,
        "--embed": embed,
        "--depfile": depfile,
    }
    switches = {"--tune": tune, "--no-winograd": no_winograd, "-O0": not optimize}

    with tempfile.TemporaryDirectory(prefix="tfc-") as name, command.progress_for(progress) as show:
        scratch = Path(name)
        arguments = flags.cut_flags(main, scratch)
        entry_flags = {entry: flags.cut_flags(cut, scratch) for entry, cut in others.items()}
        arguments += [f"--dim={n}={flags.dimension_text(d, n)}" for n, d in (dim or {}).items()]
        arguments += [
            *flags.limit_flags("--bound", bound),
            *model_flags,
            *flags.valued_flags(valued),
        ]
        arguments += [flag for flag, is_set in switches.items() if is_set]
        arguments += [f"--dump-after={name}" for name in flags.names_of(dump_after)]
        arguments += [f"--keep={pattern}" for pattern in flags.names_of(keep)]

        source = _saved(model, first, others, scratch, show)
        only_input = functools.partial(_only_input, [source, *model_flags])
        # Samples that come before the first entry are for all.
        arguments[:0] = sample_flags(calibrate, scratch, functools.partial(only_input, first))
        for entry, cut in others.items():
            own_input = functools.partial(only_input, Cut(signature=entry) | cut)
            arguments += [f"--entry={entry}", *entry_flags[entry]]
            arguments += sample_flags(cut.get("calibrate"), scratch, own_input)
        written = flags.path_text(scratch / "model.plan" if path is None else path)
        if show:
            show("Reading", 0)
        outcome = command.call(["compile", source, "-o", written, *arguments], show)
        plan = Plan(written)
    for note in outcome.notes:
        warnings.warn(note, Note, stacklevel=2)
    if verbose or dump_after:
        print(outcome.printed, end="")
    return plan


def _saved(
    model: object, first: Cut, entries: Mapping[str, Cut], scratch: Path, show: Progress | None
) -> str:
    """The model's path, once it has one."""
    if isinstance(model, str | os.PathLike):
        return flags.path_text(model)
    if not callable(model):
        raise ArgumentError(
            f"a model is a path, a Keras model or a tf.function, not {type(model).__name__}"
        )
    if importlib.util.find_spec("tensorflow") is None:
        raise ArgumentError("only a path can be compiled without TensorFlow; install tensorflow")
    from tfc._compiling.exporting import export

    if show:
        show("Exporting", 0)
    export(model, first, entries, scratch / "model")
    return str(scratch / "model")


def _only_input(model_and_flags: list[str], cut: Cut) -> str:
    names = list(flags.shapes_of(cut.get("inputs")))
    if not names:
        described = json.loads(command.call(["inspect", *model_and_flags, "--json"]).printed)
        ports = described["signatures"].get(cut.get("signature"), described)["inputs"]
        names = [port["name"] for port in ports if port["name"] not in (cut.get("set") or {})]
    if len(names) != 1:
        raise ArgumentError(f"calibrate needs the samples by the inputs' names: {', '.join(names)}")
    return names[0]
