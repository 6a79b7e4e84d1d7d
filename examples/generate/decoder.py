"""A decoder in the manner of Llama, written so that tfc updates and reads its cache in place.

Its weights have the names and the shapes that such models have on Hugging Face.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf


@dataclass
class Sizes:
    layers: int
    #: Each head of keys and values serves `query_heads / key_heads` of the queries.
    query_heads: int
    key_heads: int
    head_width: int
    positions: int
    rotary_base: float


class Decoder(tf.Module):  # type: ignore[misc]
    def __init__(self, sizes: Sizes, weights: dict[str, np.ndarray]) -> None:
        super().__init__()
        self.sizes = sizes
        self.weights = {name: tf.Variable(np.float32(x)) for name, x in weights.items()}
        empty = np.zeros([sizes.positions, sizes.key_heads, sizes.head_width], np.float32)
        layers = range(sizes.layers)
        self.keys = [tf.Variable(empty, name=f"keys{layer}", trainable=False) for layer in layers]
        self.values = [
            tf.Variable(empty, name=f"values{layer}", trainable=False) for layer in layers
        ]

    def norm(self, x: Any, name: str) -> Any:
        mean_square = tf.reduce_mean(tf.square(x), -1, keepdims=True)
        return x * tf.math.rsqrt(mean_square + 1e-5) * self.weights[f"{name}.weight"]

    def dense(self, x: Any, name: str) -> Any:
        return tf.matmul(x, self.weights[f"{name}.weight"], transpose_b=True)

    def rotated(self, heads: Any, positions: Any) -> Any:
        half = self.sizes.head_width // 2
        rates = np.float32(np.tile(self.sizes.rotary_base ** (-np.arange(half) / half), 2))
        angles = tf.cast(positions, tf.float32)[:, None, None] * rates
        turned = tf.concat([-heads[..., half:], heads[..., :half]], -1)
        return heads * tf.cos(angles) + turned * tf.sin(angles)

    def attention(self, x: Any, layer: int, positions: Any, end: Any | None) -> Any:
        """With no `end`, as in training, the tokens see only each other and no cache."""
        sizes, name = self.sizes, f"layers.{layer}.self_attn"

        def heads_of(part: str, count: int) -> Any:
            return tf.reshape(self.dense(x, f"{name}.{part}_proj"), [-1, count, sizes.head_width])

        queries = self.rotated(heads_of("q", sizes.query_heads), positions)
        keys = self.rotated(heads_of("k", sizes.key_heads), positions)
        values = heads_of("v", sizes.key_heads)
        seen = positions
        if end is not None:
            self.keys[layer].scatter_nd_update(positions[:, None], keys)
            self.values[layer].scatter_nd_update(positions[:, None], values)
            keys, values, seen = self.keys[layer][:end], self.values[layer][:end], tf.range(end)

        group = sizes.query_heads // sizes.key_heads
        queries = tf.reshape(queries, [-1, sizes.key_heads, group, sizes.head_width])
        scores = tf.einsum("nkgd,tkd->kgnt", queries, keys) * sizes.head_width**-0.5
        scores += tf.where(seen[None] <= positions[:, None], 0.0, -1e9)
        mixed = tf.einsum("kgnt,tkd->nkgd", tf.nn.softmax(scores), values)
        joined = tf.reshape(mixed, [-1, sizes.query_heads * sizes.head_width])
        return self.dense(joined, f"{name}.o_proj")

    def hidden(self, tokens: Any, positions: Any, end: Any | None) -> Any:
        x = tf.gather(self.weights["embed_tokens.weight"], tokens)
        for layer in range(self.sizes.layers):
            name = f"layers.{layer}"
            x += self.attention(self.norm(x, f"{name}.input_layernorm"), layer, positions, end)
            y = self.norm(x, f"{name}.post_attention_layernorm")
            gate = tf.nn.silu(self.dense(y, f"{name}.mlp.gate_proj"))
            x += self.dense(gate * self.dense(y, f"{name}.mlp.up_proj"), f"{name}.mlp.down_proj")
        return x

    def logits(self, hidden: Any) -> Any:
        return self.dense(self.norm(hidden, "norm"), "embed_tokens")

    def step(self, tokens: Any, start: Any) -> dict[str, Any]:
        """Takes the tokens from position `start` on, and scores the one that follows them."""
        count = tokens.shape[0] or tf.shape(tokens)[0]
        hidden = self.hidden(tokens, start + tf.range(count), start + count)
        return {"logits": self.logits(hidden[-1:])[0]}

    def save(self, folder: Path) -> None:
        """The signature `prefill` takes any number of tokens, and `decode` one."""

        def traced(count: int | None) -> Any:
            return tf.function(self.step).get_concrete_function(
                tf.TensorSpec([count], tf.int32, "tokens"), tf.TensorSpec([], tf.int32, "start")
            )

        tf.saved_model.save(self, folder, {"prefill": traced(None), "decode": traced(1)})
