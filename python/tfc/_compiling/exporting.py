"""Saves a Keras model or a function as a SavedModel. Only this module imports TensorFlow."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf

from tfc._compiling.flags import Cut, Shape, dtype_name, shapes_of
from tfc._errors import ArgumentError, CompileError

_SPECS = (tf.TensorSpec, tf.RaggedTensorSpec, tf.SparseTensorSpec)


def _is_keras(model: object) -> bool:
    modules = (sys.modules.get(name) for name in ("keras", "tf_keras"))
    return any(module and isinstance(model, module.layers.Layer) for module in modules)


def _spec_from(name: str, shape: Shape | None, cut: Cut) -> Any:
    if shape is None or isinstance(shape, str):
        raise ArgumentError(
            f"the model does not declare its inputs, so {name!r} needs its shape as a tuple, "
            "as in ('1..8', 128)"
        )
    extents = [extent if hasattr(extent, "__index__") else None for extent in shape]
    return tf.TensorSpec(extents, dtype_name((cut.get("dtypes") or {}).get(name, "float32")), name)


def _given_specs(cut: Cut) -> dict[str, Any]:
    shapes = shapes_of(cut.get("inputs"))
    if not shapes:
        raise ArgumentError(
            "the model does not declare its inputs; give them, as in inputs={'x': (1, 128)}, "
            "with dtypes={'x': 'int32'} for those that are not float32"
        )
    return {name: _spec_from(name, shape, cut) for name, shape in shapes.items()}


def _keras_call(model: Any, cut: Cut) -> tuple[Callable[..., Any], Any]:
    keras = sys.modules.get("keras")
    if keras and isinstance(model, keras.layers.Layer) and keras.backend.backend() != "tensorflow":
        raise CompileError(
            f"Keras runs on {keras.backend.backend()} here; set KERAS_BACKEND=tensorflow before "
            "it is imported"
        )
    if tensors := getattr(model, "inputs", None):
        declared = getattr(model, "input", tensors[0])
        if isinstance(declared, Mapping):
            specs = {key: tf.TensorSpec(x.shape, x.dtype, key) for key, x in declared.items()}
        else:
            specs = tf.nest.map_structure(
                lambda x: tf.TensorSpec(x.shape, x.dtype, x.name), declared
            )
    else:
        specs = _given_specs(cut)
        if len(specs) == 1:
            (specs,) = specs.values()
    # Keras's own export would leave augmentation on.
    return lambda x: model(x, training=False), ((specs,), {})


def _function_call(model: Any, cut: Cut) -> tuple[Callable[..., Any], Any]:
    function = model.__call__ if isinstance(model, tf.Module) else model
    if getattr(function, "input_signature", None) is not None:
        function = function.get_concrete_function()
    if isinstance(function, tf.types.experimental.ConcreteFunction):
        return function, function.structured_input_signature
    specs = _given_specs(cut)
    if specs.keys() <= inspect.signature(function).parameters.keys():
        return function, ((), specs)
    return function, (tuple(specs.values()), {})


def _parts_of(spec: Any, name: str) -> list[Any]:
    """The specs of the ports for a plain, a ragged or a sparse tensor."""
    if isinstance(spec, tf.SparseTensorSpec):
        endings = [".indices", ".values", ".dense_shape"]
    elif isinstance(spec, tf.RaggedTensorSpec):
        inner = (f".row_splits_{level}" for level in range(1, spec.ragged_rank))
        endings = [".values", ".row_splits", *inner]
    else:
        endings = [""]
    parts = zip(tf.nest.flatten(spec, expand_composites=True), endings, strict=False)
    return [tf.TensorSpec.from_spec(part, name + ending) for part, ending in parts]


def _signature(function: Callable[..., Any], arguments: Any, cut: Cut) -> Any:
    """The function, traced on flat inputs and outputs that have the names which a user knows."""
    leaves = tf.nest.flatten(arguments)
    places = [place for place, leaf in enumerate(leaves) if isinstance(leaf, _SPECS)]
    specs = [leaves[place] for place in places]
    names = [getattr(spec, "name", None) or f"input_{number}" for number, spec in enumerate(specs)]
    # Keras makes up a name for the input that was given none, so the only one takes the user's.
    if len(names) == len(given := list(shapes_of(cut.get("inputs")))) == 1:
        names = given if isinstance(specs[0], tf.TensorSpec) else names

    def flat(*tensors: Any) -> dict[str, Any]:
        wholes = tf.nest.pack_sequence_as(specs, tensors, expand_composites=True)
        filled = dict(enumerate(leaves)) | dict(zip(places, wholes, strict=True))
        positional, keywords = tf.nest.pack_sequence_as(arguments, list(filled.values()))
        result = function(*positional, **keywords)
        if isinstance(result, Mapping) and not any(map(tf.nest.is_nested, result.values())):
            return dict(result)
        return {f"output_{number}": y for number, y in enumerate(tf.nest.flatten(result))}

    ports = [part for pair in zip(specs, names, strict=True) for part in _parts_of(*pair)]
    return tf.function(flat).get_concrete_function(*ports)


def _completed(cut: Cut, first: Cut) -> Cut:
    """An entry's inputs, with the first entry's where it gives no dtype, or no shape as a tuple."""
    shapes, first_shapes = shapes_of(cut.get("inputs")), shapes_of(first.get("inputs"))
    if shapes.keys() <= first_shapes.keys():
        own = {name: shape for name, shape in shapes.items() if not isinstance(shape, str | None)}
        shapes = {**first_shapes, **own}
    return Cut(inputs=shapes, dtypes={**(first.get("dtypes") or {}), **(cut.get("dtypes") or {})})


def export(model: Any, first: Cut, entries: Mapping[str, Cut], folder: Path) -> None:
    """The cuts say what the model itself does not say of its inputs.

    Python code may depend on a shape or a dtype, so each entry is traced with its own. That trace
    is the signature of the entry's name, which the command then takes for it.
    """

    def traced(cut: Cut) -> Any:
        return _signature(*(_keras_call if _is_keras(model) else _function_call)(model, cut), cut)

    default = traced(first)
    signatures = {tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY: default}
    for name, cut in entries.items():
        signatures[name] = default if cut is first else traced(_completed(cut, first))
    # Saving the model itself would trace all its other functions too.
    root = tf.Module()
    root.read_variables = [each for trace in signatures.values() for each in trace.variables]
    if isinstance(model, tf.__internal__.tracking.Trackable):
        parts = tf.train.TrackableView(model).descendants()
        resource = tf.saved_model.experimental.TrackableResource
        root.tables = [part for part in parts if isinstance(part, resource)]
    try:
        tf.saved_model.save(root, str(folder), signatures=signatures)
    except AssertionError as error:
        raise CompileError(
            "TensorFlow cannot save a table that the function uses; compile a tf.Module that has "
            "the table as an attribute and the function as its __call__"
        ) from error
