"""Time a model of your own against one other engine, in short turns."""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from bench.peers.compare import TFC, TURN_SECONDS, tfc_json

Arrays = dict[str, np.ndarray]
Run = Callable[[], Arrays]
TURNS = 15


def node_name(tensor: str) -> str:
    return tensor.removesuffix(":0")


def openvino(model: Path, inputs: Arrays, outputs: list[str], threads: int) -> Run:
    """For a frozen graph. OpenVINO cannot cut one, so the inputs become placeholders first."""
    import openvino as ov
    import tensorflow.compat.v1 as tf
    from tensorflow.python.tools.strip_unused_lib import strip_unused

    dtypes = [tf.as_dtype(x.dtype).as_datatype_enum for x in inputs.values()]
    graph = tf.GraphDef.FromString(model.read_bytes())
    graph = strip_unused(graph, list(map(node_name, inputs)), list(map(node_name, outputs)), dtypes)
    converted = ov.convert_model(graph, input=[list(x.shape) for x in inputs.values()])
    settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
    request = ov.compile_model(converted, "CPU", settings).create_infer_request()
    for index, x in enumerate(inputs.values()):
        request.set_input_tensor(index, ov.Tensor(x, shared_memory=True))
    results = {name: request.get_output_tensor(index).data for index, name in enumerate(outputs)}

    def run() -> Arrays:
        request.infer(share_outputs=True)
        return results

    return run


def tensorflow(model: Path, inputs: Arrays, outputs: list[str], threads: int) -> Run:
    """For a frozen graph, or for a SavedModel through its default signature."""
    # For some models and CPUs, TensorFlow is far faster without it.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    import tensorflow.compat.v1 as tf

    config = tf.ConfigProto(intra_op_parallelism_threads=threads, inter_op_parallelism_threads=1)
    engine = tf.Session(graph=tf.Graph(), config=config)
    tensors = {name: name if ":" in name else f"{name}:0" for name in [*inputs, *outputs]}
    with engine.graph.as_default():
        if model.is_dir():
            saved = tf.saved_model.load(engine, ["serve"], str(model))
            ports = saved.signature_def["serving_default"]
            tensors = {key: port.name for key, port in {**ports.inputs, **ports.outputs}.items()}
        else:
            tf.import_graph_def(tf.GraphDef.FromString(model.read_bytes()), name="")
    call = engine.make_callable(
        {name: tensors[name] for name in outputs}, [tensors[name] for name in inputs]
    )
    return lambda: call(*inputs.values())


def turn_ms(run: Run) -> float:
    times: list[float] = []
    end = time.perf_counter() + TURN_SECONDS
    while (start := time.perf_counter()) < end or not times:
        run()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3


def check_answers(plan: Path, feeds: list[str], theirs: Arrays) -> None:
    for name, wanted in theirs.items():
        path = plan.with_suffix(".npy")
        subprocess.check_call([str(TFC), "run", str(plan), *feeds, f"--output={name}={path}"])
        if not np.abs(np.load(path) - wanted).max() <= 1e-3 * np.abs(wanted).max():
            sys.exit(f"The engines disagree on {name}")


def main() -> None:
    # OpenVINO sends usage reports otherwise.
    os.environ["CI"] = "true"
    peers = {peer.__name__: peer for peer in (openvino, tensorflow)}
    parser = argparse.ArgumentParser(prog="./dev bench versus", description=__doc__)
    parser.add_argument("peer", choices=peers)
    parser.add_argument("model", type=Path)
    parser.add_argument("inputs", type=Path, help="an .npz file with an array for each input")
    parser.add_argument("--output", action="append", default=[])
    parser.add_argument("--set", action="append", default=[], help="a scalar input to pin")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    inputs = dict(np.load(options.inputs))
    with tempfile.TemporaryDirectory() as folder:
        plan = Path(folder, "model.plan")
        fed = {name: x for name, x in inputs.items() if name not in options.set}
        cut = [f"--input={name}={list(x.shape) or 'scalar'}" for name, x in fed.items()]
        cut += [f"--set={name}={inputs[name]}" for name in options.set]
        cut += [f"--output={name}" for name in options.output]
        subprocess.check_output(
            [TFC, "compile", options.model, "-o", plan, f"--threads={options.threads}", *cut]
        )
        feeds = []
        for number, (name, x) in enumerate(fed.items()):
            np.save(f"{folder}/{number}.npy", x)
            feeds.append(f"--input={name}={folder}/{number}.npy")
        outputs = [port["name"] for port in tfc_json("inspect", plan)["outputs"]]
        run = peers[options.peer](options.model, inputs, outputs, options.threads)
        check_answers(plan, feeds, run())
        turns = [
            (
                tfc_json("bench", plan, *feeds, f"--seconds={TURN_SECONDS}")["median_ms"],
                turn_ms(run),
            )
            for _ in range(TURNS)
        ]
    ours, theirs = map(statistics.median, zip(*turns, strict=True))
    ratio = statistics.median(other / own for own, other in turns)
    print(f"tfc {ours:.3f} ms, {options.peer} {theirs:.3f} ms, ratio {ratio:.2f}")


if __name__ == "__main__":
    main()
