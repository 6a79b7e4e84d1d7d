"""Recurrent and attention models, from Keras 3 and Keras 2."""

import keras
import numpy as np
import tf_keras

from tests.conformance.exported import verdict_of


def embedded(layers, x):
    """Zeros are padding, which the layers that follow skip."""
    return layers.Embedding(50, 16, mask_zero=True)(x)


def encoder_and_decoder(layers, x):
    _, *state = layers.LSTM(24, return_state=True)(x)
    return layers.LSTM(24, return_sequences=True)(x, initial_state=state)


def transformer(layers, x):
    attended = layers.MultiHeadAttention(4, 8, dropout=0.1)(x, x, use_causal_mask=True)
    x = layers.LayerNormalization()(layers.Add()([x, attended]))
    return layers.Dense(16)(layers.Dense(64, activation="gelu")(x))


def convolutional_lstm(layers, x):
    frames = layers.Reshape((3, 4, 4, 4))(x)
    return layers.ConvLSTM2D(5, 3, padding="same")(frames)


ON_NUMBERS = {
    "lstm": lambda layers, x: layers.LSTM(32, dropout=0.2, recurrent_dropout=0.2)(x),
    "gru": lambda layers, x: layers.GRU(32, return_sequences=True)(x),
    "gru_reset_before": lambda layers, x: layers.GRU(9, reset_after=False, go_backwards=True)(x),
    "simple_rnn": lambda layers, x: layers.SimpleRNN(20, return_sequences=True)(x),
    "unrolled_lstm": lambda layers, x: layers.LSTM(8, unroll=True)(x),
    "stacked_cells": lambda layers, x: layers.RNN([layers.LSTMCell(8), layers.GRUCell(8)])(x),
    "bidirectional_lstm": lambda layers, x: layers.Bidirectional(layers.LSTM(16))(x),
    "time_distributed": lambda layers, x: layers.TimeDistributed(layers.Dense(7))(x),
    "causal_convolution": lambda layers, x: layers.Conv1D(8, 3, 1, "causal", dilation_rate=2)(x),
    "additive_attention": lambda layers, x: layers.AdditiveAttention()([x, x]),
    "encoder_and_decoder": encoder_and_decoder,
    "convolutional_lstm": convolutional_lstm,
    "transformer": transformer,
}
ON_TOKENS = {
    "masked_lstm": lambda layers, x: layers.LSTM(16)(embedded(layers, x)),
    "masked_bidirectional_gru": lambda layers, x: layers.Bidirectional(
        layers.GRU(16, return_sequences=True)
    )(embedded(layers, x)),
    "masked_attention": lambda layers, x: layers.Attention()([embedded(layers, x)] * 2),
    "masked_transformer": lambda layers, x: transformer(layers, embedded(layers, x)),
}


def verdicts(options):
    generator = np.random.default_rng(options.seed)
    numbers = generator.standard_normal((2, 12, 16), np.float32)
    tokens = generator.integers(1, 50, (2, 12), np.int32)
    tokens[1, 7:] = 0
    for library, version in ((keras, 3), (tf_keras, 2)):
        for name, build in (ON_NUMBERS | ON_TOKENS).items():
            if not options.is_wanted(name):
                continue
            library.utils.set_random_seed(options.seed)
            data = tokens if name in ON_TOKENS else numbers
            x = library.Input(data.shape[1:], dtype=data.dtype.name, name="x")
            model = library.Model(x, build(library.layers, x))
            yield verdict_of(f"{name} from Keras {version}", model, {"x": data})
