"""Write gate.pb beside this file: a noise gate, as a model of a whole recording of any length.

It fades each frequency out wherever that is quiet. Nothing in it is trained, and nothing in it
knows of frames.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import tensorflow as tf

SIZE, HOP = 256, 64
#: The spectra over which a frequency's power is averaged. Half of them lie ahead.
SMOOTHED = 5
#: White noise at this RMS is halved.
THRESHOLD = 0.03


def gate(sound: Any) -> Any:
    # With this margin, every sample lies in as many windows as any other.
    margin = SIZE - HOP
    spectra = tf.signal.stft(tf.pad(sound, [[margin, margin]]), SIZE, HOP)
    power = tf.square(tf.math.real(spectra)) + tf.square(tf.math.imag(spectra))
    power = tf.nn.avg_pool1d(power[None], SMOOTHED, 1, "SAME")[0]
    level = tf.square(power / (THRESHOLD**2 * SIZE * 3 / 8))
    gain = tf.cast(level / (1 + level), tf.complex64)
    window = tf.signal.inverse_stft_window_fn(HOP)
    return tf.signal.inverse_stft(spectra * gain, SIZE, HOP, window_fn=window)[margin:-margin]


def main() -> None:
    traced = tf.function(gate).get_concrete_function(tf.TensorSpec([None], name="sound"))
    graph = traced.graph.as_graph_def()
    graph.node[-1].name = "clean"
    graph = tf.compat.v1.graph_util.extract_sub_graph(graph, ["clean"])
    graph.ClearField("debug_info")
    Path(__file__).with_name("gate.pb").write_bytes(graph.SerializeToString())


if __name__ == "__main__":
    main()
