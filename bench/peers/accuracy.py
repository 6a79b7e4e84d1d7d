"""Compare the error of int8 with NNCF's, on trained weights and unseen inputs."""

from __future__ import annotations

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

# OpenVINO and NNCF send usage reports otherwise.
os.environ["CI"] = "true"

import numpy as np
import openvino as ov
import skimage.data
import tensorflow as tf
from huggingface_hub import hf_hub_download
from matplotlib import cbook, pyplot
from sklearn.datasets import load_sample_image
from tensorflow.python.framework import convert_to_constants

from bench.peers import report
from bench.peers.compare import TFC
from bench.peers.quantize_models import with_nncf
from tests.helpers import trained

FITTED = 100
TESTED = 48
TOKENS = 32
TRAINED = ("resnet18", "resnet50", "minilm")


@dataclass
class Subject:
    model: Path
    input: str
    outputs: list[str]
    #: The first FITTED are for calibration, and the rest for the test.
    samples: np.ndarray


def crops(height: int, width: int) -> np.ndarray:
    """Of photographs that come with Python's packages. The test's are of other photographs."""
    data = skimage.data
    fitted = [
        data.astronaut(),
        data.coffee(),
        data.rocket(),
        load_sample_image("china.jpg"),
        data.stereo_motorcycle()[0],
    ]
    portrait = pyplot.imread(cbook.get_sample_data("grace_hopper.jpg"))
    tested = [
        portrait,
        data.chelsea(),
        load_sample_image("flower.jpg"),
        np.dstack([data.camera()] * 3),
    ]
    generator = np.random.default_rng(7)

    def crop(photo: np.ndarray) -> Any:
        side = int(min(photo.shape[:2]) * generator.uniform(0.5, 1))
        top, left = (generator.integers(extent - side + 1) for extent in photo.shape[:2])
        return tf.image.resize(
            photo[top : top + side, left : left + side], [height, width], antialias=True
        )

    groups = ((fitted, FITTED), (tested, TESTED))
    return np.stack(
        [crop(photos[i % len(photos)]) for photos, count in groups for i in range(count)]
    )


def sentences() -> np.ndarray:
    """Those of Python's language reference whose words are all whole tokens."""
    vocabulary = Path(hf_hub_download(trained.MiniLM.REPOSITORY, "vocab.txt")).read_text("utf-8")
    numbers = {word: number for number, word in enumerate(vocabulary.split("\n"))}
    text = " ".join(" ".join(topics.values()).split())
    rows = []
    for sentence in sorted(set(re.findall(r"(?<=\. )[A-Z][a-z ,]{30,130}\.", text))):
        words = ["[CLS]", *re.findall(r"\w+|\S", sentence.lower()), "[SEP]"]
        if len(words) <= TOKENS and set(words) <= numbers.keys():
            rows.append([numbers[word] for word in words] + [0] * (TOKENS - len(words)))
    return np.random.default_rng(7).permutation(np.array(rows, np.int32))[: FITTED + TESTED]


def trained_subject(name: str, folder: Path) -> Subject:
    network: Any
    if name == "minilm":
        network, samples = trained.MiniLM(), sentences()
    else:
        network = trained.ResNet(int(name.removeprefix("resnet")))
        samples = np.asarray(trained.standardized(crops(224, 224)), np.float32)
    spec = tf.TensorSpec(samples[:1].shape, samples.dtype, name="x")
    traced = tf.function(lambda x: network(x)).get_concrete_function(spec)
    graph = convert_to_constants.convert_variables_to_constants_v2(traced).graph.as_graph_def()
    (folder / "model.pb").write_bytes(graph.SerializeToString())
    return Subject(folder / "model.pb", "x", ["Identity"], samples)


def own_subject(description: str) -> Subject:
    path, name, height, width, scale, *outputs = description.split(",")
    return Subject(Path(path), name, outputs, crops(int(height), int(width)) * np.float32(scale))


def answers_of_openvino(model: ov.Model, subject: Subject) -> list[np.ndarray]:
    compiled = ov.Core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    results = [compiled(x[None]) for x in subject.samples[FITTED:]]
    return [np.stack([result[f"{name}:0"] for result in results]) for name in subject.outputs]


def answers_of_tfc(
    subject: Subject, folder: Path, flags: list[str]
) -> tuple[list[np.ndarray], float]:
    """With the seconds that compiling took."""
    np.save(folder / "samples.npy", subject.samples[:FITTED])
    shape = "x".join(map(str, subject.samples[:1].shape))
    plan = folder / "model.plan"
    flags = [
        f"--input={subject.input}={shape}",
        *(f"--output={name}" for name in subject.outputs),
        # NNCF reduces every layer, whatever the error.
        "--max-error=inf",
        *flags,
    ]
    flags += ["--precision=int8", f"--calibrate={subject.input}={folder / 'samples.npy'}"]
    start = time.perf_counter()
    subprocess.check_output([TFC, "compile", subject.model, "-o", plan, *flags])
    seconds = time.perf_counter() - start
    files = {name: folder / f"out{number}.npy" for number, name in enumerate(subject.outputs)}
    ports = [
        f"--input={subject.input}={folder / 'x.npy'}",
        *(f"--output={name}={file}" for name, file in files.items()),
    ]
    results = []
    for x in subject.samples[FITTED:]:
        np.save(folder / "x.npy", x[None])
        subprocess.check_output([TFC, "run", plan, *ports])
        results.append([np.load(file) for file in files.values()])
    return [np.stack(each) for each in zip(*results, strict=True)], seconds


def error_text(answers: list[np.ndarray], exact: list[np.ndarray]) -> str:
    return ", ".join(
        f"{np.linalg.norm(got - wanted) / np.linalg.norm(wanted):.4f}"
        for got, wanted in zip(answers, exact, strict=True)
    )


def measure(subject: Subject, folder: Path, flags: list[str]) -> list[str]:
    shapes = [(f"{subject.input}:0", list(subject.samples[:1].shape))]
    model = ov.convert_model(
        subject.model, input=shapes, output=[f"{name}:0" for name in subject.outputs]
    )
    exact = answers_of_openvino(model, subject)
    theirs = answers_of_openvino(
        with_nncf(model, [x[None] for x in subject.samples[:FITTED]]), subject
    )
    ours, seconds = answers_of_tfc(subject, folder, flags)
    return [error_text(ours, exact), error_text(theirs, exact), f"{seconds:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench accuracy", description=__doc__)
    parser.add_argument(
        "models",
        nargs="*",
        default=TRAINED,
        help=f"{', '.join(TRAINED)}, or a frozen graph of RGB images as "
        "FILE,INPUT,HEIGHT,WIDTH,SCALE,OUTPUT...",
    )
    parser.add_argument(
        "--flags", default="", help="for tfc compile, as in --flags=--max-error=0.05"
    )
    options = parser.parse_args()
    lines = []
    for name in options.models:
        with tempfile.TemporaryDirectory() as scratch:
            subject = trained_subject(name, Path(scratch)) if name in TRAINED else own_subject(name)
            lines.append(
                [name.split(",")[0], *measure(subject, Path(scratch), options.flags.split())]
            )
        print(*lines[-1], file=sys.stderr)
    print(report.table(["Error", "tfc", "NNCF", "Compiling with tfc, s"], lines))


if __name__ == "__main__":
    main()
