"""Random ops under jit_compile=True. The fixture drawn_by_xla has TensorFlow's values of each."""

import numpy as np

# TensorFlow 2.22's uniform values for the seed [1, 2].
BY_KERNEL = np.float32([0.8440604, 0.19204533, 0.9962232])
BY_XLA = np.float32([0.25750792, 0.4046719, 0.9218676])


def write_draw(tfc, is_compiled=True, alg=None):
    """With `alg`, the op is of the second version."""
    if alg is None:
        nodes = 'node_def { name: "draw" op: "StatelessRandomUniform" input: ["size", "seed"] }'
    else:
        nodes = """node_def { name: "mix" op: "StatelessRandomGetKeyCounter" input: "seed" }
            node_def { name: "draw" op: "StatelessRandomUniformV2"
                       input: ["size", "mix:key:0", "mix:counter:0", "alg"] }"""
    function = f"""function {{
        signature {{ name: "F" input_arg {{ name: "size" }} input_arg {{ name: "seed" }}
                     input_arg {{ name: "alg" }} output_arg {{ name: "r" }} }}
        attr {{ key: "_XlaMustCompile" value {{ b: {is_compiled} }} }}
        {nodes} ret {{ key: "r" value: "draw:output:0" }} }}"""
    return tfc.write_model(
        tfc.constant("size", "int_val: 3", 1, dtype="DT_INT32"),
        tfc.constant("seed", "int_val: [1, 2]", 2, dtype="DT_INT32"),
        tfc.constant("alg", f"int_val: {alg or 0}", dtype="DT_INT32"),
        ("y", "PartitionedCall", ["size", "seed", "alg"], {"f": 'func { name: "F" }'}),
        functions=function,
    )


def test_a_draw_from_constants_alone_is_refused_and_both_remedies_work(tfc):
    model = write_draw(tfc)
    message = tfc.refusal("compile", model)
    assert "'y/draw'" in message
    assert "make the seed an input of the model, or save it without jit_compile" in message

    path = tfc.folder / model
    path.write_text(path.read_text().replace('"seed" op: "Const"', '"seed" op: "Placeholder"'))
    tfc.call("compile", model, "--input=seed=2:int32")
    np.testing.assert_array_equal(tfc.run({"seed": np.int32([1, 2])}, ["y"])[0], BY_XLA)

    tfc.call("compile", write_draw(tfc, is_compiled=False))
    np.testing.assert_array_equal(tfc.run({}, ["y"])[0], BY_KERNEL)


def test_threefry_is_refused_and_philox_works(tfc):
    message = tfc.refusal("compile", write_draw(tfc, alg=2))
    assert "'y/draw'" in message
    assert "alg='philox'" in message
    tfc.call("compile", write_draw(tfc, alg=1))
    np.testing.assert_array_equal(tfc.run({}, ["y"])[0], BY_XLA)


def test_normals_pair_up_by_the_sizes_of_the_run(tfc):
    model, inputs, answers = tfc.unpack("drawn_by_xla")
    tfc.call("compile", model, "--input=logits=1..8x9")
    tfc.check_answers(inputs, answers)
