"""Loading plans, and sharing them among threads and processes."""

import multiprocessing
import os
import pickle
import warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
import tfc

from tests.helpers import models
from tests.helpers.cpus import best_of

IMAGE = np.ones((1, 40, 40, 64), np.float32)


def test_a_file_that_cannot_be_used_has_an_error_of_its_own(compiled, tmp_path):
    plan = compiled(models.convolved(), inputs={"x": IMAGE.shape})
    data = plan.to_bytes()
    with pytest.raises(tfc.FileError, match=r"absent.*\.plan"):
        tfc.Plan(tmp_path / os.fsdecode(b"absent\xff.plan"))
    for damaged in (b"", b"a model", data[:-1], data[:-1] + bytes([data[-1] ^ 1])):
        with pytest.raises(tfc.CorruptPlanError):
            tfc.Plan(damaged)
    with pytest.raises(tfc.LimitError):
        tfc.Plan(data, max_bytes=1)
    with pytest.raises(tfc.ArgumentError, match="threads must be positive"):
        tfc.Plan(data, threads=0)


def test_a_plan_outlives_its_file_and_a_context_its_plan(compiled, tmp_path):
    path = tmp_path / "é 1.plan"
    compiled(models.negated(2), path)
    plan = tfc.Plan(path)
    assert plan.to_bytes() == path.read_bytes() == tfc.Plan(path, copy=False).to_bytes()
    path.write_bytes(b"")
    context = tfc.Context(plan)
    del plan
    assert context.run([1, 2])["y"].tolist() == [-1, -2]


def test_the_wheel_has_onednn_and_doing_without_is_not_silent(compiled):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        plan = compiled(models.convolved(), inputs={"x": IMAGE.shape}, onednn="always")
    assert np.all(plan.run(IMAGE)["y"] == 9 * 64)
    with pytest.warns(tfc.Note, match="other kernels"):
        tfc.Plan(plan.to_bytes(), without_onednn=True)


def test_a_limit_on_the_instruction_set_travels_with_the_plan(compiled):
    plan = compiled(models.convolved(), inputs={"x": IMAGE.shape})
    assert (plan.isa, plan.variant) == ("avx2", best_of(["avx2", "avx512"]))
    capped = pickle.loads(pickle.dumps(tfc.Plan(plan.to_bytes(), max_isa="avx2")))
    assert capped.variant == "avx2"
    assert np.allclose(capped.run(IMAGE)["y"], 9 * 64)
    with pytest.raises(tfc.ArgumentError, match="max_isa is 'sse'"):
        tfc.Plan(plan.to_bytes(), max_isa="sse")


def test_threads_share_a_plan(compiled):
    plan = compiled(models.convolved(), inputs={"x": IMAGE.shape}, threads=1, no_winograd=True)
    with ThreadPoolExecutor(6) as pool:
        outputs = pool.map(lambda value: plan.run(IMAGE * value)["y"], range(100))
    assert all(np.all(y == 9 * 64 * value) for value, y in enumerate(outputs))


def test_other_threads_go_on_during_a_run_and_can_cancel_it_but_not_join_in(compiled):
    context = tfc.Context(compiled(models.counting()), max_iterations=2**40)

    def is_in_use():
        try:
            context.reset_state()
        except tfc.ArgumentError as error:
            return "another thread" in str(error)
        return False

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(context.run, 2**31 - 1)
        while not is_in_use():
            assert not running.done()
        while not running.done():
            context.cancel()
    assert isinstance(running.exception(), tfc.CancelledError)
    assert context.run(3)["y"] == 3


@pytest.mark.parametrize("method", ["spawn", "fork"])
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_worker_process_receives_a_plan_that_has_no_file(compiled, method):
    data = compiled(models.convolved(), inputs={"x": IMAGE.shape}, no_winograd=True).to_bytes()
    plan = tfc.Plan(data, threads=3)
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        assert np.all(pool.submit(plan.run, IMAGE).result()["y"] == 9 * 64)
        assert pool.submit(getattr, plan, "threads").result() == 3
        assert isinstance(pool.submit(plan.run, IMAGE[0]).exception(), tfc.ShapeError)


@pytest.mark.parametrize("onednn", ["never", "always"])
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_plan_that_has_run_runs_after_a_fork(compiled, onednn):
    options = {"threads": 2, "onednn": onednn, "no_winograd": True}
    plan = tfc.Plan(
        compiled(models.convolved(), inputs={"x": IMAGE.shape}, **options).to_bytes(), threads=2
    )
    plan.run(IMAGE)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: os._exit(int(np.any(plan.run(IMAGE)["y"] != 9 * 64))), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_a_context_says_what_to_pickle_instead(counter):
    context = tfc.Context(counter)
    context.run([1])
    with pytest.raises(TypeError, match="read_state"):
        pickle.dumps(context)
    plan, state = pickle.loads(pickle.dumps((counter, context.read_state())))
    other = tfc.Context(plan)
    other.write_state(state)
    assert other.run([1])["y"].tolist() == [[104, 106]]
