"""The back end's own allocations, which a new size must not add to."""

from pathlib import Path

import numpy as np
import pytest

from tests.helpers import counted_malloc, models
from tests.helpers.clients import Client
from tests.helpers.local_triton import LocalTriton, add_model


def test_a_new_size_allocates_no_more_than_an_old_one(
    plan_of, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    repository = tmp_path / "models"
    add_model(
        repository, "net", plan_of(models.convolved(), inputs={"x": (1, "3..20", "3..20", 64)})
    )
    shim, counter = counted_malloc.preload(tmp_path, "libtriton_tfc")
    count = np.memmap(counter, np.int64)
    monkeypatch.setenv("LD_PRELOAD", str(shim))
    with LocalTriton(repository) as server:
        client = Client("http", server.http)

        def allocations_at(side: int) -> int:
            before = int(count[0])
            client.y("net", {"x": np.ones((1, side, side, 64), np.float32)})
            return int(count[0]) - before

        allocations_at(3)
        old = allocations_at(3)
        assert old > 0
        assert [allocations_at(side) for side in range(4, 20)] == [old] * 16
