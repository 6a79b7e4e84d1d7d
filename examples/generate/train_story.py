"""Train the example's model, and write it to the folder `story` beside this file.

Its tokens are ASCII characters. It is so small that it can only learn one text by heart.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from decoder import Decoder, Sizes

TEXT = (
    "The keeper of the lighthouse climbed the stairs each evening to light the lamp. "
    "One night a storm broke the glass, so he stood in the wind with a lantern until dawn, "
    "and every ship came safely home.\n"
)
SIZES = Sizes(layers=2, query_heads=4, key_heads=2, head_width=16, positions=256, rotary_base=1e4)
TOKENS, WIDTH, HIDDEN = 128, 64, 128
STEPS = 400


def initial_weights() -> dict[str, np.ndarray]:
    generator = np.random.default_rng(0)
    keys = SIZES.key_heads * SIZES.head_width
    matrices = {"self_attn.q": (WIDTH, WIDTH), "self_attn.o": (WIDTH, WIDTH)}
    matrices |= {"self_attn.k": (keys, WIDTH), "self_attn.v": (keys, WIDTH)}
    matrices |= {"mlp.gate": (HIDDEN, WIDTH), "mlp.up": (HIDDEN, WIDTH)}
    matrices |= {"mlp.down": (WIDTH, HIDDEN)}
    weights = {"embed_tokens": generator.normal(0, 0.1, (TOKENS, WIDTH)), "norm": np.ones(WIDTH)}
    for layer in range(SIZES.layers):
        for name, shape in matrices.items():
            weights[f"layers.{layer}.{name}_proj"] = generator.normal(0, 0.05, shape)
        for name in ("input_layernorm", "post_attention_layernorm"):
            weights[f"layers.{layer}.{name}"] = np.ones(WIDTH)
    return {f"{name}.weight": values for name, values in weights.items()}


def main() -> None:
    model = Decoder(SIZES, initial_weights())
    tokens = np.frombuffer(TEXT.encode(), np.uint8).astype(np.int32)
    variables = list(model.weights.values())
    optimizer = keras.optimizers.Adam(3e-3)

    def train() -> Any:
        with tf.GradientTape() as tape:
            logits = model.logits(model.hidden(tokens[:-1], tf.range(len(tokens) - 1), None))
            loss = tf.reduce_mean(
                tf.nn.sparse_softmax_cross_entropy_with_logits(tokens[1:], logits)
            )
        optimizer.apply(tape.gradient(loss, variables), variables)
        return loss

    step = tf.function(train)
    print("loss", [float(step()) for _ in range(STEPS)][-1])
    model.save(Path(__file__).resolve().parent / "story")


if __name__ == "__main__":
    main()
