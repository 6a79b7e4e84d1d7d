"""Where rounding shows: flat images stay flat, and long sums do not drift."""

import numpy as np
import pytest

LEVELS = np.float32([255, 1, 100, 37, 0.1, 0.7, 1 / 3, 123.456])
SIZES = [((14, 14), (33, 37)), ((30, 30), (10, 10)), ((35, 35), (7, 5))]
DTYPES = {"float32": "DT_FLOAT", "uint8": "DT_UINT8"}
ISAS = ["--isa=avx2", "--isa=native"]


def result_of(tfc, op, operands, attributes, *flags, kernel=None):
    """Operands that are arrays are inputs, and lists are constants."""
    nodes, inputs = [], {}
    for number, operand in enumerate(operands):
        name = f"x{number}"
        if isinstance(operand, np.ndarray):
            inputs[name] = operand
            nodes.append(tfc.placeholder(name, *operand.shape, dtype=DTYPES[operand.dtype.name]))
        elif isinstance(operand[0], int):
            nodes.append(tfc.constant(name, f"int_val: {operand}", len(operand), dtype="DT_INT32"))
        else:
            nodes.append(tfc.constant(name, f"float_val: {operand}", len(operand)))
    model = tfc.write_model(*nodes, ("y", op, [node[0] for node in nodes], attributes))
    tfc.call("compile", model, *flags)
    if kernel:
        assert [step["kernel"] for step in tfc.json("inspect", "model.plan")["steps"]] == [kernel]
    return tfc.run(inputs, ["y"])[0]


def flat(size, levels=LEVELS):
    return np.tile(levels, (1, *size, 1))


@pytest.mark.parametrize(("before", "after"), SIZES)
@pytest.mark.parametrize("sampling", [None, "align_corners", "half_pixel_centers"])
def test_bilinear_resizing_keeps_an_image_flat(tfc, before, after, sampling):
    attributes = {sampling: "b: true"} if sampling else {}
    y = result_of(tfc, "ResizeBilinear", [flat(before), list(after)], attributes)
    np.testing.assert_array_equal(y, flat(after))


def test_bilinear_resizing_to_the_same_size_keeps_infinities(tfc):
    x = np.float32([1, np.inf, -np.inf, 4]).reshape(1, 2, 2, 1)
    np.testing.assert_array_equal(result_of(tfc, "ResizeBilinear", [x, [2, 2]], {}), x)


def test_bicubic_doubling_keeps_an_image_flat(tfc):
    y = result_of(tfc, "ResizeBicubic", [flat((14, 14)), [28, 28]], {})
    np.testing.assert_array_equal(y, flat((28, 28)))


@pytest.mark.parametrize(("before", "after"), SIZES[1:])
def test_resizing_by_area_keeps_an_image_flat(tfc, before, after):
    y = result_of(tfc, "ResizeArea", [flat(before), list(after)], {})
    np.testing.assert_array_equal(y, flat(after))


def test_resizing_by_area_keeps_infinities(tfc):
    x = np.float32([1, np.inf, 2, 4]).reshape(1, 1, 4, 1)
    assert result_of(tfc, "ResizeArea", [x, [1, 2]], {}).ravel().tolist() == [np.inf, 3]


@pytest.mark.parametrize(("before", "after"), SIZES)
@pytest.mark.parametrize("kind", ["box", "triangle", "lanczos3"])
def test_filtered_resizing_keeps_an_image_flat(tfc, before, after, kind):
    scales = [new / old for old, new in zip(before, after, strict=True)]
    operands = [flat(before), list(after), scales, [0.0, 0.0]]
    y = result_of(tfc, "ScaleAndTranslate", operands, {"kernel_type": f's: "{kind}"'})
    np.testing.assert_array_equal(y, flat(after))


@pytest.mark.parametrize("levels", [LEVELS, np.arange(256, dtype=np.uint8)], ids=DTYPES)
def test_a_crop_of_a_flat_image_is_flat(tfc, levels):
    boxes = np.float32([[0.01, 0.013, 0.9, 0.77]])
    y = result_of(tfc, "CropAndResize", [flat((5, 5), levels), boxes, [0], [13, 17]], {})
    np.testing.assert_array_equal(y, flat((13, 17), levels))
