"""One engine in a process of its own: worker.py ENGINE THREADS PRECISION.

Each line of input is a request in JSON, and gets one line of JSON on standard output: "load" and
"start" name a model's folder, and "turn" gives the seconds for which to run that model.
"""

from __future__ import annotations

import ctypes
import json
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

LIBRUNTIME = Path(__file__).resolve().parents[2] / "build/runtime/libruntime.so.1"
TFC_DTYPES = {"float32": 0, "int32": 6, "int64": 7, "uint8": 8}
# A run that is longer hardly notices that it began with cold caches.
LONG_RUN_MS = 30


@dataclass
class Job:
    folder: Path
    threads: int
    precision: str
    x: np.ndarray
    #: For the engines that can be told where to put the output.
    y: np.ndarray
    #: Whether this is a second start, for which an earlier load has filled the engine's cache.
    is_restart: bool

    def model(self, suffix: str) -> Path:
        return self.folder / f"{'int8' if self.precision == 'int8' else 'model'}.{suffix}"


@dataclass
class Loaded:
    #: All that is timed. The input is in place, and the output stays where the engine leaves it.
    run: Callable[[], object]
    output: Callable[[], np.ndarray]
    close: Callable[[], object] = lambda: None


Load = Callable[[Job], Loaded]


def tfc(plan_name: str = "tfc", libruntime: str = str(LIBRUNTIME)) -> tuple[str, Load]:
    library = ctypes.CDLL(libruntime)
    library.tfc_version.restype = library.tfc_last_error.restype = ctypes.c_char_p

    def check(status: int) -> None:
        if status:
            raise RuntimeError(library.tfc_last_error().decode())

    def load(job: Job) -> Loaded:
        plan, context = ctypes.c_void_p(), ctypes.c_void_p()
        path = os.fsencode(job.folder / f"{plan_name}_threads{job.threads}.plan")
        # The start of a tfc_plan_options: its size, and the threads.
        options = (ctypes.c_size_t * 2)(2 * ctypes.sizeof(ctypes.c_size_t), job.threads)
        check(library.tfc_plan_load(path, options, ctypes.byref(plan)))
        check(library.tfc_context_create(plan, None, ctypes.byref(context)))
        for bind, array in (
            (library.tfc_context_bind_input, job.x),
            (library.tfc_context_bind_output, job.y),
        ):
            address, count = ctypes.c_void_p(array.ctypes.data), ctypes.c_size_t(array.size)
            check(bind(context, ctypes.c_size_t(0), address, TFC_DTYPES[array.dtype.name], count))

        def close() -> None:
            library.tfc_context_destroy(context)
            library.tfc_plan_destroy(plan)

        return Loaded(lambda: check(library.tfc_context_run(context)), lambda: job.y, close)

    return library.tfc_version().decode(), load


def tfc_native() -> tuple[str, Load]:
    return tfc("tfc_native")


def tfc_onednn() -> tuple[str, Load]:
    return tfc("tfc_onednn")


def tfc_direct() -> tuple[str, Load]:
    return tfc("tfc_direct")


def openvino() -> tuple[str, Load]:
    import openvino as ov

    def load(job: Job) -> Loaded:
        settings = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": job.threads,
            "INFERENCE_PRECISION_HINT": "bf16" if job.precision == "bf16" else "f32",
            "CACHE_DIR": str(job.folder / "cache"),
        }
        if job.precision == "int8":
            # What is not in int8 may then be in bf16, as by default.
            del settings["INFERENCE_PRECISION_HINT"]
        # Given a path, it does not even read the model when the cache has it.
        model = job.model("xml" if job.precision == "int8" else "pb")
        compiled = ov.Core().compile_model(model, "CPU", settings)
        request = compiled.create_infer_request()
        request.set_input_tensor(ov.Tensor(job.x, shared_memory=True))
        return Loaded(
            lambda: request.infer(share_outputs=True), lambda: request.get_output_tensor().data
        )

    return ov.__version__.split("-")[0], load


def onnxruntime() -> tuple[str, Load]:
    import onnxruntime as ort

    def load(job: Job) -> Loaded:
        options = ort.SessionOptions()
        options.intra_op_num_threads = job.threads
        options.inter_op_num_threads = 1
        model, optimized = job.model("onnx"), job.folder / "cache/optimized.onnx"
        if job.is_restart:
            model = optimized
            options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        else:
            options.optimized_model_filepath = str(optimized)
        engine = ort.InferenceSession(model, options, ["CPUExecutionProvider"])
        binding = engine.io_binding()
        for bind, port, array in (
            (binding.bind_input, engine.get_inputs()[0], job.x),
            (binding.bind_output, engine.get_outputs()[0], job.y),
        ):
            bind(port.name, "cpu", 0, array.dtype.type, array.shape, array.ctypes.data)
        return Loaded(lambda: engine.run_with_iobinding(binding), lambda: job.y)

    return ort.__version__, load


