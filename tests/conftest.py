"""Fixtures for every Python test."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.kit import Accelerator, Litefit
from tests.kit.corpus import from_corpus
from tests.kit.server import Server


@pytest.fixture
def litefit(tmp_path: Path) -> Litefit:
    """The CLI, in-process."""
    return Litefit(tmp_path)


@pytest.fixture(scope="session")
def accelerator() -> Iterator[Accelerator]:
    with Accelerator() as instance:
        yield instance


@pytest.fixture(scope="session")
def corpus() -> Path:
    """The folder that holds the real models."""
    return from_corpus("models").parent


@pytest.fixture(scope="session")
def server() -> Iterator[Server]:
    """A server with the default limits, shared by the tests that leave it as it was."""
    with Server() as instance:
        yield instance


@pytest.fixture
def remote(server: Server, tmp_path: Path) -> Litefit:
    """The CLI, through `server`."""
    return Litefit(tmp_path, server.address)
