"""Whisper-tiny at int8 with no other flag has the error that tfc states, on clips it did not see.

The clips are spoken by espeak-ng, which must be installed.
"""

import json
import re
import subprocess
import tempfile
import time
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
import tensorflow as tf
from huggingface_hub import hf_hub_download
from scipy import signal
from scipy.io import wavfile

from tests.conformance.comparison import StoppedError, Verdict, tfc
from tests.helpers import trained

CALIBRATED, UNSEEN = 40, 30
RATE, SECONDS, TOKENS = 16000, 30, 24
#: Start, English, transcribe, and no timestamps; and the end of the text.
PROMPT, END = [50258, 50259, 50359, 50363], 50257
VOICES = ("en-us", "en-gb", "en-us+f3", "en-gb-scotland", "en-gb-x-rp+f2", "en-us+m3")


def published(name):
    return json.loads(Path(hf_hub_download(Whisper.REPOSITORY, name)).read_text("utf-8"))


class Whisper(trained.Pretrained):
    """From the waveform and the tokens so far to the encoder's result and each next token."""

    REPOSITORY = "openai/whisper-tiny"
    LAYERS, HEADS, WIDTH = 4, 6, 384

    def __init__(self):
        super().__init__(self.REPOSITORY)
        self.mel = np.float32(published("preprocessor_config.json")["mel_filters"]).T

    def log_mel(self, wave):
        padded = tf.pad(wave, [[0, 0], [200, 200]], "REFLECT")
        power = tf.abs(tf.signal.stft(padded, 400, 160, 400)[:, :-1]) ** 2
        levels = tf.math.log(tf.maximum(power @ self.mel, 1e-10)) / np.log(10)
        return (tf.maximum(levels, tf.reduce_max(levels) - 8) + 4) / 4

    def convolved(self, name, x, stride):
        kernel = tf.transpose(self.weights[f"{name}.weight"])
        sums = tf.nn.conv1d(tf.pad(x, [[0, 0], [1, 1], [0, 0]]), kernel, stride, "VALID")
        return tf.nn.gelu(sums + self.weights[f"{name}.bias"])

    def normalized(self, name, x):
        scale, offset = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        moments = tf.nn.moments(x, -1, keepdims=True)
        return tf.nn.batch_normalization(x, *moments, offset, scale, 1e-5)

    def attention(self, name, x, memory=None, mask=None):
        x = self.normalized(f"{name}_layer_norm", x)
        memory = x if memory is None else memory
        depth = self.WIDTH // self.HEADS
        query, key, value = (
            tf.reshape(projection, [1, -1, self.HEADS, depth])
            for projection in (
                self.dense(f"{name}.q_proj", x) / depth**0.5,
                tf.matmul(memory, self.weights[f"{name}.k_proj.weight"], transpose_b=True),
                self.dense(f"{name}.v_proj", memory),
            )
        )
        scores = tf.einsum("bqhd,bkhd->bhqk", query, key)
        shares = tf.nn.softmax(scores if mask is None else scores + mask)
        attended = tf.reshape(tf.einsum("bhqk,bkhd->bqhd", shares, value), x.shape)
        return self.dense(f"{name}.out_proj", attended)

    def feed_forward(self, name, x):
        hidden = self.dense(f"{name}.fc1", self.normalized(f"{name}.final_layer_norm", x))
        return self.dense(f"{name}.fc2", tf.nn.gelu(hidden))

    def encoded(self, wave):
        x = self.convolved("model.encoder.conv1", self.log_mel(wave), 1)
        x = self.convolved("model.encoder.conv2", x, 2)
        x += self.weights["model.encoder.embed_positions.weight"]
        for name in (f"model.encoder.layers.{index}" for index in range(self.LAYERS)):
            x += self.attention(f"{name}.self_attn", x)
            x += self.feed_forward(name, x)
        return self.normalized("model.encoder.layer_norm", x)

    def __call__(self, wave, tokens):
        encoded = self.encoded(wave)
        words = self.weights["model.decoder.embed_tokens.weight"]
        x = tf.gather(words, tokens) + self.weights["model.decoder.embed_positions.weight"][:TOKENS]
        future = np.triu(np.full((TOKENS, TOKENS), -np.inf, np.float32), 1)
        for name in (f"model.decoder.layers.{index}" for index in range(self.LAYERS)):
            x += self.attention(f"{name}.self_attn", x, mask=future)
            x += self.attention(f"{name}.encoder_attn", x, encoded)
            x += self.feed_forward(name, x)
        x = self.normalized("model.decoder.layer_norm", x)
        return {"encoded": encoded, "logits": tf.matmul(x, words, transpose_b=True)}

    def dense(self, name, x):
        with tf.name_scope(name):
            return super().dense(name, x)


