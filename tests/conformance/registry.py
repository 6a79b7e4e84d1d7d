"""The ops' output names and default attributes, against TensorFlow's registry."""

import re
import zlib

import numpy as np
from tensorflow.python.framework import op_def_registry

from tests.conformance.comparison import ROOT, StoppedError, Verdict, compare, outputs_of, tfc
from tests.conformance.ops import verdict_of
from tests.fixtures import reference
from tests.fixtures.random_ops import FAMILIES, draw_trial, graph_of


def supported_ops():
    rows = tfc("ops").splitlines()[2:]
    return [op for row in rows for op in re.findall(r"`(\w+)`", row.split("|")[2])]


def with_constants(code, source):
    """The code with each named constant replaced by its definition in the source."""

    def definition(name):
        found = re.search(rf"constexpr [\w:]+ {name[0]}\b\s*=?([^;]*);", source)
        return with_constants(found[1], source.replace(found[0], "")) if found else name[0]

    return re.sub(r"\bk[A-Z]\w+", definition, code)


def output_names(op):
    """Those in the op's row. A list's name is followed by the attribute that gives its length."""
    folder = ROOT / "compiler/frontends/tensorflow/lowering"
    headers = "".join(header.read_text() for header in folder.rglob("*.hpp"))
    for source in (file.read_text() for file in folder.rglob("*.cpp")):
        for row in re.split(r'\n      (?={{")', source)[1:]:
            if f'"{op}"' in row.split("}")[0]:
                facts = with_constants(row, source + headers)
                names = re.search(r'\.outputs =((?:\s*"[\w :]+")+)', facts)
                return re.findall(r"(\w+)(?::\w+)?", names[1]) if names else []
    return []


def verdict_on_names(op):
    wanted = [output.name for output in op_def_registry.get(op).output_arg]
    known = output_names(op)
    fits = known[: len(wanted)] == wanted or (len(wanted) <= 1 and not {*wanted} & {*known[1:]})
    return Verdict("right" if fits else "wrong", op, f"its outputs are {wanted}, not {known}")


def with_defaults(graph, are_written):
    """Each attribute that has its default is written out, or left out."""
    for node in graph.node:
        definition = op_def_registry.get(node.op)
        for attribute in definition.attr if definition else []:
            if not attribute.HasField("default_value"):
                continue
            if attribute.name not in node.attr and are_written:
                node.attr[attribute.name].CopyFrom(attribute.default_value)
            elif not are_written and node.attr.get(attribute.name) == attribute.default_value:
                del node.attr[attribute.name]
    return graph


def verdict_on_defaults(trial):
    graph, inputs, (outputs,) = graph_of([trial])
    try:
        return verdict_of(trial, outputs_of(with_defaults(graph, False), inputs, outputs))
    except StoppedError as error:
        return Verdict(error.kind, str(trial), str(error))


def trial_of_defaults(generator, op, generate, dtypes):
    """A call that leaves some attributes at their defaults, if TensorFlow then takes it."""
    optional = {x.name for x in op_def_registry.get(op).attr if x.HasField("default_value")}

    def fewer(draw):
        return {k: v for k, v in generate(draw).items() if k not in optional or draw.flag(0.3)}

    # A parser's attributes must agree, and TensorFlow may crash where they do not.
    return draw_trial(generator, op, generate if op.startswith("Parse") else fewer, dtypes)


def verdicts(options):
    for op in filter(options.is_wanted, supported_ops()):
        if op_def_registry.get(op):
            yield verdict_on_names(op)
    for family in FAMILIES.values():
        for op, recipe in family.items():
            generator = np.random.default_rng([options.seed, zlib.crc32(op.encode())])
            for _ in range(max(options.trials // 10, 1) if options.is_wanted(op) else 0):
                yield verdict_on_defaults(trial_of_defaults(generator, op, *recipe))
    for build in reference.GRAPHS:
        if not options.is_wanted(build.__name__):
            continue
        case = reference.graph_case(build, options.seed)
        for are_written in (True, False):
            subject = f"{build.__name__}, defaults {'written' if are_written else 'left out'}"
            graph = with_defaults(case.model, are_written)
            yield compare(
                subject, graph, case.inputs, case.answers, *case.flags, fixture=build.__name__
            )