def litert() -> tuple[str, Load]:
    import ai_edge_litert
    from ai_edge_litert.interpreter import Interpreter

    def load(job: Job) -> Loaded:
        engine = Interpreter(str(job.model("tflite")), num_threads=job.threads)
        engine.allocate_tensors()
        engine.set_tensor(engine.get_input_details()[0]["index"], job.x)
        result = engine.get_output_details()[0]["index"]
        return Loaded(engine.invoke, lambda: engine.get_tensor(result))

    return ai_edge_litert.__version__, load


def tensorflow() -> tuple[str, Load]:
    os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"
    import tensorflow.compat.v1 as tf
    from tensorflow.core.protobuf.config_pb2 import CallableOptions

    def load(job: Job) -> Loaded:
        with tf.Graph().as_default() as graph:
            model = tf.GraphDef.FromString((job.folder / "model.pb").read_bytes())
            tf.import_graph_def(model, name="")
        config = tf.ConfigProto(
            intra_op_parallelism_threads=job.threads, inter_op_parallelism_threads=1
        )
        engine = tf.Session(graph=graph, config=config)
        # The public make_callable goes through all of Session.run when there are feeds.
        call = engine._make_callable_from_options(
            CallableOptions(feed=["x:0"], fetch=["Identity:0"])
        )
        latest: list[np.ndarray] = []

        def run() -> None:
            latest[:] = call(job.x)

        return Loaded(run, lambda: latest[0], engine.close)

    return tf.__version__, load


ENGINES: dict[str, Callable[[], tuple[str, Load]]] = {
    f.__name__: f
    for f in (tfc, tfc_native, tfc_onednn, tfc_direct, openvino, onnxruntime, litert, tensorflow)
}


def milliseconds_of(run: Callable[[], object]) -> float:
    start = time.perf_counter()
    run()
    return (time.perf_counter() - start) * 1e3


def aligned_zeros_like(array: np.ndarray) -> np.ndarray:
    """On a cache line, or TensorFlow would copy it."""
    memory = np.zeros(array.nbytes + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)


def error_of(y: np.ndarray, expected: np.ndarray, precision: str) -> float:
    """The largest difference over the largest value, or in reduced precision the same of their RMS.

    For integers, the share that differ.
    """
    if np.issubdtype(expected.dtype, np.integer):
        return float(np.mean(y != expected))
    if precision != "f32":
        return float(np.linalg.norm(y - expected) / np.linalg.norm(expected))
    return float(np.abs(y - expected).max() / np.abs(expected).max())


class Server:
    def __init__(self, engine: str, threads: int, precision: str) -> None:
        self.engine, self.threads, self.precision = engine, threads, precision
        self.loaded: Loaded | None = None

    def load(self, folder: Path, is_restart: bool) -> dict[str, Any]:
        if self.loaded:
            self.loaded.close()
            self.loaded = None
        x, self.expected = np.load(folder / "input.npy"), np.load(folder / "expected.npy")
        arrays = aligned_zeros_like(x), aligned_zeros_like(self.expected)
        self.job = Job(folder, self.threads, self.precision, *arrays, is_restart)
        self.job.x[...] = x
        version, load = ENGINES[self.engine]()
        start = time.perf_counter()
        self.loaded = load(self.job)
        self.loaded.run()
        first_ms = (time.perf_counter() - start) * 1e3
        error = error_of(self.loaded.output(), self.expected, self.precision)
        return {"version": version, "first_ms": first_ms, "error": error}

    def take_turn(self, seconds: float) -> dict[str, Any]:
        assert self.loaded
        end = time.perf_counter() + seconds
        # The other engines' turns have emptied the caches.
        first = milliseconds_of(self.loaded.run)
        times = [first] if first > LONG_RUN_MS else []
        while not times or time.perf_counter() < end:
            times.append(milliseconds_of(self.loaded.run))
        return {
            "ms": float(np.median(times)),
            "error": error_of(self.loaded.output(), self.expected, self.precision),
        }

    def answer(self, kind: str, argument: Any) -> dict[str, Any]:
        try:
            if kind == "turn":
                return self.take_turn(argument)
            return self.load(Path(argument), is_restart=kind == "start")
        except Exception as failure:  # Whatever an engine raises is reported as its reason.
            return {"failure": " ".join(str(failure).split())[:200]}


def main() -> None:
    # OpenVINO sends usage reports otherwise.
    os.environ["CI"] = "true"
    # Some engines log to standard output.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    server = Server(sys.argv[1], int(sys.argv[2]), sys.argv[3])
    for line in sys.stdin:
        print(json.dumps(server.answer(*json.loads(line))), file=answers)


if __name__ == "__main__":
    main()
