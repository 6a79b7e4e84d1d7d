"""Each remedy that a refusal offers is followed, and must lead to a plan."""

import re
import shlex

import numpy as np
import pytest

INT, BOOL, STRING = ({"dtype": name} for name in ("DT_INT32", "DT_BOOL", "DT_STRING"))
FLOAT = {"T": "type: DT_FLOAT"}


def flags_in(advice, **words):
    """With `words` in place of those that are left to the user."""
    flags = shlex.split(" ".join(re.findall(r"--\w+ (?:\"\"|[^\s;,]+)", advice)))
    return [re.sub("[A-Z]{5}", lambda word: words[word[0]], flag) for flag in flags]


def ports(tfc, kind):
    return {port["name"]: port["dtype"] for port in tfc.json("inspect", "model.plan")[kind]}


def test_an_unsupported_op_in_the_middle_gives_both_halves(tfc):
    model = tfc.write_model(
        tfc.placeholder("x", 3),
        ("before", "Neg", ["x"], {}),
        ("odd", "Frobnicate", ["before"], {}),
        ("y", "Abs", ["odd"], {}),
    )
    before, after = tfc.refusal("compile", model).splitlines()[-2:]
    tfc.call("compile", model, *flags_in(before))
    assert list(ports(tfc, "outputs")) == ["before"]
    tfc.call("compile", model, *flags_in(after, SHAPE="3", DTYPE="int16"))
    assert (ports(tfc, "inputs"), ports(tfc, "outputs")) == ({"odd": "int16"}, {"y": "int16"})


def test_a_cut_before_the_end_keeps_the_other_outputs(tfc):
    model = tfc.write_model(
        tfc.placeholder("x", 3),
        ("scores", "Neg", ["x"], {}),
        ("odd", "Frobnicate", ["scores"], {}),
        ("labels", "Identity", ["odd"], {}),
        ("sizes", "Abs", ["x"], {}),
    )
    tfc.call("compile", model, *flags_in(tfc.refusal("compile", model)))
    assert sorted(ports(tfc, "outputs")) == ["scores", "sizes"]


@pytest.mark.parametrize(
    ("op", "attributes", "reader", "dtype"),
    [
        ("DecodeJpeg", {}, ("Neg", {}), "uint8"),
        ("Equal", {"T": "type: DT_COMPLEX128"}, ("LogicalNot", {}), "bool"),
        ("Frobnicate", FLOAT, ("Cast", {"SrcT": "type: DT_INT8", "DstT": "type: DT_HALF"}), "int8"),
    ],
)
def test_a_cut_after_an_unsupported_op_has_the_right_dtype(tfc, op, attributes, reader, dtype):
    model = tfc.write_model(
        tfc.placeholder("text", **STRING),
        ("numbers", op, ["text"], attributes),
        ("y", reader[0], ["numbers"], reader[1]),
    )
    tfc.call("compile", model, *flags_in(tfc.refusal("compile", model), SHAPE="2x2"))
    assert ports(tfc, "inputs") == {"numbers": dtype}
    assert f":{dtype}" in tfc.refusal("compile", model, "--input=numbers=2:float64")


def test_a_cut_may_pass_strings(tfc):
    model = tfc.write_model(
        tfc.placeholder("x", **STRING),
        ("path", "StringJoin", ["x", "x"], {}),
        ("content", "ReadFile", ["path"], {}),
        ("y", "StringToHashBucketFast", ["content"], {"num_buckets": "i: 7"}),
    )
    before, after = tfc.refusal("compile", model).splitlines()[-2:]
    tfc.call("compile", model, *flags_in(before))
    assert ports(tfc, "outputs") == {"path": "string"}
    tfc.call("compile", model, *flags_in(after, SHAPE="scalar", DTYPE="string"))
    assert ports(tfc, "inputs") == {"content": "string"}


