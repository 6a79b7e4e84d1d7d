"""Time ranged plans: against static ones, at a new size, over many sizes, and against peers."""

from __future__ import annotations

import argparse
import ctypes
import itertools
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
# OpenVINO sends usage reports otherwise.
os.environ["CI"] = "true"

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python.framework import convert_to_constants

from bench.peers import field_zoo
from bench.peers.compare import TFC
from bench.peers.worker import LIBRUNTIME, TFC_DTYPES, milliseconds_of
from tests.helpers import trained, zoo

Shape = tuple[int, ...]
TURNS, TURN_MS = 9, 100
#: Each model's ranges, and the shapes at which it is timed.
RANGED: dict[str, tuple[str, list[Shape]]] = {
    "encoder": ("1x8..512", [(1, 8), (1, 32), (1, 128), (1, 512)]),
    "resnet50": ("1..8x224x224x3", [(batch, 224, 224, 3) for batch in (1, 3, 8)]),
    "unet": ("1x64..512x64..512x3", [(1, 64, 96, 3), (1, 256, 256, 3), (1, 384, 512, 3)]),
    "fsrcnn": ("1x32..540x32..960x1", [(1, 45, 61, 1), (1, 180, 320, 1), (1, 540, 960, 1)]),
}
ANY_IMAGE = "1x32..512x32..512x3"
LIBRARY = ctypes.CDLL(str(LIBRUNTIME))
LIBRARY.tfc_last_error.restype = ctypes.c_char_p


def call(function: str, *arguments: Any) -> None:
    if getattr(LIBRARY, function)(*arguments):
        raise RuntimeError(LIBRARY.tfc_last_error().decode())


class Compiled:
    """A model of one input, compiled for `shape` and loaded."""

    def __init__(self, model: Path, shape: str, threads: int) -> None:
        self.plan, self.context = ctypes.c_void_p(), ctypes.c_void_p()
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.plan")
            flags = [f"--input=x={shape}", f"--threads={threads}", "--output=Identity"]
            subprocess.check_output([TFC, "compile", model, "-o", path, *flags])
            call("tfc_plan_load", os.fsencode(path), None, ctypes.byref(self.plan))
        call("tfc_context_create", self.plan, None, ctypes.byref(self.context))

    def __del__(self) -> None:
        LIBRARY.tfc_context_destroy(self.context)
        LIBRARY.tfc_plan_destroy(self.plan)

    def bind(self, kind: str, array: np.ndarray) -> None:
        place = ctypes.c_size_t(0), ctypes.c_void_p(array.ctypes.data)
        size = TFC_DTYPES[array.dtype.name], ctypes.c_size_t(array.size)
        call(f"tfc_context_bind_{kind}", self.context, *place, *size)

    def run(self, x: np.ndarray, y: np.ndarray | None = None) -> None:
        shape = (ctypes.c_int64 * x.ndim)(*x.shape), ctypes.c_size_t(x.ndim)
        call("tfc_context_set_input_shape", self.context, ctypes.c_size_t(0), *shape)
        self.bind("input", x)
        if y is not None:
            self.bind("output", y)
        call("tfc_context_run", self.context)


def frozen(function: Any, shape: Sequence[int | None], dtype: str, path: Path) -> Any:
    traced = tf.function(lambda x: function(x)).get_concrete_function(
        tf.TensorSpec(shape, dtype, name="x")
    )
    graph = convert_to_constants.convert_variables_to_constants_v2(traced).graph.as_graph_def()
    path.write_bytes(graph.SerializeToString())
    return graph


def unbuilt(layer: keras.Layer) -> keras.Layer:
    if isinstance(layer, keras.Sequential):
        return keras.Sequential([unbuilt(inner) for inner in layer.layers])
    return type(layer).from_config(layer.get_config())


def write_open_model(name: str, ranges: str, path: Path) -> str:
    """With unknown dimensions where there are ranges. It gives the input's dtype."""
    shape = [None if ".." in extent else int(extent) for extent in ranges.split("x")]
    model = (zoo.MODELS | field_zoo.MODELS)[name]()
    dtype = str(model.inputs[0].dtype)
    start = keras.Input(batch_shape=shape, dtype=dtype)
    frozen(keras.models.clone_model(model, start, unbuilt), shape, dtype, path)
    return dtype


def random_input(shape: Shape, dtype: str) -> np.ndarray:
    return np.random.default_rng(0).uniform(1, 3, shape).astype(dtype)


def turn_ms(run: Callable[[], object]) -> float:
    # The threads of the turn before must have gone to sleep.
    time.sleep(0.05)
    times = [milliseconds_of(run)]
    while sum(times) < TURN_MS:
        times.append(milliseconds_of(run))
    return statistics.median(times)


