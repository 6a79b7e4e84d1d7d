"""The fuzzers' first inputs, made from the project's fixtures."""

from __future__ import annotations

import io
import itertools
import subprocess
import tarfile
import tempfile
import zipfile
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


def cases() -> Iterator[dict[str, np.ndarray]]:
    for path in sorted(FIXTURES.glob("cases/*.npz")):
        yield dict(np.load(path))


RANGED_CASES = [case for case in cases() if "flag 0" in case]


def graphs(_: Path) -> Iterator[bytes]:
    """One for each output of each case, since small inputs run fast."""
    for case in cases():
        if "file model.pb" in case:
            outputs = [key.split()[1] for key in case if key.startswith("output")]
            model = case["file model.pb"].tobytes()
            yield from (ancestry(model, output.encode()) for output in outputs)


def saved_models(_: Path) -> Iterator[bytes]:
    for case in cases():
        if "file model/saved_model.pb" in case:
            # In the order of their names: the model, the shards, the index.
            names = (key for key in sorted(case) if key[:4] == "file" and "/assets/" not in key)
            model, *shards, index = (case[name].tobytes() for name in names)
            counted = b"".join(len(file).to_bytes(4, "little") + file for file in (model, index))
            yield counted + shards[0]


def keras_models(_: Path) -> Iterator[bytes]:
    """An architecture after its length and then its weights, or none and then a whole file."""
    models: dict[str, dict[bool, bytes]] = {}
    with tarfile.open(FIXTURES / "cases/keras/seeds.tar.xz") as archive:
        for member in archive:
            if file := archive.extractfile(member):
                path = Path(member.name)
                models.setdefault(path.parent.name, {})[path.suffix == ".json"] = file.read()
    for files in models.values():
        architecture = files.get(True, b"")
        yield len(architecture).to_bytes(4, "little") + architecture + files[False]


def arrays(_: Path) -> Iterator[bytes]:
    kinds: dict[tuple[np.dtype, int], np.ndarray] = {}
    for case in cases():
        kinds |= {(a.dtype, a.ndim): a for a in case.values() if a.nbytes < 1024}
    for array in kinds.values():
        for variant in (array, array.T, array.astype(array.dtype.newbyteorder())):
            file = io.BytesIO()
            np.save(file, variant)
            yield file.getvalue()


def ranges_for(graph: bytes) -> list[str]:
    """The flags of the fixture that the graph is a part of, for the inputs that it has."""
    nodes = values(graph, NODE)
    names = {values(node, NAME)[0].decode() for node in nodes}
    for case in RANGED_CASES:
        if set(nodes) <= set(values(case["file model.pb"].tobytes(), NODE)):
            flags = [str(flag) for key, flag in case.items() if key.startswith("flag")]
            return [
                f for f in flags if ":0=" not in f or f[len("--input=") :].split(":")[0] in names
            ]
    return []


def plans(tfc: Path) -> Iterator[bytes]:
    yield from (path.read_bytes() for path in sorted(ROOT.glob("tests/compatibility/*/*.plan")))
    flags = [["--isa=native"], [], ["--isa=native", "--layout=blocked"]]
    with tempfile.TemporaryDirectory() as folder:
        model, plan = Path(folder, "model.pb"), Path(folder, "model.plan")
        for number, graph in enumerate(graphs(tfc)):
            model.write_bytes(graph)
            command = [str(tfc), "compile", str(model), f"-o{plan}", *flags[number % len(flags)]]
            command += ranges_for(graph)
            if subprocess.run(command, capture_output=True, check=False).returncode == 0:
                yield plan.read_bytes()


def bundle_of(files: dict[str, bytes], start: bytes = b"") -> bytes:
    content = io.BytesIO(start)
    with zipfile.ZipFile(content, "a", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def tflite_files(_: Path) -> Iterator[bytes]:
    """A file for each op in each form, small whole models, and bundles."""
    folder = FIXTURES / "litert/cases"
    singles = np.load(folder / "single_ops.npz")
    yield from (
        part.tobytes() for part in np.split(singles["contents"], singles["sizes"].cumsum()[:-1])
    )
    classifier, custom, signatures = (
        (folder / f"{name}.tflite").read_bytes()
        for name in ("classifier", "custom_op", "signatures")
    )
    labelled = bundle_of({"names.txt": b"cat\ndog\nfox\n"}, classifier)
    inner = bundle_of({"a.tflite": labelled}, b"\0\0")
    yield from (custom, signatures, labelled, inner, bundle_of({"b": custom, "c.task": inner}))


def delimited(number: int, *parts: bytes) -> bytes:
    content = b"".join(parts)
    return bytes([number << 3 | 2, len(content)]) + content


def examples(_: Path) -> Iterator[bytes]:
    """Each kind of feature, packed and not, in an example and in a list."""
    lists = [
        delimited(1, delimited(1, b"one"), delimited(1, b"")),
        delimited(2, delimited(1, bytes(8))),
        delimited(2, b"\x0d\0\0\x80\x3f"),
        delimited(3, delimited(1, b"\x01\xac\x02")),
        delimited(3, b"\x08\x07\x08" + b"\xff" * 9 + b"\x01"),
    ]
    for feature in lists:
        for key in (b"a", b"a longer key"):
            steps = delimited(1, feature) * 2
            yield b"".join(
                delimited(number, delimited(1, delimited(1, key), delimited(2, value)))
                for number, value in ((1, feature), (2, steps))
            )


def strings(_: Path) -> Iterator[bytes]:
    """For each trial: settings, a pattern or a separator, a rewrite, and subjects."""
    subjects = ["A cat, é Σ 😀", "-12.5e3", "0x1F", "Y2F0", "\x02\x03\x02", "a" * 70]
    patterns = [
        " ",
        r"\s+",
        r"(a|\pL)*?(t)\b",
        r"(?i)^[^é-ω]{1,3}$",
        r"[[:punct:]]|\d+",
        "\x02\x03",
    ]
    for trial, setting, pattern in itertools.product(range(8), range(1, 4), patterns):
        text = "\x1e".join([pattern, r"<\0\1>", *subjects]).encode()
        yield bytes([trial, *[setting] * 8]) + text


SEEDS = {
    "example": examples,
    "strings": strings,
    "npy": arrays,
    "plan": plans,
    "graph": graphs,
    "saved_model": saved_models,
    "tflite": tflite_files,
    "keras": keras_models,
}
