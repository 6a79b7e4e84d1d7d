"""Each layer of Keras that takes strings: in SavedModels, Keras's files and .tflite files.

The batch is a range in every plan.
"""

import contextlib
import io
import logging
import tempfile
import warnings
from pathlib import Path

import tensorflow as tf

from tests.conformance.comparison import OP_TOLERANCE, StoppedError, Verdict, judge, outputs_of
from tests.conformance.preprocessing import WAYS
from tests.fixtures.keras_models import text
from tests.fixtures.keras_models.forms import FORMS
from tests.fixtures.keras_models.maker import LIBRARIES
from tests.fixtures.litert.converted import from_saved_model

#: Only an archive keeps a vocabulary that is not in the config. tfc must refuse the others so.
INCOMPLETE = "does not have its vocabulary"
UNFILLED = "compile the SavedModel"


def with_ranged_batch(subject, model, inputs, answers):
    shapes = {name: ",".join(["batch", *map(str, x.shape[1:])]) for name, x in inputs.items()}
    flags = ["--dim=batch=1..8"] + [f"--input={name}={shape}" for name, shape in shapes.items()]
    try:
        results = outputs_of(model, inputs, answers, *flags)
    except StoppedError as error:
        return Verdict(error.kind, subject, str(error))
    count = len(answers)
    return judge(subject, results, answers.values(), [OP_TOLERANCE] * count, [None] * count)


def attempt(subject, action, *arguments):
    """What `action` gives, or None if the framework fails in it."""
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            return action(*arguments)
    except Exception as error:
        reason = " ".join(str(error).split())[:120]
        print(f"TensorFlow cannot save and run {subject}: {reason}", flush=True)
        return None


def saved_answers(save, model, folder, inputs):
    """With the inputs under the names that the signature has for them."""
    save(model, str(folder))
    loaded = tf.saved_model.load(str(folder))
    call = loaded.signatures["serving_default"]
    names = sorted(call.structured_input_signature[1])
    renamed = dict(zip(names, (inputs[name] for name in sorted(inputs)), strict=True))
    return renamed, text.as_ports(call(**{name: tf.constant(x) for name, x in renamed.items()}))


def verdicts_of_tflite(subject, folder, inputs, answers, has_flex=True):
    """The reference is the SavedModel, since LiteRT's wheel has no Flex ops."""
    # A file's signature has no sparse or ragged ports.
    if any("." in name for name in answers):
        return
    subject += " as .tflite" if has_flex else " as .tflite with custom ops"
    if content := attempt(subject, from_saved_model, folder, has_flex):
        folder.with_suffix(".tflite").write_bytes(content)
        verdict = with_ranged_batch(subject, folder.with_suffix(".tflite"), inputs, answers)
        # The converter leaves out what some tables read from a file, so LiteRT cannot run those.
        is_due = any(folder.glob("assets/*")) and UNFILLED in verdict.detail
        yield Verdict("right", subject) if is_due else verdict


def verdicts_of_saved_models(name, version, model, inputs, scratch):
    for number, (way, (library, save)) in enumerate(WAYS.items()):
        subject, folder = f"{name} by {way}", scratch / f"saved_{number}"
        if library is not LIBRARIES[version]:
            continue
        if case := attempt(subject, saved_answers, save, model, folder, inputs):
            yield with_ranged_batch(subject, folder, *case)
            if way != "tf.saved_model.save":
                yield from verdicts_of_tflite(subject, folder, *case)


def verdicts_of_keras_files(name, version, model, inputs, scratch):
    answers = attempt(f"{name} in Keras {version}", text.answers_of, model, inputs)
    for form in ("archive", "hdf5", "json") if answers else ():
        try:
            path = FORMS[version][form](model, scratch)
        except NotImplementedError:
            # Keras 2 puts no adapted vocabulary into .h5.
            (scratch / "model.h5").unlink(missing_ok=True)
            continue
        verdict = with_ranged_batch(f"{name} from Keras {version} as {form}", path, inputs, answers)
        path.unlink()
        is_due = form != "archive" and INCOMPLETE in verdict.detail
        yield Verdict("right", verdict.subject) if is_due else verdict


def layer_model(library, make, data):
    x = text.input_for(library, "x", data)
    return library.Model(x, make()(x)), {"x": data}


def verdicts(options):
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    for version, library in LIBRARIES.items():
        with tempfile.TemporaryDirectory() as name:
            files = Path(name)
            builders = {
                case: (layer_model, library, *parts)
                for case, parts in text.cases(version, files).items()
            }
            builders["FeatureSpace"] = (text.feature_space, library)
            for number, case in enumerate(filter(options.is_wanted, builders)):
                library.backend.clear_session()
                if not (built := attempt(f"{case} in Keras {version}", *builders[case])):
                    continue
                (files / str(number)).mkdir()
                # Keras 2 only names a vocabulary's file, which must then lie beside the model.
                yield from verdicts_of_keras_files(case, version, *built, files)
                yield from verdicts_of_saved_models(case, version, *built, files / str(number))
