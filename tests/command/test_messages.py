"""With --messages json, all that the command says on standard error is lines of JSON."""

import json

import numpy as np
import pytest


def messages_of(tfc, *arguments, status=0):
    done = tfc.call(*arguments, "--messages", "json", status=status)
    return [json.loads(line) for line in done.stderr.splitlines()], done.stdout


def test_compiling_gives_notes_progress_the_summary_and_an_end(tfc):
    model = tfc.write_model(tfc.placeholder("x", -1, 3), ("y", "Relu", ["x"], {}))
    (note, *progress, summary, end), printed = messages_of(tfc, "compile", model)
    assert (note["kind"], note["flags"]) == ("note", ["--input"])
    assert tfc.call("compile", model).stderr == f"tfc: note: {note['text']}\n"
    assert {message["kind"] for message in progress} == {"progress"}
    assert all(message["stage"] and 0 <= message["done"] < 1 for message in progress)
    assert (summary["kind"], summary["text"], summary["plan"]) == ("summary", printed, "model.plan")
    assert summary["entries"][0]["steps"] == len(tfc.json("inspect", "model.plan")["steps"])
    assert end["kind"] == "done"


def test_a_reduced_precision_gives_each_outputs_error(tfc):
    np.save(tfc.folder / "samples.npy", np.random.default_rng(0).random((40, 8, 8, 1), "f"))
    flags = ("--precision=int8", "--calibrate=image=samples.npy", "--max-error=inf")
    messages, printed = messages_of(tfc, "compile", tfc.digits, *flags)
    (errors,) = (message["errors"] for message in messages if message["kind"] == "precision")
    assert f"scores  {errors['scores']:.4f}" in printed


@pytest.mark.parametrize(
    ("node", "cause", "remedy"),
    [
        (("y", "Relu", ["x"], {"odd": "i: 1"}), "attribute 'odd'", "save the model without it"),
        (("it's; y", "MatMul", ["x", "x"], {}), "input 0 is not a matrix", None),
        (("y", "Unheard", ["x"], {}), "the outputs need ops", "They are all that the model does"),
    ],
)
def test_a_refusal_has_its_node_cause_and_remedy(tfc, node, cause, remedy):
    model = tfc.write_model(tfc.placeholder("x", 2), node)
    (error,), _ = messages_of(tfc, "compile", model, status=1)
    assert tfc.refusal("compile", model) == f"tfc: {error['text']}\n"
    assert (error["kind"], error["node"]) == ("error", node[0])
    assert error["cause"].startswith(cause)
    assert error["remedy"].startswith(remedy) if remedy else error["remedy"] is None


def test_wrong_usage_before_the_flag_is_a_message_too(tfc):
    (usage,), _ = messages_of(tfc, "run", "model.plan", "--threads=many", status=2)
    assert (usage["kind"], usage["flags"]) == ("usage", ["--threads"])
    assert "xml" in tfc.call("ops", "--messages=xml", status=2).stderr
