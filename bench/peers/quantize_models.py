"""Quantize written models with each peer's own toolkit: quantize_models.py NAME=FOLDER..."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

# OpenVINO and NNCF send usage reports otherwise.
os.environ["CI"] = "true"

import nncf
import numpy as np
import openvino as ov
import tensorflow as tf
from onnxruntime import quantization as ort

from bench.peers import catalogue


def with_nncf(model: ov.Model, samples: list[np.ndarray]) -> ov.Model:
    # Of these models, those that take tokens are the transformers.
    kind = nncf.ModelType.TRANSFORMER if samples[0].dtype == np.int32 else None
    return nncf.quantize(model, nncf.Dataset(samples), model_type=kind, subset_size=len(samples))


def for_openvino(folder: Path, samples: list[np.ndarray]) -> None:
    model = ov.Core().read_model(folder / "model.pb")
    ov.save_model(
        with_nncf(model, samples) if samples else model, folder / "int8.xml", compress_to_fp16=False
    )


class Reader(ort.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, samples: list[np.ndarray]) -> None:
        self.feeds = ({"x:0": sample} for sample in samples)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.feeds, None)


def for_onnxruntime(folder: Path, samples: list[np.ndarray]) -> None:
    source, target = folder / "model.onnx", folder / "int8.onnx"
    if not samples:
        target.write_bytes(source.read_bytes())
        return
    ort.quant_pre_process(source, target, skip_symbolic_shape=True)
    if samples[0].dtype == np.int32:
        # As its manual advises for transformers.
        ort.quantize_dynamic(target, target, per_channel=True)
    else:
        ort.quantize_static(
            target, target, Reader(samples), per_channel=True, activation_type=ort.QuantType.QUInt8
        )


def for_litert(folder: Path, samples: list[np.ndarray]) -> None:
    def dataset() -> Iterator[list[Any]]:
        return ([sample] for sample in samples)

    converter = tf.compat.v1.lite.TFLiteConverter.from_frozen_graph(
        str(folder / "model.pb"), ["x"], ["Identity"]
    )
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = dataset if samples else None
    (folder / "int8.tflite").write_bytes(converter.convert())


def quantize(name: str, folder: Path) -> None:
    batch = len(np.load(folder / "input.npy"))
    stacked = np.load(folder / "samples.npy")
    samples = (
        np.split(stacked, len(stacked) // batch) if catalogue.group_of(name) != "quantized" else []
    )
    for write in (for_litert, for_onnxruntime, for_openvino):
        try:
            write(folder, samples)
        except Exception as error:  # The engine that needs this file reports that it is missing.
            print(f"{name}: {write.__name__} failed: {error}", flush=True)


if __name__ == "__main__":
    for request in sys.argv[1:]:
        name, _, folder = request.partition("=")
        print(f"Quantizing {name}", flush=True)
        quantize(name, Path(folder))
