"""The compiler's time and memory on very large models: scaling.py TFC. Needs TensorFlow."""

from __future__ import annotations

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

OPS = ("Tanh", "Softmax")
LAYERS, WIDTH = 36, 4096


def node(name: str, op: str, *inputs: str) -> str:
    return f'node {{ name: "{name}" op: "{op}" input: {list(inputs)} }}\n'


def chain(count: int) -> Iterator[str]:
    for number in range(count):
        yield node(f"n{number + 1}", OPS[number % 2], f"n{number}")


def fan(count: int) -> Iterator[str]:
    """Branches that differ, all alive until the end."""
    branches = range(1, count // 3 + 1)
    for number in branches:
        tensor = f"tensor {{ dtype: DT_FLOAT float_val: {number} }}"
        value = f'attr {{ key: "value" value {{ {tensor} }} }}'
        yield f'node {{ name: "k{number}" op: "Const" {value} }}\n'
        yield node(f"m{number}", "Mul", "n0", f"k{number}")
        yield node(f"n{number}", "Softmax", f"m{number}")
    yield node("all", "Pack", *(f"n{number}" for number in branches))


def write_heavy_model(folder: Path) -> None:
    import keras

    layers = [keras.layers.Dense(WIDTH, activation="relu") for _ in range(LAYERS)]
    keras.Sequential([keras.Input((WIDTH,), batch_size=1), *layers]).export(folder, verbose=False)


def report(title: str, tfc: str, model: Path) -> None:
    start = time.perf_counter()
    command = [tfc, "compile", str(model), "-o", str(model.with_suffix(".plan"))]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"tfc failed on {title}")
    seconds, megabytes = time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6
    print(f"| {title} | {seconds:.1f} | {megabytes:.0f} |", flush=True)


def main() -> None:
    tfc = sys.argv[1]
    shape = 'attr { key: "shape" value { shape { dim { size: 1 } dim { size: 16 } } } }'
    source = f'node {{ name: "n0" op: "Placeholder" {shape} }}\n'
    print("| Model | Seconds | Peak MB |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for nodes in (chain, fan):
            for count in (10_000, 100_000):
                model = Path(folder, "model.pbtxt")
                model.write_text(source + "".join(nodes(count)))
                report(f"A {nodes.__name__} of {count:,} nodes", tfc, model)
        heavy = Path(folder, "heavy")
        # In a process of its own, since a child's peak memory starts at its parent's.
        writer = multiprocessing.Process(target=write_heavy_model, args=(heavy,))
        writer.start()
        writer.join()
        report(f"A SavedModel with {LAYERS * WIDTH**2 * 4 / 1e6:.0f} MB of weights", tfc, heavy)


if __name__ == "__main__":
    main()
