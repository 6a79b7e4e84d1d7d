"""These tests import the wheel, which ./dev check integration has installed."""

import pytest
import tfc

from tests.helpers import models


@pytest.fixture
def write(tmp_path):
    return lambda nodes: models.write(tmp_path, nodes)


@pytest.fixture
def compiled(write):
    return lambda nodes, *path, **keywords: tfc.compile(write(nodes), *path, **keywords)


@pytest.fixture
def counter(compiled):
    return compiled(models.accumulating(), outputs=["y"])