def test_a_dtype_that_nothing_tells_is_asked_for(tfc):
    model = tfc.write_model(("odd", "Frobnicate", [], FLOAT), ("y", "Neg", ["odd"], {}))
    advice = tfc.refusal("compile", model, "--input=odd=3")
    tfc.call("compile", model, *flags_in(advice, SHAPE="3"))
    assert "not a dtype" in tfc.call("compile", model, "--input=odd=3:real", status=2).stderr


def write_loop(tfc, op):
    frame = {"frame_name": 's: "loop"'}
    return tfc.write_model(
        tfc.placeholder("x"),
        ("enter", "Enter", ["x"], frame),
        ("merge", "Merge", ["enter", "next"], {}),
        ("test", "IsFinite", ["merge"], {}),
        ("goes_on", "LoopCond", ["test"], {}),
        ("switch", "Switch", ["merge", "goes_on"], {}),
        ("step", op, ["switch:1"], {}),
        ("next", "NextIteration", ["step"], {}),
        ("y", "Exit", ["switch"], {}),
    )


def test_no_cut_is_offered_where_none_can_help(tfc):
    whole = tfc.write_model(tfc.placeholder("x", 3), ("y", "Frobnicate", ["x"], {}))
    assert flags_in(message := tfc.refusal("compile", whole)) == []
    assert "all that the model does" in message
    assert flags_in(message := tfc.refusal("compile", write_loop(tfc, "Frobnicate"))) == []
    assert "in a loop" in message
    tfc.call("compile", write_loop(tfc, "Exp"))


@pytest.mark.parametrize("op", ["XlaCallModule", "XlaDotV2"])
def test_a_program_for_xla_says_how_to_export_without_it(tfc, op):
    message = tfc.refusal("compile", tfc.write_model(tfc.placeholder("x", 3), ("y", op, ["x"], {})))
    assert "KERAS_BACKEND=tensorflow" in message
    assert "native_serialization=False, enable_xla=False" in message


def test_what_must_be_known_names_the_inputs_to_pin(tfc):
    model = tfc.write_model(
        tfc.placeholder("x", 2, 3),
        tfc.placeholder("order", 2, **INT),
        ("axes", "Abs", ["order"], {}),
        ("y", "Transpose", ["x", "axes"], {}),
    )
    flags = flags_in(tfc.refusal("compile", model), VALUE="1,0")
    assert flags == ["--set", "order=1,0"]
    tfc.call("compile", model, *flags)


def test_no_pin_is_offered_for_what_no_input_decides(tfc):
    model = tfc.write_model(
        tfc.placeholder("x", -1, 3), ("n", "Size", ["x"], {}), ("y", "Sum", ["x", "n"], {})
    )
    assert "--set" not in tfc.refusal("compile", model, "--input=x=1..2x3")


def test_branches_of_two_ranks_name_their_predicate(tfc):
    model = tfc.write_model(
        tfc.placeholder("x", 1, 3),
        tfc.placeholder("flat", **BOOL),
        ("switch", "Switch", ["x", "flat"], {}),
        ("squeezed", "Squeeze", ["switch:1"], {}),
        ("y", "Merge", ["switch", "squeezed"], {}),
    )
    tfc.call("compile", model, *flags_in(tfc.refusal("compile", model), VALUE="true"))


def write_noisy(tfc, last_op):
    return tfc.write_model(
        tfc.placeholder("x", 2),
        tfc.placeholder("rate"),
        tfc.constant("shape", "int_val: 2", 1, **INT),
        ("noise", "RandomUniform", ["shape"], {"dtype": "type: DT_FLOAT"}),
        ("kept", last_op, ["noise", "rate"], {}),
        ("factor", "Cast", ["kept"], {"DstT": "type: DT_FLOAT"}),
        ("y", "Mul", ["x", "factor"], {}),
    )


def test_randomness_is_switched_off_by_a_value_that_works(tfc):
    model = write_noisy(tfc, "GreaterEqual")
    flags = flags_in(tfc.refusal("compile", model))
    assert flags == ["--set", "rate=0"]
    tfc.call("compile", model, *flags)


