"""Fixtures for every Python test."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.kit import CORPUS, Accelerator, Litefit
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
    """The folder of real models. A test that needs it is skipped, with a message, without it."""
    if not (CORPUS / "models").is_dir():
        pytest.skip(f"needs the real models, and {CORPUS} has none (set LITEFIT_CORPUS)")
    return CORPUS


@pytest.fixture(scope="session")
def server() -> Iterator[Server]:
    """A server with the default limits, shared by the tests that leave it as it was."""
    with Server() as instance:
        yield instance


@pytest.fixture
def remote(server: Server, tmp_path: Path) -> Litefit:
    """The CLI, through `server`."""
    return Litefit(tmp_path, server.address)
