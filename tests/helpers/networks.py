"""Networks with random weights, and their samples, for the tests of reduced precision."""

import re

import numpy as np

INT8 = ("--precision=int8", "--calibrate=x=samples.npy")
SIDE, CHANNELS = 12, 32


def relative_rms(got, wanted):
    return np.linalg.norm(np.float64(got) - wanted) / np.linalg.norm(wanted)


def errors_by_row(got, wanted):
    return np.array([relative_rms(*pair) for pair in zip(got, wanted, strict=True)])


def reported_error(summary):
    return float(re.search(r"^  y +([\d.]+)", summary, re.MULTILINE)[1])


def product_precisions(tfc):
    steps = tfc.json("inspect", "model.plan")["steps"]
    return [s["precision"] for s in steps if "Convolution" in s["op"] or "MatMul" in s["op"]]


class Network:
    """Writes layers with random weights, each after the one before."""

    def __init__(self, tfc, *shape, dtype="DT_FLOAT"):
        self.tfc, self.shape = tfc, shape
        self.generator = np.random.default_rng(1)
        self.nodes = [tfc.placeholder("x", *shape, dtype=dtype)]
        self.last = "x"

    def constant(self, values, dtype="DT_FLOAT"):
        values = np.asarray(values)
        field = "float_val" if dtype == "DT_FLOAT" else "int_val"
        name = f"constant{len(self.nodes)}"
        self.nodes.append(
            self.tfc.constant(
                name, f"{field}: {values.ravel().tolist()}", *values.shape, dtype=dtype
            )
        )
        return name

    def add(self, op, *others, name=None, **attributes):
        name = name or f"{op}{len(self.nodes)}"
        self.nodes.append((name, op, [self.last, *others], attributes))
        self.last = name
        return name

    def weights(self, *shape, fan_in):
        return self.constant(np.round(self.generator.normal(0, (2 / fan_in) ** 0.5, shape), 4))

    def convolve(self, size, inputs, outputs, op="Conv2D", name=None):
        fan_in = size * size * (inputs if op == "Conv2D" else 1)
        weights = self.weights(size, size, inputs, outputs, fan_in=fan_in)
        self.add(op, weights, name=name, strides="list { i: [1, 1, 1, 1] }", padding='s: "SAME"')
        return self.add("AddV2", self.weights(inputs if op != "Conv2D" else outputs, fan_in=50))

    def dense(self, inputs, outputs, name=None):
        return self.add("MatMul", self.weights(inputs, outputs, fan_in=inputs), name=name)

    def more_samples(self, count):
        return self.generator.normal(0.5, 1, (count, *self.shape[1:])).astype(np.float32)

    def write(self, samples=None):
        self.add("Identity", name="y")
        if samples is None:
            samples = self.more_samples(40)
        np.save(self.tfc.folder / "samples.npy", samples)
        self.samples = samples
        self.model = self.tfc.write_model(*self.nodes)
        return self

    def compile(self, *flags):
        return self.tfc.call("compile", self.model, *flags).stdout

    def answers(self, samples):
        batches = np.split(samples, len(samples) // self.shape[0])
        return np.stack([self.tfc.run({"x": x}, ["y"])[0] for x in batches])

    def error_with(self, samples, *flags):
        """The summary, and the error on `samples` as measured here."""
        self.compile()
        exact = self.answers(samples)
        summary = self.compile(*flags)
        return summary, relative_rms(self.answers(samples), exact)


def block(tfc):
    """Its layers have inputs with and without negative values, and so zeros of both kinds."""
    net = Network(tfc, 1, SIDE, SIDE, CHANNELS)
    start = net.convolve(3, CHANNELS, CHANNELS, name="first")
    net.convolve(1, CHANNELS, 2 * CHANNELS)
    net.add("Relu6")
    net.convolve(3, 2 * CHANNELS, 1, "DepthwiseConv2dNative")
    net.add("Relu")
    net.convolve(1, 2 * CHANNELS, CHANNELS)
    net.add("AddV2", start)
    net.add(
        "MaxPool",
        ksize="list { i: [1, 2, 2, 1] }",
        strides="list { i: [1, 2, 2, 1] }",
        padding='s: "VALID"',
    )
    net.convolve(3, CHANNELS, CHANNELS, name="last")
    return net