def sentences():
    """With their tokens: those of Python's language reference whose words are all whole tokens."""
    numbers = published("vocab.json")
    text = " ".join(" ".join(topics.values()).split())
    for sentence in sorted(set(re.findall(r"(?<=\. )[A-Z][a-z ]{15,110}\.", text))):
        words = [*(f"Ġ{word}" for word in sentence[:-1].split()), "."]
        if len(PROMPT) + len(words) < TOKENS and set(words) <= numbers.keys():
            tokens = PROMPT + [numbers[word] for word in words]
            yield sentence, np.int32(tokens + [END] * (TOKENS - len(tokens)))


def spoken(sentence, generator, path):
    """In a random voice, speed and loudness, with more or less noise, and then silence."""
    voice, speed = generator.choice(VOICES), generator.integers(130, 190)
    subprocess.run(["espeak-ng", f"-v{voice}", f"-s{speed}", "-w", path, sentence], check=True)
    rate, speech = wavfile.read(path)
    speech = signal.resample_poly(speech / 2**15, RATE, rate)
    speech += generator.normal(0, 10 ** generator.uniform(-4, -2), len(speech))
    speech *= 10 ** generator.uniform(-1.5, 0)
    return np.float32(np.pad(speech, (0, RATE * SECONDS - len(speech))))


def write_model_and_clips(folder):
    generator = np.random.default_rng(7)
    texts = list(sentences())
    chosen = generator.choice(len(texts), CALIBRATED + UNSEEN, replace=False)
    inputs = {
        "wave": np.stack([spoken(texts[i][0], generator, folder / "clip.wav") for i in chosen]),
        "tokens": np.stack([texts[i][1] for i in chosen]),
    }
    for name, x in inputs.items():
        np.save(folder / f"{name}.npy", x[:CALIBRATED])
        for number in range(UNSEEN):
            np.save(folder / f"{name}{number}.npy", x[None, CALIBRATED + number])
    model = Whisper()
    specs = {name: tf.TensorSpec(x[:1].shape, x.dtype, name) for name, x in inputs.items()}
    signature = tf.function(model.__call__).get_concrete_function(**specs)
    tf.saved_model.save(model, folder / "model", signature)


def unseen_errors(folder, outputs):
    """By clip and output."""

    def results(plan, number):
        files = [f"--input={name}={folder}/{name}{number}.npy" for name in ("wave", "tokens")]
        tfc("run", folder / plan, *files, *(f"--output={y}={folder}/{y}.npy" for y in outputs))
        return [np.float64(np.load(folder / f"{name}.npy")) for name in outputs]

    return [
        [
            np.linalg.norm(got - wanted) / np.linalg.norm(wanted)
            for got, wanted in zip(results("int8", clip), results("f32", clip), strict=True)
        ]
        for clip in range(UNSEEN)
    ]


def judged(folder):
    tfc("compile", folder / "model", "-o", folder / "f32")
    samples = [f"--calibrate={name}={folder}/{name}.npy" for name in ("wave", "tokens")]
    start = time.perf_counter()
    summary = tfc("compile", folder / "model", "-o", folder / "int8", "--precision=int8", *samples)
    print(f"{summary}compiled in {time.perf_counter() - start:.0f} s")
    stated = dict(re.findall(r"^  (encoded|logits) +([\d.]+) +at worst", summary, re.MULTILINE))
    if "no layer is in int8" in summary or len(stated) < 2:
        yield Verdict("wrong", "Whisper", "nothing is in int8, or an error is not stated")
        return
    for name, errors in zip(stated, np.transpose(unseen_errors(folder, stated)), strict=True):
        real = np.quantile(errors, 0.9, method="inverted_cdf")
        detail = f"{stated[name]} stated; {real:.4f} for nine in ten, {max(errors):.4f} at worst"
        print(f"{name}: {detail}")
        kind = "right" if real <= float(stated[name]) <= 0.1 else "wrong"
        yield Verdict(kind, f"Whisper's {name}", detail, real)


def verdicts(_options):
    with tempfile.TemporaryDirectory() as name:
        write_model_and_clips(Path(name))
        try:
            yield from judged(Path(name))
        except StoppedError as error:
            yield Verdict(error.kind, "Whisper", str(error))
