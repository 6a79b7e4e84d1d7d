"""Each Keras layer with random options, in each kind of file of Keras 2 and 3."""

import contextlib
import io
import logging
import tempfile
import warnings
from pathlib import Path

from tests.conformance.comparison import OP_TOLERANCES, StoppedError, Verdict, judge, outputs_of
from tests.fixtures.keras_models import FAMILIES
from tests.fixtures.keras_models.forms import FORMS
from tests.fixtures.keras_models.maker import LackingError, Maker

#: A few layers in a row, in float32.
TOLERANCE = 1e-4
#: So that state shows.
RUNS = 2
#: Keras rejects some combinations of options.
ATTEMPTS = 8
#: The files that lack what a model needs, which tfc must refuse with these words.
INCOMPLETE = {"adapted_lookup": "does not have its vocabulary"}
APPLICATIONS = ("MobileNetV3Small", "EfficientNetB0", "ResNet50V2", "DenseNet121", "Xception")


def verdicts_of_files(name, maker, model, answers, tolerance):
    for form, save in FORMS[maker.version].items():
        subject = f"{name} from Keras {maker.version} as {form}"
        with tempfile.TemporaryDirectory() as folder:
            try:
                with contextlib.redirect_stdout(io.StringIO()):
                    path = save(model, Path(folder))
            except (TypeError, ValueError, NotImplementedError):
                continue  # Keras cannot save this model in this form.
            try:
                results = outputs_of(path, maker.inputs, answers, *maker.flags, repeat=RUNS)
            except StoppedError as error:
                is_due = INCOMPLETE.get(name.split()[0], "\0") in str(error) and form != "archive"
                yield Verdict("right" if is_due else error.kind, subject, str(error))
                continue
            count = len(answers)
            yield judge(subject, results, answers.values(), [tolerance] * count, [None] * count)


def verdicts_of_trial(name, build, version, seed, has_ranges):
    for attempt in range(ATTEMPTS):
        maker = Maker(version, f"{name} {seed} {attempt}", has_ranges)
        try:
            model = maker.model_of(build(maker))
            answers = maker.answers_of(model, RUNS)
        except LackingError:
            return
        except Exception as error:
            rejection = error
            continue
        tolerance = OP_TOLERANCES["float16"] if maker.is_rough else TOLERANCE
        yield from verdicts_of_files(f"{name} {seed}", maker, model, answers, tolerance)
        return
    yield Verdict("crashed", f"{name} from Keras {version}", f"Keras rejects it: {rejection}")


def verdicts_of_application(name, version):
    maker = Maker(version, name)
    maker.floats(96, 96, 3, low=0, high=255)
    model = getattr(maker.library.applications, name)(
        weights=None, input_tensor=maker.tensors[0], classes=10, classifier_activation=None
    )
    yield from verdicts_of_files(name, maker, model, maker.answers_of(model), 1e-3)


def verdicts(options):
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    builders = {name: build for family in FAMILIES.values() for name, build in family.items()}
    for version in FORMS:
        for name in filter(options.is_wanted, builders):
            # A model takes ten times as long as an op.
            for trial in range(max(options.trials // 10, 1)):
                seed = f"{options.seed}.{trial}"
                has_ranges = (options.seed + trial) % 2 == 0
                yield from verdicts_of_trial(name, builders[name], version, seed, has_ranges)
        for name in filter(options.is_wanted, APPLICATIONS):
            yield from verdicts_of_application(name, version)
