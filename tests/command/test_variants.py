"""One plan for many CPUs: its variants, which of them is loaded, and where it may be compiled."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.helpers.cpus import HOST_ISAS, ISAS, best_of
from tests.helpers.networks import CHANNELS, INT8, SIDE, Network, block, relative_rms
from tests.helpers.sanitizers import too_slow_to_sanitize

needs_avx512 = pytest.mark.skipif("avx512" not in HOST_ISAS, reason="needs AVX-512")


def figures_by_isa(tfc, plan="model.plan"):
    """Of the variants for any count of threads."""
    return [each for each in tfc.json("inspect", plan)["variants"] if each["name"] == each["isa"]]


def variants_of(tfc, plan="model.plan"):
    return [variant["isa"] for variant in figures_by_isa(tfc, plan)]


def loaded_variant(tfc, *flags, **environment):
    done = tfc.call("bench", "model.plan", "--seconds=0", "--json", *flags, **environment)
    return json.loads(done.stdout)["variant"]


def answers_by_isa(tfc, x):
    return [tfc.run({"x": x}, ["y"], f"--max-isa={isa}")[0] for isa in HOST_ISAS]


def on_haswell(tfc, *arguments):
    """tfc on an emulated CPU that has AVX2 and nothing later."""
    if "TFC_SANITIZED" in os.environ:
        pytest.skip("the sanitizer's shadow memory is too much for qemu")
    qemu = shutil.which("qemu-x86_64") or pytest.skip("needs qemu-user")
    command = [qemu, "-cpu", "Haswell", tfc.build / "tools/tfc", *arguments]
    return subprocess.run(command, cwd=tfc.folder, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("flags", "variants"),
    [
        ([], ["avx2", "avx512"]),
        (INT8, ["avx2", "avx2-vnni", "avx512", "avx512-vnni"]),
        (["--precision=bf16", "--no-winograd"], ["avx2", "avx512", "avx512-bf16"]),
        (["--isa=x86-64", "-O0"], ["avx2"]),
        (["--isa=avx512-bf16"], ["avx512"]),
        (["--isa=avx512-vnni,avx2", *INT8], ["avx2", "avx512-vnni"]),
        (["--isa=aarch64"], ["neon"]),
        (["--isa=aarch64", *INT8], ["neon", "neon-dotprod", "neon-i8mm"]),
        (["--isa=neon-dotprod,avx2", *INT8], ["avx2", "neon-dotprod"]),
        (["--isa=aarch64,x86-64", "-O0"], ["avx2", "neon"]),
    ],
)
@too_slow_to_sanitize
def test_a_plan_has_a_variant_for_each_isa_that_makes_a_difference(tfc, flags, variants):
    block(tfc).write().compile(*flags)
    assert variants_of(tfc) == variants
    assert tfc.json("inspect", "model.plan")["isa"] == variants[0]


def test_large_products_get_a_variant_for_zen5_that_shares_its_weights(tfc):
    inputs, answers = tfc.compile_case("paired_products")
    packed = {each["isa"]: each["bytes_packed_at_load"] for each in figures_by_isa(tfc)}
    assert list(packed) == ["avx2", "avx512", "avx512-zen5"]
    assert packed["avx512"] == packed["avx512-zen5"] == 0
    for isa in HOST_ISAS:
        tfc.check_answers(inputs, answers, f"--max-isa={isa}")


def test_the_loader_takes_the_best_that_the_cpu_and_the_limit_allow(tfc):
    block(tfc).write().compile(*INT8)
    variants = variants_of(tfc)
    assert loaded_variant(tfc) == best_of(variants)
    for limit in ISAS:
        assert loaded_variant(tfc, f"--max-isa={limit}") == best_of(variants, limit)
        assert loaded_variant(tfc, TFC_MAX_ISA=limit) == best_of(variants, limit)


def test_a_limit_below_the_least_variant_has_a_remedy(tfc):
    tfc.call("compile", tfc.digits, "-o", "model.plan", "--isa=avx512")
    assert "compile with no --isa" in tfc.refusal("bench", "model.plan", "--max-isa=avx2")
    assert "avx2, avx2-vnni" in tfc.call("bench", "model.plan", "--max-isa=sse", status=2).stderr
    tfc.call("compile", tfc.digits, "-o", "model.plan")
    assert loaded_variant(tfc, "--max-isa=avx2") == "avx2"


def test_a_haswell_takes_avx2_and_refuses_a_plan_that_has_none(tfc):
    net = block(tfc).write()
    net.compile(*INT8)
    (here,) = tfc.run({"x": net.samples[:1]}, ["y"])
    assert (
        on_haswell(tfc, "run", "model.plan", "--input=x=in0.npy", "--output=y=y.npy").returncode
        == 0
    )
    assert np.array_equal(np.load(tfc.folder / "y.npy"), here)
    assert (
        json.loads(on_haswell(tfc, "inspect", "model.plan", "--json", "--threads=2").stdout)[
            "variant"
        ]
        == "avx2"
    )

    net.compile("--isa=avx512")
    refused = on_haswell(tfc, "bench", "model.plan")
    assert refused.returncode == 1
    assert "this CPU has avx2 but not avx512; compile with no --isa" in refused.stderr


@pytest.mark.parametrize(
    "flags",
    [
        [],
        INT8,
        ["--isa=avx512-vnni", *INT8],
        ["--precision=bf16", INT8[1]],
        ["--onednn=always"],
        ["--weights=int8"],
    ],
)
@too_slow_to_sanitize
def test_every_machine_compiles_the_same_bytes(tfc, flags):
    net = Network(tfc, 1, 6, 6, CHANNELS)
    net.convolve(3, CHANNELS, CHANNELS)
    net.add("Sigmoid")
    net.convolve(1, CHANNELS, 2 * CHANNELS)
    net.add("Softmax")
    net.write(net.more_samples(20)).compile(*flags)
    wanted = (tfc.folder / "model.plan").read_bytes()
    arguments = ("compile", net.model, *flags, "-o", "other.plan")

    def take_one_cpu():
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

    tfc.call(*arguments, preexec_fn=take_one_cpu, TFC_MAX_ISA="avx2")
    assert (tfc.folder / "other.plan").read_bytes() == wanted
    assert on_haswell(tfc, *arguments).returncode == 0
    assert (tfc.folder / "other.plan").read_bytes() == wanted


def test_only_native_and_tuning_look_at_the_host(tfc):
    tfc.call("compile", tfc.digits, "--isa=native", TFC_MAX_ISA="avx2")
    assert variants_of(tfc, "digits.plan") == ["avx2"]
    tfc.call("compile", tfc.digits, "--tune", TFC_MAX_ISA="avx2")
    assert variants_of(tfc, "digits.plan") == ["avx2", "avx512"]
    refusal = tfc.refusal("compile", tfc.digits, "--tune", "--isa=avx512", TFC_MAX_ISA="avx2")
    assert "leave out --tune or --isa" in refusal


@pytest.mark.parametrize("case", ["residual_network", "large_layers", "ranged_sequences"])
def test_variants_share_their_weights(tfc, case):
    tfc.compile_case(case, "--isa=avx512")
    (alone,) = tfc.json("inspect", "model.plan")["variants"]
    assert alone["bytes_packed_at_load"] == 0
    size = (tfc.folder / "model.plan").stat().st_size
    arrays = tfc.compile_case(case)
    assert (tfc.folder / "model.plan").stat().st_size <= 1.15 * size
    least, best = figures_by_isa(tfc)
    assert best == alone
    assert least["bytes_packed_at_load"] > 0
    tfc.check_answers(*arrays, "--max-isa=avx2")
    assert tfc.call("bench", "model.plan", "--seconds=0", "--max-isa=avx2").stderr == ""


@needs_avx512
@pytest.mark.parametrize("keep", [[], ["--keep=first"]])
def test_int8_gives_the_same_integers_on_every_variant(tfc, keep):
    net = block(tfc).write()
    net.compile(*INT8, *keep)
    first, *others = answers_by_isa(tfc, net.samples[:1])
    assert all(np.array_equal(first, other) for other in others)


@needs_avx512
def test_int8_keeps_the_last_bits_of_its_float_layers_too(tfc):
    net = Network(tfc, 1, 200)
    net.dense(200, 300)
    net.add("Softmax")
    net.dense(300, 16, name="kept")
    net.write().compile(*INT8, "--keep=kept")
    first, *others = answers_by_isa(tfc, net.samples[:1])
    assert all(np.array_equal(first, other) for other in others)


@needs_avx512
def test_a_variant_without_vnni_takes_words_for_the_same_sums(tfc):
    """Trained weights take all 8 bits, so their pairs may overflow a word."""
    net = Network(tfc, 1, SIDE, SIDE, CHANNELS)
    net.add("FakeQuantWithMinMaxArgs", min="f: -1", max="f: 3")
    codes = net.generator.integers(-127, 128, (3, 3, CHANNELS, 64))
    codes[0, 0, :2] = 127
    net.add(
        "Conv2D", net.constant(codes / 512), strides="list { i: [1, 2, 2, 1] }", padding='s: "SAME"'
    )
    net.write().compile("--precision=int8")

    def takes_words(isa):
        """Words are the bytes less their zero point."""
        return "Cast+Sub" in tfc.call("inspect", "model.plan", f"--max-isa={isa}").stdout

    assert [takes_words(isa) for isa in variants_of(tfc)] == [True, False, True, False]
    first, *others = answers_by_isa(tfc, net.samples[:1])
    assert all(np.array_equal(first, other) for other in others)


def test_variants_of_an_int8_plan_take_one_method_for_a_float_convolution(tfc):
    net = Network(tfc, 1, 7, 7, 128)
    net.convolve(3, 128, 128, name="kept")
    net.convolve(1, 128, 128)
    net.write()

    def methods():
        plans = [tfc.json("inspect", "model.plan", f"--max-isa={isa}") for isa in ISAS]
        return {s["kernel"] for plan in plans for s in plan["steps"] if "kept" in s["nodes"]}

    net.compile()
    assert len(methods()) > 1, "the costs have changed; take a shape on which variants differ"
    net.compile(*INT8, "--keep=kept")
    assert len(methods()) == 1


def test_bf16_rounds_alike_without_its_instructions_and_says_that_it_is_slow(tfc):
    net = block(tfc).write()
    x = net.samples[:1]
    net.compile()
    (exact,) = tfc.run({"x": x}, ["y"])
    net.compile("--precision=bf16", "--no-winograd")
    first, *others = answers_by_isa(tfc, x)
    error = relative_rms(first, exact)
    assert 0.001 < error < 0.008
    assert all(relative_rms(other, first) < error / 10 for other in others)
    steps = tfc.json("inspect", "model.plan", "--max-isa=avx2")["steps"]
    assert all(step["kernel"] != "portable" for step in steps if step["precision"] == "bf16")
    note = tfc.call("bench", "model.plan", "--seconds=0", "--max-isa=avx2").stderr
    assert "avx2 has no bf16 instructions" in note

    done = tfc.call("compile", net.model, "--precision=bf16", "--no-winograd", "--isa=avx2")
    assert "add avx512-bf16 to --isa" in done.stderr
    assert relative_rms(tfc.run({"x": x}, ["y"])[0], first) < error / 10


def test_with_no_count_of_threads_a_run_takes_the_cores_that_pay(tfc):
    cpus = sorted(os.sched_getaffinity(0))[:2]
    topology = [Path(f"/sys/devices/system/cpu/cpu{cpu}/topology") for cpu in cpus]
    cores = len({(folder / "thread_siblings_list").read_text() for folder in topology})

    def threads_on(count):
        arguments = ("bench", "model.plan", "--seconds=0", "--json")
        done = tfc.call(*arguments, preexec_fn=lambda: os.sched_setaffinity(0, cpus[:count]))
        return json.loads(done.stdout)["threads"]

    net = Network(tfc, 1, 64, 64, CHANNELS)
    net.convolve(3, CHANNELS, CHANNELS)
    net.write().compile()
    plan = tfc.json("inspect", "model.plan")
    assert plan["takes_physical_cores"]
    assert plan["threads"] > 8
    assert (threads_on(1), threads_on(2)) == (1, cores)
    net.compile("--threads=1")
    assert threads_on(2) == 1
    tfc.call("compile", tfc.write_model(tfc.placeholder("x", 8), ("y", "Neg", ["x"], {})))
    assert threads_on(2) == 1


def test_a_small_model_on_one_thread_has_no_merges_that_only_save_barriers(tfc):
    net = Network(tfc, 1, 25, 5, 64)
    for _ in range(4):
        net.convolve(3, 64, 1, "DepthwiseConv2dNative")
        net.add("Relu")
        net.convolve(1, 64, 64)
    net.write()

    def ops_on(threads):
        plan = tfc.json("inspect", "model.plan", "--max-isa=avx512", f"--threads={threads}")
        return [step["op"] for step in plan["steps"]]

    planned = {}
    for threads in (1, 2):
        net.compile(f"--threads={threads}")
        planned[threads] = ops_on(threads)
    assert len(planned[1]) > len(planned[2])
    net.compile()
    assert {threads: ops_on(threads) for threads in planned} == planned
    listing = tfc.call("inspect", "model.plan", "--max-isa=avx512", "--threads=1").stdout
    assert "avx512 on one thread (listed)" in listing
    one, two = (tfc.run({"x": net.samples[:1]}, ["y"], f"--threads={count}")[0] for count in (1, 2))
    assert relative_rms(one, two) < 1e-6


def test_inspect_lists_each_variant_whatever_the_cpu(tfc):
    tfc.call("compile", tfc.digits)
    for isa in ("avx2", "avx512"):
        listing = tfc.call("inspect", "digits.plan", f"--max-isa={isa}", TFC_MAX_ISA="avx2").stdout
        assert f"{isa} (listed)" in listing
        assert listing.count("(listed)") == 1
        assert "needs a CPU with AVX2, and also uses AVX-512" in listing


def test_adding_aarch64_changes_no_result_on_x86(tfc):
    net = block(tfc).write()
    results = []
    for isas in ("x86-64", "x86-64,aarch64"):
        net.compile(*INT8, f"--isa={isas}")
        results += tfc.run({"x": net.samples[:1]}, ["y"])
    np.testing.assert_array_equal(*results)
    assert tfc.json("inspect", "model.plan", "--max-isa=neon-dotprod")["variant"] == "neon-dotprod"


def test_aarch64_has_no_onednn_and_says_which_steps_are_slow_for_that(tfc):
    lrn = ("y", "LRN", ["x"], {"depth_radius": "i: 2", "beta": "f: 0.75"})
    model = tfc.write_model(tfc.placeholder("x", 1, 64, 64, 32), lrn)
    assert "leave out --onednn" in tfc.refusal("compile", model, "--isa=aarch64", "--onednn=always")
    assert "on aarch64" in tfc.call("compile", model, "--isa=x86-64,aarch64").stderr
    assert "TFC_MAX_ISA" in tfc.refusal("bench", "model.plan", TFC_MAX_ISA="neon")
