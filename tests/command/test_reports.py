"""The page about a plan, as Chromium draws it; traces; dumps of the graph."""

import collections
import json
import shutil
import subprocess
from html.parser import HTMLParser

import pytest

from tests.helpers import models
from tests.helpers.sanitizers import too_slow_to_sanitize

MARKUP = "</script><!--<img src=x onerror=alert(1)>&amp;"
SCOPE = "StatefulPartitionedCall_1/StatefulPartitionedCall/net"


class Page(HTMLParser):
    """The elements and the visible text once the script has run."""

    def __init__(self, path, action="", size="1280,720"):
        """`action` is JavaScript that runs after the page's own."""
        super().__init__()
        self.elements, self.text, self.cells = [], "", collections.defaultdict(list)
        copy = path.with_name("shown.html")
        copy.write_text(path.read_text().replace("</body>", f"<script>{action}</script></body>"))
        browser = shutil.which("chromium") or pytest.skip("needs chromium")
        flags = ["--headless", "--no-sandbox", "--disable-background-networking", "--dump-dom"]
        flags += [f"--window-size={size}", f"--user-data-dir={path.parent / 'profile'}"]
        command = [browser, *flags, copy.as_uri()]
        self.feed(subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL))

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes).get("class", "")))

    def handle_data(self, data):
        if self.lasttag not in ("script", "style"):
            self.text += data
            self.cells[self.elements[-1][1] if self.elements else ""].append(data.strip())


def test_the_page_shows_each_variant(tfc):
    tfc.call("compile", tfc.digits)
    tfc.call("inspect", "digits.plan", "--html", "report.html", "--max-isa=avx2")
    page = Page(tfc.folder / "report.html")
    assert "2 variants; this page shows avx2" in page.text
    assert [kind for tag, kind in page.elements if tag == "tr"] == ["", "shown", ""]
    assert "avx512" in page.text


def test_the_page_shows_each_step_with_its_time_and_the_arena(tfc):
    tfc.compile_case("residual_network")
    tfc.call("inspect", "model.plan", "--html", "report.html", "--profile")
    steps = tfc.json("inspect", "model.plan")["steps"]
    page = Page(tfc.folder / "report.html")
    assert page.elements.count(("circle", "dot step")) == len(steps)
    assert page.elements.count(("span", "time")) == len(steps)
    assert page.elements.count(("rect", "block")) > len(steps)
    assert all(step["kernel"] in page.text for step in steps)


def test_the_page_marks_reorders_and_keeps_names_as_text(tfc):
    model = tfc.write_model(
        tfc.placeholder("x", 2, 3),
        tfc.constant("order", "int_val: [1, 0]", 2, dtype="DT_INT32"),
        (MARKUP, "Transpose", ["x", "order"], {}),
    )
    tfc.call("compile", model)
    tfc.call("inspect", "model.plan", "--html", "report.html")
    page = Page(tfc.folder / "report.html")
    assert ("rect", "dot reorder") in page.elements
    assert MARKUP in page.text
    assert "img" not in dict(page.elements)


def compile_layers(tfc, layers):
    """Each layer adds its input to a variable of its own, and takes the softmax of the sum."""
    nodes, last = [tfc.placeholder("x", -1, 4)], "x"
    nodes += [
        tfc.constant("zeros", "float_val: 0", 4),
        tfc.constant("axis", "int_val: 0", dtype="DT_INT32"),
    ]
    for number in range(layers):
        scope, variable = f"{SCOPE}/layer{number}", f"total{number}"
        shape = {"dtype": "type: DT_FLOAT", "shape": "shape { dim { size: 4 } }"}
        nodes += [
            (variable, "VariableV2", [], shape),
            (f"{variable}/Assign", "Assign", [variable, "zeros"], {}),
            (f"{scope}/moments/Sum", "Sum", [last, "axis"], {}),
            (f"{scope}/AssignAdd", "AssignAdd", [variable, f"{scope}/moments/Sum"], {}),
            (f"{scope}/add", "AddV2", [last, f"{scope}/AssignAdd"], {}),
            (f"{scope}/Softmax", "Softmax", [f"{scope}/add"], {}),
        ]
        last = f"{scope}/Softmax"
    nodes.append(("init", "NoOp", [f"^total{number}/Assign" for number in range(layers)], {}))
    tfc.call(
        "compile",
        models.write(tfc.folder, nodes),
        "-o",
        "model.plan",
        "--input=x=1..8x4",
        f"--output={last}",
    )