def test_randomness_that_no_pin_removes_can_be_passed_in(tfc):
    model = write_noisy(tfc, "AddV2")
    message = tfc.refusal("compile", model)
    assert "--set" not in message
    assert "ExportArchive" in message
    tfc.call("compile", model, *flags_in(message, SHAPE="2"))


def test_a_stateless_op_that_tfc_lacks_is_not_sent_to_a_stateless_op(tfc):
    model = tfc.write_model(
        tfc.placeholder("alpha", 2),
        tfc.constant("shape", "int_val: 2", 1, **INT),
        tfc.constant("seed", "int_val: 7", 2, **INT),
        (
            "noise",
            "StatelessRandomGammaV2",
            ["shape", "seed", "alpha"],
            {"dtype": "type: DT_FLOAT"},
        ),
        ("y", "Mul", ["alpha", "noise"], {}),
    )
    message = tfc.refusal("compile", model)
    assert "with a stateless op" not in message
    tfc.call("compile", model, *flags_in(message, SHAPE="2"))


def test_seeded_randomness_gets_a_note(tfc):
    model, _, _ = tfc.unpack("sampling")
    assert "training=False" in tfc.call("compile", model).stderr


@pytest.mark.parametrize(
    ("case", "flag"), [("reference_variables", "--tags=gpu"), ("hub_module", "--tags=serve")]
)
def test_the_tags_that_are_offered(tfc, case, flag):
    model, _, _ = tfc.unpack(case)
    tfc.call("compile", model, *flags_in(tfc.refusal("compile", model, flag))[:2])


@pytest.mark.parametrize(
    ("declared", "filled_in"),
    [("unknown_rank: true", {}), ("dim {size: 2} dim {size: -1}", {"?": "5"})],
)
def test_the_shape_that_is_asked_for(tfc, declared, filled_in):
    x = ("x", "Placeholder", [], {"shape": f"shape {{ {declared} }}"})
    model = tfc.write_model(x, ("y", "Neg", ["x"], {}))
    flags = flags_in(tfc.refusal("compile", model).translate(str.maketrans(filled_in)), VALUE="1")
    for first in range(0, len(flags), 2):
        tfc.call("compile", model, *flags[first : first + 2])
    assert flags


@pytest.mark.parametrize(
    "value", ["[[1, 2], [3, 4]]", "((1,2),(3,4))", "[1,2], [3,4]", "table.npy"]
)
def test_a_pin_may_be_a_list_or_a_file(tfc, value):
    np.save(tfc.folder / "table.npy", np.int64([[1, 2], [3, 4]]))
    inputs = [tfc.placeholder(name, -1, 2, **INT) for name in ("x", "table")]
    model = tfc.write_model(*inputs, ("y", "Mul", ["x", "table"], {}))
    tfc.call("compile", model, f"--set=table={value}")
    assert tfc.run({"x": np.int32([[1, 10]])}, ["y"])[0].tolist() == [[1, 20], [3, 40]]


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ("1,2,3", "has shape 3, not 2"),
        ("[1,2", "lacks a ]"),
        ("1 2", "'1 2'"),
        ("half.npy", "cannot"),
    ],
)
def test_a_pin_that_does_not_fit(tfc, value, words):
    np.save(tfc.folder / "half.npy", [0.5, 1])
    model = tfc.write_model(tfc.placeholder("x", 2, **INT), ("y", "Neg", ["x"], {}))
    assert words in tfc.refusal("compile", model, f"--set=x={value}")


def test_inspect_reports_what_compile_refuses(tfc):
    model = tfc.write_model(tfc.placeholder("x", 2, 3), ("y", "MatMul", ["x", "x"], {}))
    refusal = tfc.refusal("compile", model).removeprefix("tfc: ").strip()
    assert tfc.json("inspect", model)["refusal"] == refusal
    assert refusal in tfc.call("inspect", model).stdout
    assert tfc.json("inspect", tfc.digits)["refusal"] is None
