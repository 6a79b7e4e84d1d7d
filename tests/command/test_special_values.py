"""A NaN or an infinity goes through activations on fast kernels as on the portable one."""

import numpy as np
import pytest

SPECIAL = np.float32([np.nan, np.inf, -np.inf, 0, -3, 3])
ALIKE_ON_ONEDNN = ["LeakyRelu", "Elu", "Sigmoid", "Tanh", "Sqrt", "Swish", "HardSwish", "GeluTanh"]
OTHERS = ["Relu", "Relu6", "Gelu", "Softmax", "LogSoftmax"]
COLUMNS = 16


def spelled(tfc, name):
    """Nodes that make y from h."""

    def number(value):
        return tfc.constant(f"c{value}", f"float_val: {value}")

    def op(result, kind, *operands):
        return result, kind, operands, {}

    halved = [number(0.5), number(1), op("half", "Mul", "h", "c0.5"), op("s", "AddV2", "e", "c1")]
    gelu = [*halved, op("y", "Mul", "half", "s")]
    return {
        "Swish": [op("s", "Sigmoid", "h"), op("y", "Mul", "h", "s")],
        "HardSwish": [
            *(number(3), number(6), op("a", "AddV2", "h", "c3"), op("r", "Relu6", "a")),
            *(op("m", "Mul", "h", "r"), op("y", "RealDiv", "m", "c6")),
        ],
        "Gelu": [
            number(0.70710678),
            op("u", "Mul", "h", "c0.70710678"),
            op("e", "Erf", "u"),
            *gelu,
        ],
        "GeluTanh": [
            *(
                number(0.044715),
                number(0.79788456),
                op("q", "Square", "h"),
                op("k", "Mul", "q", "h"),
            ),
            *(op("t", "Mul", "k", "c0.044715"), op("a", "AddV2", "h", "t")),
            *(op("u", "Mul", "a", "c0.79788456"), op("e", "Tanh", "u"), *gelu),
        ],
    }.get(name, [op("y", name, "h")])


@pytest.mark.parametrize("after_product", [False, True])
@pytest.mark.parametrize(
    ("name", "policy"),
    [(name, "auto") for name in ALIKE_ON_ONEDNN + OTHERS]
    + [(name, "always") for name in ALIKE_ON_ONEDNN],
)
def test_special_values(tfc, name, after_product, policy):
    x = np.full((len(SPECIAL), COLUMNS), 0.5, np.float32)
    x[:, 1] = SPECIAL
    weights = tfc.constant("w", "float_val: [0.5, 1]", COLUMNS, COLUMNS)
    first = ("h", "MatMul", ["x", "w"], {}) if after_product else ("h", "Identity", ["x"], {})
    model = tfc.write_model(tfc.placeholder("x", *x.shape), weights, first, *spelled(tfc, name))
    results = []
    for flag in ("-O0", f"--onednn={policy}"):
        tfc.call("compile", model, "--output=y", flag)
        results.append(tfc.run({"x": x}, ["y"])[0])
    np.testing.assert_allclose(results[1], results[0], rtol=1e-4, atol=1e-6)
