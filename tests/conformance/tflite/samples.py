"""The files that the suite tries. A sample is None where the converter writes no file."""

import re

import numpy as np

from tests.fixtures.litert import built, converted, engine, forms, networks
from tests.fixtures.litert.sample import generator_for
from tests.fixtures.random_ops.draw import Draw


def built_sample(op, form, *seeds):
    return built.call_of(generator_for(op, form.name, *seeds), op, form)


def network_sample(name, kind, *seeds):
    draw = Draw(generator_for(name, kind, *seeds), name, [np.float32])
    function, arrays = networks.RECIPES[name][0](draw, kind)
    # TensorFlow answers for a file with Flex ops.
    answers = [np.asarray(function(*arrays))] if kind == "open batch" else None
    sample = converted.convert(name, function, arrays, kind, answers)
    if sample:
        sample.repeat = built.RUNS
        sample.flags = [re.sub(r"=\[\d+", "=[1..4", flag) for flag in sample.flags]
    return sample


def op_sample(op, kind, dtypes, *seeds):
    trial = converted.plain_trial(generator_for(op, kind, *seeds), op, dtypes)
    return trial and converted.convert_trials([trial], kind)


def op_samples(maker, op, seed, count):
    """An op that becomes a Flex op is TensorFlow's own, so it is tried once, and not quantized."""
    usual = converted.usual_dtypes(op)
    floats = [np.float32] if np.float32 in usual else []
    yield (first := maker.call(op_sample, op, "float32", floats or usual, seed))
    if first and converted.has_flex_ops(engine.unpack(first.content)):
        return
    yield from (maker.call(op_sample, op, "float32", usual, seed, n) for n in range(count))
    yield maker.call(op_sample, op, "open batch", floats if first and floats else usual, seed)
    if first and floats:
        for kind in converted.ACTIVATION_KINDS:
            for number in range(max(1, count // 3)):
                yield maker.call(op_sample, op, kind, floats, seed, number)


def samples(options, maker):
    """`maker` is the Isolated process that makes them."""
    seed, trials, is_wanted = options.seed, options.trials, options.is_wanted
    for op, (_, tried) in built.RECIPES.items():
        for form in tried if is_wanted(op.partition(":")[0]) else ():
            yield from (
                maker.call(built_sample, op, form, seed, n) for n in range(max(1, trials // 6))
            )
    for form in (forms.FLOAT, forms.INT8) if is_wanted("signatures") else ():
        yield from built.signatures(generator_for(form.name, seed), form)
    for name, (_, kinds) in networks.RECIPES.items():
        for kind in kinds if is_wanted(name) else ():
            yield from (
                maker.call(network_sample, name, kind, seed, n) for n in range(max(1, trials // 15))
            )
    for op in filter(is_wanted, converted.TENSORFLOW_OPS):
        yield from op_samples(maker, op, seed, max(1, trials // 10))