def in_turns(runs: list[Callable[[], object]], turns: int) -> list[tuple[float, float]]:
    """For each, its median time and its median ratio to the first."""
    for run in runs:
        run()
    rounds = np.array([[turn_ms(run) for run in runs] for _ in range(turns)])
    return list(zip(np.median(rounds, 0), np.median(rounds / rounds[:, :1], 0), strict=True))


def against_static(model: Path, options: argparse.Namespace) -> None:
    for name in options.models:
        ranges, shapes = RANGED[name]
        dtype = write_open_model(name, ranges, model)
        for threads in options.threads:
            ranged = Compiled(model, ranges, threads)
            for shape in shapes:
                x = random_input(shape, dtype)
                plans = Compiled(model, str(list(shape)), threads), ranged
                (fixed_ms, _), (_, ratio) = in_turns([partial(p.run, x) for p in plans], TURNS)
                print(f"{name} {shape}, {threads} threads: {ratio:.2f} times {fixed_ms:.2f} ms")


def new_sizes(model: Path, options: argparse.Namespace) -> None:
    write_open_model("mobilenet_v2", ANY_IMAGE, model)
    generator = np.random.default_rng(0)
    for threads in options.threads:
        plan = Compiled(model, ANY_IMAGE, threads)
        # The first run of all also touches the arena and the weights.
        plan.run(random_input((1, 512, 512, 3), "float32"))
        extras = []
        for height, width in generator.integers(96, 400, [40, 2]):
            run = partial(plan.run, random_input((1, height, width, 3), "float32"))
            first, *later = (milliseconds_of(run) for _ in range(4))
            extras.append(first - statistics.median(later))
        median, most = statistics.median(extras), max(extras)
        print(f"a new size, {threads} threads: {median:.1f} ms more, and at most {most:.1f}")


def resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def memory(model: Path, _: argparse.Namespace) -> None:
    write_open_model("mobilenet_v2", ANY_IMAGE, model)
    plan = Compiled(model, ANY_IMAGE, 1)
    pixels = random_input((132 * 132 * 3,), "float32")
    plan.run(pixels.reshape(1, 132, 132, 3))
    sizes = np.random.default_rng(0).permutation(list(itertools.product(range(32, 132), repeat=2)))
    start = resident_megabytes()
    for done, (height, width) in enumerate(sizes, 1):
        plan.run(pixels[: height * width * 3].reshape(1, height, width, 3))
        if done in (100, 1000, 5000, 10_000):
            print(f"after {done} sizes: {resident_megabytes() - start:+.1f} MB")


def requests(model: Path, options: argparse.Namespace) -> None:
    import onnxruntime as ort
    import openvino as ov
    import tf2onnx.convert

    from bench.peers import write_models  # noqa: F401  It teaches tf2onnx the Erfc in Keras's GELU.

    graph = frozen(trained.MiniLM(), [None, None], "int32", model)
    names = {"input_names": ["x:0"], "output_names": ["Identity:0"]}
    onnx = tf2onnx.convert.from_graph_def(graph, **names, opset=17)[0]
    generator = np.random.default_rng(0)
    batches = [
        generator.integers(1000, 30_000, shape, np.int32)
        for shape in generator.integers([1, 8], [8, 128], [200, 2], endpoint=True)
    ]

    def serve_all(serve: Callable[[np.ndarray], object]) -> None:
        for batch in batches:
            serve(batch)

    for threads in options.threads:
        plan, y = Compiled(model, "1..8x1..512", threads), np.zeros([8, 384], np.float32)
        settings = ort.SessionOptions()
        settings.intra_op_num_threads = threads
        runtime = ort.InferenceSession(onnx.SerializeToString(), settings)
        hints = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
        request = ov.compile_model(model, "CPU", hints).create_infer_request()
        engines: dict[str, Callable[[np.ndarray], Any]] = {
            "tfc": partial(plan.run, y=y),
            "ONNX Runtime": partial(lambda engine, x: engine.run(None, {"x:0": x}), runtime),
            "OpenVINO": partial(request.infer, share_inputs=True, share_outputs=True),
        }
        for answer in [serve(batches[0]) for serve in engines.values()][1:]:
            np.testing.assert_allclose(y[: len(batches[0])], answer[0], atol=1e-4)
        times = in_turns([partial(serve_all, serve) for serve in engines.values()], 3)
        for name, (ms, ratio) in zip(engines, times, strict=True):
            print(f"200 MiniLM requests, {threads} threads: {name} {ms:.0f} ms, ratio {ratio:.2f}")


def main() -> None:
    # Memory comes first: after the other parts, this process's own size drifts by megabytes.
    parts = {part.__name__: part for part in (memory, against_static, new_sizes, requests)}
    parser = argparse.ArgumentParser(prog="./dev bench sizes", description=__doc__)
    parser.add_argument("parts", nargs="*", choices=parts, help="default: all")
    parser.add_argument("--models", nargs="+", choices=RANGED, default=list(RANGED))
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in options.parts or parts:
            parts[name](Path(folder, "model.pb"), options)


if __name__ == "__main__":
    main()
