"""Train the example's model, and write digits.pb and samples.txt beside this file.

The data is scikit-learn's copy of "Optical Recognition of Handwritten Digits" by E. Alpaydin and
C. Kaynak (UCI Machine Learning Repository, CC BY 4.0).
"""

from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import layers
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from tensorflow.python.framework import convert_to_constants

HERE = Path(__file__).resolve().parent
SAMPLES = 10


def main() -> None:
    keras.utils.set_random_seed(0)
    digits = load_digits()
    images = digits.images[..., np.newaxis].astype(np.float32)
    train_x, test_x, train_y, test_y = train_test_split(images, digits.target, random_state=0)

    model = keras.Sequential(
        [
            keras.Input((8, 8, 1)),
            layers.Rescaling(1 / 16),
            layers.Conv2D(16, 3, padding="same"),
            layers.BatchNormalization(momentum=0.9),
            layers.ReLU(),
            layers.MaxPool2D(),
            layers.Conv2D(32, 3, padding="same", activation="relu"),
            layers.Flatten(),
            layers.Dense(10, activation="softmax"),
        ]
    )
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    model.fit(train_x, train_y, epochs=20, verbose=0)
    print(f"Accuracy on held-out digits: {model.evaluate(test_x, test_y, verbose=0)[1]:.3f}")

    traced = tf.function(lambda image: model(image, training=False)).get_concrete_function(
        tf.TensorSpec((1, 8, 8, 1), name="image")
    )
    graph = convert_to_constants.convert_variables_to_constants_v2(traced).graph.as_graph_def()
    next(node for node in graph.node if node.name == "Identity").name = "scores"
    graph.ClearField("debug_info")
    (HERE / "digits.pb").write_bytes(graph.SerializeToString())
    rows = np.column_stack([test_y, test_x.reshape(len(test_x), -1)])
    np.savetxt(HERE / "samples.txt", rows[:SAMPLES], fmt="%d")


if __name__ == "__main__":
    main()
