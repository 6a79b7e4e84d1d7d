"""Cuts at tensors that lie inside functions."""

import re

import numpy as np
import pytest

# Its first output is a list of N, and its second a list with an item for each of Tout.
ODD_OP = """op { name: "Odd"
    output_arg { name: "heads" number_attr: "N" }
    output_arg { name: "tails" type_list_attr: "Tout" }
    output_arg { name: "last" }
    attr { name: "N" default_value { i: 2 } } }"""
ONE, TEN = np.float32([1]), np.float32([10])


def write_difference(tfc, first, second, attributes=""):
    """A graph whose function subtracts two results of an op that is not supported."""
    function = f"""function {{
        signature {{ name: "F" input_arg {{ name: "a" }} output_arg {{ name: "r" }} }}
        node_def {{ name: "odd" op: "Odd" input: "a" {attributes} }}
        node_def {{ name: "sub" op: "Sub" input: ["odd:{first}", "odd:{second}"]
                    attr {{ key: "T" value {{ type: DT_FLOAT }} }} }}
        ret {{ key: "r" value: "sub:z:0" }} }}"""
    call = ("y", "PartitionedCall", ["x"], {"f": 'func { name: "F" }'})
    return tfc.write_model(tfc.placeholder("x", 1), call, functions=function)


def advised_inputs(tfc, model):
    return re.findall(r"--input (\S+)=", tfc.refusal("compile", model, "--output=y"))


def difference(tfc, model, first, second):
    tfc.call(
        "compile",
        model,
        f"--input={first}=1",
        f"--input={second}=1",
        "--output=y",
        "-o",
        "model.plan",
    )
    return tfc.run({first: TEN, second: ONE}, ["y"])[0].tolist()


@pytest.mark.parametrize(
    ("first", "second", "attributes", "numbers"),
    [
        ("last:0", "heads:1", "", (2, 1)),
        ("last:0", "heads:2", 'attr { key: "N" value { i: 3 } }', (3, 2)),
        (
            "last:0",
            "tails:1",
            'attr { key: "Tout" value { list { type: [DT_INT32, DT_FLOAT] } } }',
            (4, 3),
        ),
    ],
)
def test_results_are_numbered_by_the_ops_definition(tfc, first, second, attributes, numbers):
    graph = (tfc.folder / write_difference(tfc, first, second, attributes)).read_text()
    definitions = f"meta_info_def {{ stripped_op_list {{ {ODD_OP} }} }}"
    model = "saved_model.pbtxt"
    (tfc.folder / model).write_text(f"meta_graphs {{ {definitions} graph_def {{ {graph} }} }}")
    names = [f"y/odd:{number}" for number in numbers]
    assert sorted(advised_inputs(tfc, model)) == sorted(names)
    assert difference(tfc, model, *names) == [9]


def test_without_a_definition_results_have_names_and_no_numbers(tfc):
    model = write_difference(tfc, "last:0", "heads:1")
    names = ["y/odd:last", "y/odd:heads:1"]
    assert advised_inputs(tfc, model) == names
    assert difference(tfc, model, *names) == [9]
    for number in ("", ":0", ":1"):
        assert " or ".join(names) in tfc.refusal("compile", model, f"--input=y/odd{number}=1")


def test_an_only_result_needs_no_definition(tfc):
    shapes = 'attr { key: "_output_shapes" value { list { shape { dim { size: 1 } } } } }'
    assert advised_inputs(tfc, write_difference(tfc, "last:0", "last:0", shapes)) == ["y/odd"]


def test_the_advice_leaves_out_the_reads_of_an_output_that_is_refused(tfc):
    model, inputs, answers = tfc.unpack("unneeded_reads")
    saved = tfc.folder / model / "saved_model.pb"
    saved.write_bytes(saved.read_bytes().replace(b"AsString", b"AsSonnet"))
    outputs = re.findall(r"--output (before|after)\b", tfc.refusal("compile", model))
    tfc.call("compile", model, *(f"--output={name}" for name in outputs))
    tfc.check_answers(inputs, {name: answers[name] for name in ("before", "after")})


def test_a_cut_behind_a_lookup_leaves_it_out(tfc):
    function = """function {
        signature { name: "F" input_arg { name: "table" } input_arg { name: "words" }
                    output_arg { name: "r" } }
        node_def { name: "find" op: "LookupTableFindV2" input: ["table", "words", "words"] }
        node_def { name: "ids" op: "Abs" input: "find:values:0" }
        node_def { name: "wait" op: "NoOp" input: "^find" }
        node_def { name: "negated" op: "Neg" input: ["ids:y:0", "^wait"] }
        ret { key: "r" value: "negated:y:0" }
        control_ret { key: "find" value: "find" } }"""
    model = tfc.write_model(
        ("table", "HashTableV2", [], {"key_dtype": "type: DT_STRING"}),
        tfc.placeholder("words", 1, dtype="DT_STRING"),
        ("y", "StatefulPartitionedCall", ["table", "words"], {"f": 'func { name: "F" }'}),
        functions=function,
    )
    tfc.call("compile", model, "--input=y/ids=1:float32", "--output=y")
    assert tfc.run({"y/ids": TEN}, ["y"])[0].tolist() == [-10]