@pytest.mark.parametrize("size", ["1280,720", "500,800"])
@too_slow_to_sanitize
def test_with_much_state_the_first_screen_has_steps_under_their_layers_names(tfc, size):
    compile_layers(tfc, 60)
    tfc.call("inspect", "model.plan", "--html=report.html", "--profile", "--shape=x=3x4")
    count_visible = """
        const isVisible = (row) => row.getBoundingClientRect().bottom < innerHeight;
        const count = [...document.querySelectorAll(".row.step")].filter(isVisible).length;
        const fits = document.documentElement.scrollWidth <= innerWidth;
        document.body.append(html("p", { class: "visible" }, [`${count} ${fits}`]));
    """
    page = Page(tfc.folder / "report.html", count_visible, size)
    count, fits = page.cells["visible"][0].split()
    assert int(count) >= 5
    assert fits == "true"
    assert "60 state variables" in page.text
    assert "profiled at the shapes x: 3x4" in page.text
    assert {"layer0", "layer59"} <= set(page.cells["label"])
    assert "Softmax" in page.cells["name"]


def test_a_total_narrows_the_list_to_its_steps(tfc):
    compile_layers(tfc, 3)
    tfc.call("inspect", "model.plan", "--html=report.html")
    page = Page(tfc.folder / "report.html", """document.querySelector("[title=Softmax]").click()""")
    assert page.elements.count(("button", "row step")) == 3


def test_the_text_profile_has_layers_totals_by_op_and_the_shapes(tfc):
    compile_layers(tfc, 3)
    bench = ("bench", "model.plan", "--profile", "--seconds=0", "--shape=x=3x4")
    printed = tfc.call(*bench).stdout
    assert "layer2" in printed
    assert "Partitioned" not in printed
    assert "profiled at the shapes x: 3x4" in printed
    report = tfc.json(*bench)
    assert report["shapes"] == {"x": [3, 4]}
    softmaxes = [step for step in report["steps"] if "Softmax" in step["op"]]
    assert [step["layers"] for step in softmaxes] == [["layer0"], ["layer1"], ["layer2"]]
    totals = {total["op"]: total for total in report["ops"]}
    assert totals["Softmax"]["steps"] == 3
    assert totals["Softmax"]["ms"] == pytest.approx(sum(step["ms"] for step in softmaxes))
    assert sum(total["steps"] for total in report["ops"]) == len(report["steps"])


def test_a_trace_has_each_step_inside_its_run(tfc):
    tfc.call("compile", tfc.digits)
    tfc.call("bench", "digits.plan", "--seconds", 0, "--trace", "trace.json")
    steps = [step["op"] for step in tfc.json("inspect", "digits.plan")["steps"]]
    run, *events = json.loads((tfc.folder / "trace.json").read_text())["traceEvents"]
    first = events[: len(steps)]
    assert [event["name"] for event in first] == steps
    assert run["ts"] <= first[0]["ts"] < first[-1]["ts"] + first[-1]["dur"] <= run["dur"]


def test_the_graph_is_dumped_after_a_pass(tfc):
    dump = tfc.call("compile", tfc.digits, "--dump-after", "import").stdout
    assert dump.startswith("# after import")
    assert dump.count("Convolution") == 2
    assert "import" in tfc.call("compile", tfc.digits, "--dump-after", "x", status=2).stderr
