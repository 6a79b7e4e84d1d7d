"""The subcommands' flags and reports, and what the build delivers."""

import os
import subprocess

import numpy as np


def test_compiling_is_deterministic(tfc):
    summary = tfc.call("compile", tfc.digits).stdout
    tfc.call("compile", tfc.digits, "-o", "ignored.plan", "-o", "again.plan")
    assert (tfc.folder / "digits.plan").read_bytes() == (tfc.folder / "again.plan").read_bytes()
    assert all(word in summary for word in ("steps", "merges", "0 reorders", "arena", "weights"))


def test_inspect_describes_a_model_and_a_plan(tfc):
    image = {"name": "image", "dtype": "float32", "shape": [1, 8, 8, 1]}
    model = tfc.json("inspect", tfc.digits)
    assert (model["inputs"], model["outputs"][0]["name"], model["ops"]["Conv2D"]) == (
        [image],
        "scores",
        2,
    )
    assert "Conv2D" in tfc.call("inspect", tfc.digits).stdout

    tfc.call("compile", tfc.digits, "--layout", "blocked", "--isa", "avx2")
    plan = tfc.json("inspect", "digits.plan")
    assert plan["inputs"] == [image]
    assert 0 < plan["arena_lower_bound_bytes"] <= plan["arena_bytes"]
    assert sum("convolution" in node for step in plan["steps"] for node in step["nodes"]) == 2
    assert "nChw8c" in tfc.call("inspect", "digits.plan").stdout


def test_a_reorder_says_why_it_is_there(tfc):
    model = tfc.write_model(
        tfc.placeholder("x", 2, 3),
        tfc.constant("order", "int_val: [1, 0]", 2, dtype="DT_INT32"),
        ("y", "Transpose", ["x", "order"], {}),
    )
    tfc.call("compile", model)
    plan = tfc.json("inspect", "model.plan")
    assert plan["reorders"] == 1
    assert "needs" in plan["steps"][0]["reorder_reason"]


def test_entries_and_pinned_inputs(tfc):
    model = tfc.write_model(
        tfc.placeholder("x", -1), tfc.placeholder("k"), ("y", "Mul", ["x", "k"], {})
    )
    entries = "--entry two --input x=2 --set k=2 --entry three --input x:0=3 --set k=-0.5"
    tfc.call("compile", model, *entries.split())
    assert tfc.run({"x": np.float32([1, 2])}, ["y"])[0].tolist() == [2, 4]
    flags = ["--entry", "three", "--repeat", 2]
    assert tfc.run({"x": np.float32([2, 4, 6])}, ["y:0"], *flags)[0].tolist() == [-1, -2, -3]
    assert "it has: two, three" in tfc.refusal("run", "model.plan", "--entry", "four")


def test_bench_reports_each_step(tfc):
    tfc.call("compile", tfc.digits)
    report = tfc.json("bench", "digits.plan", "--profile", "--seconds", 0, "--threads", 1)
    assert report["threads"] == 1
    assert min(report["median_ms"], report["first_ms"], report["rss_mb"]) > 0
    assert [step["op"] for step in report["steps"]] == [
        step["op"] for step in tfc.json("inspect", "digits.plan")["steps"]
    ]


def test_verify_names_the_first_node_that_differs(tfc):
    # With no tolerance, the JIT kernel's rounding in Tanh is a difference.
    model = tfc.write_model(
        tfc.placeholder("x", 1000),
        ("exact", "Abs", ["x"], {}),
        ("rounded", "Tanh", ["exact"], {}),
        ("later", "Neg", ["rounded"], {}),
        ("last", "Square", ["later"], {}),
    )
    assert "last" in tfc.call("verify", model).stdout
    assert "first at node 'rounded'" in tfc.refusal("verify", model, "--tolerance", 0)
    np.save(tfc.folder / "x.npy", np.zeros(1000, np.float32))
    tfc.call("verify", model, "--tolerance", 0, "--data", "x=x.npy")


def test_the_example_classifies_its_samples(tfc):
    tfc.call("compile", tfc.digits)
    example = [
        tfc.build / "examples/digits/classify",
        tfc.folder / "digits.plan",
        tfc.digits.with_name("samples.txt"),
    ]
    *lines, latency = subprocess.check_output(example, text=True).splitlines()
    assert [line.split()[3] for line in lines] == [line.split()[1].strip(",") for line in lines]
    assert len(lines) == 10
    assert latency.startswith("latency")


def test_libruntime_exports_only_its_api_and_has_no_compiler(tfc):
    library = tfc.build / "runtime/libruntime.so"
    symbols = subprocess.check_output(
        [os.environ.get("NM", "nm"), "-D", "--defined-only", library], text=True
    )
    assert {line.split()[-1][:4] for line in symbols.splitlines()} == {"tfc_"}
    assert b"protobuf" not in library.read_bytes()
