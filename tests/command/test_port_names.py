"""--rename, and the names of features and of the parts of ragged and sparse tensors."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.helpers import models, string_models
from tests.helpers.string_models import example, parsing

A, B = np.float32([[1, 2]]), np.float32([[10, 30]])
DIFFERENCE = (*models.added()[:2], ("y", "Sub", ["a", "b"], {}))
#: y reads the feature "age", and z reads the values of "tags".
READERS = ("y", "Neg", ["parse:3"], {}), ("z", "Identity", ["parse:1"], {})


def ports(tfc, kind, *flags):
    described = tfc.json("inspect", "model.plan", *flags)[kind]
    return {port["name"]: (port["dtype"], port["shape"]) for port in described}


def write_saved(tfc, nodes, **signatures):
    graph = (tfc.folder / tfc.write_model(*nodes)).read_text()
    listed = " ".join(
        f'signature_def {{ key: "{key}" value {{ {ports} }} }}' for key, ports in signatures.items()
    )
    (tfc.folder / "saved").mkdir()
    text = f"meta_graphs {{ graph_def {{ {graph} }} {listed} }}"
    (tfc.folder / "saved/saved_model.pbtxt").write_text(text)
    return "saved", "-o", "model.plan"


def port(kind, key, tensor):
    return f'{kind} {{ key: "{key}" value {{ name: "{tensor}" }} }}'


def test_ports_may_swap_their_names(tfc):
    flags = "--rename=a=b --rename=b:0=a --rename=y=scores --header=net.hpp"
    assert "scores" in tfc.call("compile", tfc.write_model(*DIFFERENCE), *flags.split()).stdout
    assert_array_equal(tfc.run({"b": A, "a": B}, ["scores"])[0], A - B)
    assert "output_scores()" in (tfc.folder / "net.hpp").read_text()


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        ("--rename=c=d", 1, "names 'c', but the inputs and outputs are: a, b, y"),
        ("--rename=a=b", 1, "'a' and 'b' would both be called 'b'"),
        ("--output=y --output=a --rename=y=a", 1, "outputs 'y' and 'a'"),
        ("--rename=a=c --set=a=1", 1, "names 'a'"),
        ("--rename=a=c --rename=a=d", 2, "given twice"),
        ("--rename=a=", 2, "NAME=VALUE"),
        ("--rename=a=c=d", 2, "leave out the ="),
    ],
)
def test_a_wrong_renaming_is_refused(tfc, flags, status, words):
    model = tfc.write_model(*DIFFERENCE)
    assert words in tfc.call("compile", model, *flags.split(), status=status).stderr


@pytest.mark.parametrize("name", ["words", "query"])
def test_flags_take_the_old_name_or_the_new(tfc, name):
    np.save(tfc.folder / "words.npy", [f"word{number}" for number in range(100)])
    model = tfc.write_model(*string_models.scored())
    flags = [f"--input={name}=1..100", f"--string-bytes={name}=9", "--rename=words=query"]
    tfc.call("compile", model, *flags, "--weights=int8", f"--calibrate={name}=words.npy")
    [query] = tfc.json("inspect", "model.plan")["inputs"]
    assert (query["name"], query["shape"], query["string_bytes"]) == ("query", [100], 9)


def test_verify_finds_the_first_difference_among_renamed_ports(tfc):
    nodes = (*models.added()[:2], ("first", "Tanh", ["a"], {}), ("y", "Sub", ["first", "b"], {}))
    np.save(tfc.folder / "x.npy", np.linspace(-2, 2, 400, dtype=np.float32).reshape(-1, 2))
    flags = "--rename=a=x --rename=b=c --rename=y=z --input=x=200x2 --data=x=x.npy --tolerance=0"
    assert "at node 'first'" in tfc.refusal("verify", tfc.write_model(*nodes), *flags.split())


def test_features_are_outputs_by_their_names(tfc):
    flags = "--input=examples=2 --output=age --output=tags --output=ids --rename=ids=history"
    tfc.call("compile", tfc.write_model(*parsing()), *flags.split())
    wanted = {
        "age": [[1], [2]],
        "tags.dense_shape": [2, 2],
        "tags.indices": [[1, 0], [1, 1]],
        "tags.values": [b"a", b"b"],
        "history.row_splits": [0, 3, 3],
        "history.values": [7, 8, 9],
    }
    assert ports(tfc, "outputs").keys() == wanted.keys()
    examples = [example(1, ids=[7, 8, 9]), example(2, tags=[b"a", b"b"])]
    assert [y.tolist() for y in tfc.run({"examples": examples}, wanted)] == list(wanted.values())


def test_a_cut_after_parsing_takes_features_and_no_examples(tfc):
    signature = port("inputs", "in", "examples") + port("outputs", "age", "y")
    model = write_saved(
        tfc, parsing() + READERS, serving_default=signature + port("outputs", "z", "z")
    )
    tfc.call("compile", *model, "--input=age=1..8x1", "--input=tags.values=0..9")
    assert ports(tfc, "inputs") == {"age": ("float32", [8, 1]), "tags.values": ("string", [9])}
    age, z = tfc.run({"age": np.float32([[3]]), "tags.values": ["a"]}, ["age", "z"])
    assert (age.tolist(), z.tolist()) == ([[-3]], [b"a"])
    assert "tags.indices, tags.values" in tfc.refusal("compile", *model, "--input=tags=3")
    assert "are: age, ids.row_splits" in tfc.refusal("compile", *model, "--input=agee=3")


@pytest.mark.parametrize("name", ["age", "parse:3"])
def test_a_parsers_result_has_the_name_that_it_is_given_by(tfc, name):
    tfc.call("compile", tfc.write_model(*string_models.negated_age()), f"--input={name}")
    assert ports(tfc, "inputs") == {name: ("float32", [1, 1])}


def test_a_feature_has_its_type_where_its_parser_cannot_be_compiled(tfc):
    nodes = ("examples", "ReadFile", ["names"], {}), *parsing()[1:], *READERS
    flags = ["--input=age=2x1", "--input=ids.row_splits", "--output=y"]
    tfc.call("compile", tfc.write_model(*nodes), *flags)
    assert ports(tfc, "inputs") == {"age": ("float32", [2, 1]), "ids.row_splits": ("int32", [1])}


def test_advice_names_features(tfc):
    model = tfc.write_model(*parsing(), ("image", "DecodeJpeg", ["parse:1"], {}))
    assert "before them with --output tags.values" in tfc.refusal("compile", model)


def test_a_feature_is_that_of_the_signatures_own_parser(tfc):
    nodes = *parsing(), *parsing("others", "b/"), ("y", "Neg", ["parse:3"], {})
    model = write_saved(
        tfc,
        (*nodes, ("z", "Square", ["b/parse:3"], {})),
        negate=port("inputs", "in", "examples") + port("outputs", "out", "y"),
        square=port("inputs", "in", "others") + port("outputs", "out", "z"),
        both=port("outputs", "y", "y") + port("outputs", "z", "z"),
    )
    tfc.call("compile", *model, "--entry=negate", "--input=age", "--entry=square", "--input=age")
    for entry, wanted in {"negate": -3, "square": 9}.items():
        assert tfc.run({"age": np.float32([[3]])}, ["out"], "--entry", entry)[0].item() == wanted
    refusal = tfc.refusal("compile", *model, "--signature=both", "--input=age")
    assert "more than once; name one of: parse:3, b/parse:3" in refusal


def test_a_signatures_sparse_and_ragged_inputs_have_parts(tfc):
    nodes = [tfc.placeholder(name, -1, dtype="DT_INT64") for name in ("v", "s", "outer", "inner")]
    nodes += [tfc.placeholder("i", -1, 2, dtype="DT_INT64"), ("y", "Neg", ["v"], {})]
    sparse = 'indices_tensor_name: "i" values_tensor_name: "v" dense_shape_tensor_name: "s"'
    shape = "tensor_shape { dim { size: -1 } dim { size: -1 } }"
    ragged = " ".join(f'components {{ name: "{name}" }}' for name in ("v", "outer", "inner"))
    ragged += " type_spec { type_spec_class: RAGGED_TENSOR_SPEC }"
    output = port("outputs", "y", "y")
    model = write_saved(
        tfc,
        nodes,
        sparse=f'inputs {{ key: "x" value {{ coo_sparse {{ {sparse} }} {shape} }} }} {output}',
        ragged=f'inputs {{ key: "x" value {{ composite_tensor {{ {ragged} }} }} }} {output}',
    )
    flags = "--entry=sparse --input=x.values=5 --entry=ragged --rename=x=z --input=z.values=7"
    tfc.call("compile", *model, *flags.split())
    shapes = {name: shape for name, (_, shape) in ports(tfc, "inputs", "--entry=sparse").items()}
    assert shapes == {"x.indices": [1, 2], "x.values": [5], "x.dense_shape": [2]}
    shapes = {name: shape for name, (_, shape) in ports(tfc, "inputs", "--entry=ragged").items()}
    assert shapes == {"z.values": [7], "z.row_splits": [1], "z.row_splits_1": [1]}


def test_a_whole_output_stands_for_its_parts(tfc):
    model, _, _ = tfc.unpack("composite_signature")
    tfc.call("compile", model, "--output=sparse")
    assert list(ports(tfc, "outputs")) == ["sparse.indices", "sparse.values", "sparse.dense_shape"]
