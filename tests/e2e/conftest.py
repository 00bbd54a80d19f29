"""Fixtures for the tests that call a real server."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest

from tests.kit import Graph, Litefit
from tests.kit.rpc import Rpc
from tests.kit.server import Server


@pytest.fixture(params=["litefit", "remote"])
def either(request: pytest.FixtureRequest) -> Litefit:
    """The CLI in-process, and then through `server`."""
    cli: Litefit = request.getfixturevalue(request.param)
    return cli


@pytest.fixture
def rpc(server: Server) -> Iterator[Rpc]:
    with Rpc(server.address) as connection:
        yield connection


@pytest.fixture(scope="session")
def lookup(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """An embedding lookup of 2 MB, which takes several chunks and which a rewrite changes."""
    g = Graph()
    ids = g.input("ids", [1, 6], np.int32)
    rows = g.op("GATHER", g.random([8000, 64]), ids, shape=[1, 6, 64], axis=0)
    return g.save(tmp_path_factory.mktemp("models") / "lookup.tflite", rows)


@pytest.fixture(scope="session")
def fitted(lookup: Path) -> bytes:
    """What `lookup` becomes in-process."""
    return Litefit(lookup.parent).rewrite(lookup).path.read_bytes()
