"""Train the example's model, and write detector.pb and two frames beside this file.

It finds 8x8 digits anywhere in a grey frame. The digits are scikit-learn's copy of "Optical
Recognition of Handwritten Digits" by E. Alpaydin and C. Kaynak (UCI Machine Learning Repository,
CC BY 4.0).
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers
from sklearn.datasets import load_digits
from tensorflow.python.framework import convert_to_constants

HERE = Path(__file__).resolve().parent
SIDE, WHITE, BACKGROUND = 8, 16, 10
HELD_OUT, MOST_BOXES = 100, 100
#: Each frame's height and width, and the top left corners of its digits.
FRAMES = {"small": (20, 24, [(3, 9)]), "wide": (30, 64, [(2, 4), (19, 27), (9, 52)])}


def frame_with(height: int, width: int, digits: dict[tuple[int, int], np.ndarray]) -> np.ndarray:
    frame = np.random.default_rng(len(digits)).integers(0, 3, [height, width])
    for (top, left), digit in digits.items():
        place = frame[top : top + SIDE, left : left + SIDE]
        np.maximum(place, digit.astype(int), out=place)
    return frame


def windows(images: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each digit in its place, and as background where it is a little or far off."""
    generator = np.random.default_rng(0)
    cuts, classes = [], []
    for image, label in zip(images, labels, strict=True):
        for reach in [0] * 6 + [1] * 4 + [SIDE] * 14:
            top, left = SIDE + generator.integers(-reach, reach + 1, 2)
            cut = np.pad(image, SIDE)[top : top + SIDE, left : left + SIDE]
            cuts.append(np.maximum(cut, generator.integers(0, 3, cut.shape)))
            classes.append(label if top == left == SIDE else BACKGROUND)
    return np.array(cuts, np.float32)[..., None], np.array(classes)[:, None, None]


def detect(network: keras.Model, frame: Any) -> list[Any]:
    shares = network(tf.cast(frame, tf.float32)[None, ..., None])[0, ..., :BACKGROUND]
    corners = tf.where(tf.reduce_max(shares, -1) > 0.9)
    candidates = tf.gather_nd(shares, corners)
    boxes = tf.cast(tf.concat([corners, corners + SIDE], 1), tf.float32)
    kept = tf.image.non_max_suppression(boxes, tf.reduce_max(candidates, -1), MOST_BOXES, 0.1)
    return [tf.gather(boxes, kept), tf.argmax(tf.gather(candidates, kept), -1)]


def main() -> None:
    keras.utils.set_random_seed(0)
    digits = load_digits()
    network = keras.Sequential(
        [
            keras.Input((None, None, 1)),
            layers.Rescaling(1 / WHITE),
            layers.Conv2D(16, 3, activation="relu"),
            layers.Conv2D(16, 3, activation="relu"),
            layers.Conv2D(32, 4, activation="relu"),
            layers.Conv2D(BACKGROUND + 1, 1, activation="softmax"),
        ]
    )
    network.compile("adam", "sparse_categorical_crossentropy")
    network.fit(*windows(digits.images[HELD_OUT:], digits.target[HELD_OUT:]), 64, 10, verbose=0)

    traced = tf.function(lambda frame: detect(network, frame)).get_concrete_function(
        tf.TensorSpec((None, None), tf.uint8, name="frame")
    )
    graph = convert_to_constants.convert_variables_to_constants_v2(traced).graph.as_graph_def()
    for node in graph.node:
        node.name = {"Identity": "boxes", "Identity_1": "digits"}.get(node.name, node.name)
    graph.ClearField("debug_info")
    (HERE / "detector.pb").write_bytes(graph.SerializeToString())

    held_out = iter(digits.images[10:HELD_OUT])
    for name, (height, width, corners) in FRAMES.items():
        frame = frame_with(height, width, dict(zip(corners, held_out, strict=False)))
        header = f"P2 {width} {height} {WHITE}"
        np.savetxt(HERE / f"{name}.pgm", frame, fmt="%d", header=header, comments="")
        print(name, *(result.numpy().tolist() for result in traced(tf.cast(frame, tf.uint8))))


if __name__ == "__main__":
    main()
