"""The fuzzers' first inputs, made from the project's fixtures."""

from __future__ import annotations

import io
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
FIXTURES = ROOT / "tests/fixtures"
# Field numbers of GraphDef and NodeDef.
NODE, LIBRARY = 1, 2
NAME, INPUT = 1, 3


def fields(message: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    """The number, content and encoding of each field of a message that has no numeric fields."""
    at = 0
    while at < len(message):
        start, at, length, shift = at, at + 1, 0, 0
        while shift == 0 or message[at - 1] & 0x80:
            length |= (message[at] & 0x7F) << shift
            at, shift = at + 1, shift + 7
        at += length
        yield message[start] >> 3, message[at - length : at], message[start:at]


def values(message: bytes, wanted: int) -> list[bytes]:
    return [content for number, content, _ in fields(message) if number == wanted]


def ancestry(model: bytes, output: bytes) -> bytes:
    """The GraphDef without the nodes that `output` does not need."""
    nodes = {values(node, NAME)[0]: node for node in values(model, NODE)}
    needed, pending = set(), [output]
    while pending:
        node = nodes[pending.pop().lstrip(b"^").split(b":")[0]]
        if node not in needed:
            needed.add(node)
            pending += values(node, INPUT)
    calls = any(b"_branch" in node or b"Call" in node or b"While" in node for node in needed)
    return b"".join(
        encoding
        for number, content, encoding in fields(model)
        if (content in needed if number == NODE else calls or number != LIBRARY)
    )


def graphs(_: Path) -> Iterator[bytes]:
    """One for each output of each case, since small inputs run fast."""
    for path in sorted(FIXTURES.glob("cases/*.npz")):
        with np.load(path) as case:
            model = case["model"].tobytes()
            for key in case:
                if key.startswith("output"):
                    yield ancestry(model, key.split()[1].encode())


def saved_models(_: Path) -> Iterator[bytes]:
    for model in sorted(FIXTURES.glob("**/saved_model.pb")):
        names = ["variables.index", "variables.data-00000-of-00001"]
        paths = [model, *(model.parent / "variables" / name for name in names)]
        *counted, shard = [path.read_bytes() if path.exists() else b"" for path in paths]
        yield b"".join(len(file).to_bytes(4, "little") + file for file in counted) + shard


def arrays(_: Path) -> Iterator[bytes]:
    kinds = {}
    for path in sorted(FIXTURES.glob("cases/*.npz")):
        with np.load(path) as case:
            kinds |= {(a.dtype, a.ndim): a for a in case.values() if a.nbytes < 1024}
    for array in kinds.values():
        for variant in (array, array.T, array.astype(array.dtype.newbyteorder())):
            file = io.BytesIO()
            np.save(file, variant)
            yield file.getvalue()


def plans(tfc: Path) -> Iterator[bytes]:
    yield from (path.read_bytes() for path in sorted(ROOT.glob("tests/compatibility/*/*.plan")))
    flags = [[], ["--isa=avx2"], ["--layout=blocked"]]
    with tempfile.TemporaryDirectory() as folder:
        model, plan = Path(folder, "model.pb"), Path(folder, "model.plan")
        for number, graph in enumerate(graphs(tfc)):
            model.write_bytes(graph)
            command = [str(tfc), "compile", str(model), f"-o{plan}", *flags[number % len(flags)]]
            if subprocess.run(command, capture_output=True, check=False).returncode == 0:
                yield plan.read_bytes()


SEEDS = {"npy": arrays, "plan": plans, "graph": graphs, "saved_model": saved_models}
