"""One engine on one model, in a process of its own: worker.py ENGINE FOLDER THREADS.

It answers on standard output with one line of JSON once it has loaded and checked the model, and
one for each line of input, which is the length of a turn in seconds.
"""

from __future__ import annotations

import ctypes
import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

Run = Callable[[], np.ndarray]
Load = Callable[[Path, int, np.ndarray], Run]
LIBRUNTIME = Path(__file__).resolve().parents[2] / "build/runtime/libruntime.so.1"


def tfc(plan_name: str = "tfc") -> tuple[str, Load]:
    library = ctypes.CDLL(str(LIBRUNTIME))
    library.tfc_version.restype = library.tfc_last_error.restype = ctypes.c_char_p

    def check(status: int) -> None:
        if status:
            raise RuntimeError(library.tfc_last_error().decode())

    def load(folder: Path, threads: int, x: np.ndarray) -> Run:
        plan, context = ctypes.c_void_p(), ctypes.c_void_p()
        path = os.fsencode(folder / f"{plan_name}_threads{threads}.plan")
        check(library.tfc_plan_load(path, None, ctypes.byref(plan)))
        check(library.tfc_context_create(plan, None, ctypes.byref(context)))
        y = np.empty(np.load(folder / "expected.npy", mmap_mode="r").shape, np.float32)
        for bind, array in (
            (library.tfc_context_bind_input, x),
            (library.tfc_context_bind_output, y),
        ):
            dtype = {"float32": 0, "int32": 6}[array.dtype.name]
            address, count = ctypes.c_void_p(array.ctypes.data), ctypes.c_size_t(array.size)
            check(bind(context, ctypes.c_size_t(0), address, dtype, count))

        def run() -> np.ndarray:
            check(library.tfc_context_run(context))
            return y

        return run

    return library.tfc_version().decode(), load


def tfc_onednn() -> tuple[str, Load]:
    return tfc("tfc_onednn")


def openvino() -> tuple[str, Load]:
    import openvino as ov

    def load(folder: Path, threads: int, x: np.ndarray) -> Run:
        settings = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": threads,
            "INFERENCE_PRECISION_HINT": "f32",
        }
        core = ov.Core()
        request = core.compile_model(
            core.read_model(folder / "model.pb"), "CPU", settings
        ).create_infer_request()
        request.set_input_tensor(ov.Tensor(x, shared_memory=True))
        y: np.ndarray = request.get_output_tensor().data

        def run() -> np.ndarray:
            request.infer(share_outputs=True)
            return y

        return run

    return ov.__version__.split("-")[0], load


def onnxruntime() -> tuple[str, Load]:
    import onnxruntime as ort

    def load(folder: Path, threads: int, x: np.ndarray) -> Run:
        options = ort.SessionOptions()
        options.intra_op_num_threads = threads
        options.inter_op_num_threads = 1
        engine = ort.InferenceSession(folder / "model.onnx", options, ["CPUExecutionProvider"])
        feeds = {engine.get_inputs()[0].name: x}
        return lambda: engine.run(None, feeds)[0]

    return ort.__version__, load


def litert() -> tuple[str, Load]:
    import ai_edge_litert
    from ai_edge_litert.interpreter import Interpreter

    def load(folder: Path, threads: int, x: np.ndarray) -> Run:
        interpreter = Interpreter(str(folder / "model.tflite"), num_threads=threads)
        interpreter.allocate_tensors()
        source = interpreter.get_input_details()[0]["index"]
        result = interpreter.get_output_details()[0]["index"]

        def run() -> np.ndarray:
            interpreter.set_tensor(source, x)
            interpreter.invoke()
            return np.asarray(interpreter.get_tensor(result))

        return run

    return ai_edge_litert.__version__, load


def tensorflow() -> tuple[str, Load]:
    os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"
    import tensorflow.compat.v1 as tf

    def load(folder: Path, threads: int, x: np.ndarray) -> Run:
        with tf.Graph().as_default() as graph:
            tf.import_graph_def(tf.GraphDef.FromString((folder / "model.pb").read_bytes()), name="")
        config = tf.ConfigProto(
            intra_op_parallelism_threads=threads, inter_op_parallelism_threads=1
        )
        call = tf.Session(graph=graph, config=config).make_callable("Identity:0", ["x:0"])
        return lambda: call(x)

    return tf.__version__, load


ENGINES: dict[str, Callable[[], tuple[str, Load]]] = {
    f.__name__: f for f in (tfc, tfc_onednn, openvino, onnxruntime, litert, tensorflow)
}


def milliseconds_since(start: float) -> float:
    return (time.perf_counter() - start) * 1e3


def main() -> None:
    engine, folder, threads = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])
    # Some engines log to standard output.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    x, expected = np.load(folder / "input.npy"), np.load(folder / "expected.npy")
    try:
        version, load = ENGINES[engine]()
        start = time.perf_counter()
        run = load(folder, threads, x)
        load_ms = milliseconds_since(start)
        y = run()
        first_ms = milliseconds_since(start)
        error = float(np.abs(y - expected).max() / np.abs(expected).max())
        if not error <= 1e-3:
            raise ValueError(f"its answer is off by {error:.1e}")
    except Exception as failure:  # Whatever an engine raises is reported as its reason.
        print(json.dumps({"failure": " ".join(str(failure).split())[:200]}), file=answers)
        return
    facts = {"version": version, "load_ms": load_ms, "first_ms": first_ms, "error": error}
    print(json.dumps(facts), file=answers)

    for line in sys.stdin:
        run()  # The other engines' turns have emptied the caches.
        times: list[float] = []
        end = time.perf_counter() + float(line)
        while not times or time.perf_counter() < end:
            start = time.perf_counter()
            run()
            times.append(milliseconds_since(start))
        print(json.dumps({"ms": float(np.median(times))}), file=answers)


if __name__ == "__main__":
    main()
