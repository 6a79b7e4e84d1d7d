"""The page about a plan, as Chromium draws it; traces; dumps of the graph."""

import json
import shutil
import subprocess
from html.parser import HTMLParser

import pytest

MARKUP = "</script><!--<img src=x onerror=alert(1)>&amp;"


class Page(HTMLParser):
    """The elements and the visible text once the script has run."""

    def __init__(self, path):
        super().__init__()
        self.elements, self.text = [], ""
        browser = shutil.which("chromium") or pytest.skip("needs chromium")
        flags = ["--headless", "--no-sandbox", "--disable-background-networking", "--dump-dom"]
        command = [browser, *flags, f"--user-data-dir={path.parent / 'profile'}", path.as_uri()]
        self.feed(subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL))

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes).get("class", "")))

    def handle_data(self, data):
        if self.lasttag not in ("script", "style"):
            self.text += data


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
