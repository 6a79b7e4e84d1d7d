"""One engine of `./dev bench litert`, in a process of its own: litert_worker.py ENGINE.

It speaks as worker.py does. "load" describes a job, and "turn" gives the seconds to run it for.

A tiny model runs in less time than Python takes to call it. So calls are timed in batches, and the
time of an idle call through the same binding is taken off. For tfc that is a function that returns
a constant. For LiteRT it is a run of a model with no ops, so LiteRT is also spared its own fixed
cost of a run.
"""

from __future__ import annotations

import ctypes
import functools
import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.peers.worker import LIBRUNTIME, aligned_zeros_like

Arrays = dict[str, np.ndarray]
Call = Callable[[], object]
BATCH_SECONDS = 5e-4


@dataclass
class Loaded:
    run: Call
    idle: Call
    outputs: Callable[[], Arrays]
    close: Call = lambda: None


class Port(ctypes.Structure):
    """The start of a tfc_port."""

    _fields_ = (("name", ctypes.c_char_p), ("dtype", ctypes.c_int))


def tfc(job: dict[str, Any], inputs: Arrays, libruntime: str = str(LIBRUNTIME)) -> Loaded:
    library = ctypes.CDLL(libruntime)
    library.tfc_last_error.restype = ctypes.c_char_p
    library.tfc_plan_input.restype = library.tfc_plan_output.restype = ctypes.POINTER(Port)
    size = ctypes.c_size_t

    def check(status: int) -> None:
        if status:
            raise RuntimeError(library.tfc_last_error().decode())

    plan, context = ctypes.c_void_p(), ctypes.c_void_p()
    # The start of a tfc_plan_options: its size, and the threads.
    options = (size * 2)(2 * ctypes.sizeof(size), job["threads"])
    check(library.tfc_plan_load(os.fsencode(job["plan"]), options, ctypes.byref(plan)))
    check(library.tfc_context_create(plan, None, ctypes.byref(context)))
    bound: dict[str, Arrays] = {"input": {}, "output": {}}
    for side, arrays in bound.items():
        for index, port in enumerate(job[f"{side}s"]):
            like = (
                inputs[port["name"]] if side == "input" else np.zeros(port["shape"], port["dtype"])
            )
            x = arrays[port["name"]] = aligned_zeros_like(like)
            x[...] = like
            dtype = getattr(library, f"tfc_plan_{side}")(plan, None, size(index)).contents.dtype
            bind = getattr(library, f"tfc_context_bind_{side}")
            check(bind(context, size(index), ctypes.c_void_p(x.ctypes.data), dtype, size(x.size)))
    for index, x in enumerate(bound["input"].values()):
        shape = (ctypes.c_int64 * x.ndim)(*x.shape)
        check(library.tfc_context_set_input_shape(context, size(index), shape, size(x.ndim)))
    check(library.tfc_context_run(context))

    def close() -> None:
        library.tfc_context_destroy(context)
        library.tfc_plan_destroy(plan)

    run = functools.partial(library.tfc_context_run, context)
    return Loaded(
        run, functools.partial(library.tfc_version, context), lambda: bound["output"], close
    )


def model_without_ops() -> bytes:
    import flatbuffers
    from ai_edge_litert import schema_py_generated as schema

    graph = schema.SubGraphT(tensors=[schema.TensorT([1])], inputs=[0], outputs=[0], operators=[])
    model = schema.ModelT(3, [], [graph], buffers=[schema.BufferT()])
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def litert(job: dict[str, Any], inputs: Arrays) -> Loaded:
    """XNNPACK is its default. Its Python class adds checks to each run, and is passed over."""
    from ai_edge_litert.interpreter import Interpreter

    engine = Interpreter(job["model"], num_threads=job["threads"])
    native, graph = engine._interpreter, 0
    if keys := list(engine.get_signature_list()):
        default = "serving_default" if "serving_default" in keys else keys[0]
        runner = engine.get_signature_runner(job["signature"] or default)
        feeds, results = runner.get_input_details(), runner.get_output_details()
        graph = runner._subgraph_index
    else:
        feeds = {port["name"]: port for port in engine.get_input_details()}
        results = {port["name"]: port for port in engine.get_output_details()}
    for name, x in inputs.items():
        if tuple(feeds[name]["shape"]) != x.shape:
            native.ResizeInputTensor(
                feeds[name]["index"], np.array(x.shape, np.int32), False, graph
            )
    native.AllocateTensors(graph)
    for name, x in inputs.items():
        native.SetTensor(feeds[name]["index"], x, graph)
    native.Invoke(graph)
    empty = Interpreter(model_content=model_without_ops())
    empty.allocate_tensors()
    return Loaded(
        functools.partial(native.Invoke, graph),
        functools.partial(empty._interpreter.Invoke, 0),
        lambda: {name: native.GetTensor(port["index"], graph) for name, port in results.items()},
        # The Python objects hold the models' bytes.
        lambda: (engine, empty),
    )


def seconds_per_call(call: Call, count: int) -> float:
    start = time.perf_counter()
    for _ in range(count):
        call()
    return (time.perf_counter() - start) / count


def take_turn(loaded: Loaded, seconds: float) -> float:
    """The median of the batches, in seconds for one run."""
    end = time.perf_counter() + seconds
    # The other engine's turn has emptied the caches.
    loaded.run()
    count = max(1, int(BATCH_SECONDS / seconds_per_call(loaded.run, 1)))
    times: list[float] = []
    while not times or time.perf_counter() < end:
        times.append(seconds_per_call(loaded.run, count))
    return statistics.median(times) - min(seconds_per_call(loaded.idle, 200) for _ in range(5))


def main() -> None:
    load = tfc if sys.argv[1] == "tfc" else litert
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    loaded = None
    for line in sys.stdin:
        kind, argument = json.loads(line)
        answer: dict[str, Any] = {}
        try:
            if kind == "load":
                if loaded:
                    loaded.close()
                    loaded = None
                loaded = load(argument, dict(np.load(argument["feeds"])))
                np.savez(argument["results"], **loaded.outputs())  # type: ignore[arg-type]
            elif loaded:
                answer["seconds"] = take_turn(loaded, argument)
        except Exception as failure:  # Whatever an engine raises is reported as its reason.
            answer["failure"] = " ".join(str(failure).split())[:200]
        print(json.dumps(answer), file=answers)


if __name__ == "__main__":
    main()
