"""Models that the repository cannot hold."""

from pathlib import Path

import pytest

from tests.kit.paths import CASES, CORPUS, CORPUS_IS_REQUIRED


def from_corpus(name: str) -> Path:
    """A file or folder in it. Without that, the test is skipped, or fails if CI runs it."""
    if not (path := CORPUS / name).exists():
        end = pytest.fail if CORPUS_IS_REQUIRED else pytest.skip
        end(f"needs {name}, which {CORPUS} lacks (set LITEFIT_CORPUS)")
    return path


def find_case(case: str) -> Path:
    """The few cases that are too large for the repository lie with the real models."""
    model = CASES / f"{case}.tflite"
    return model if model.exists() else from_corpus(f"cases/{case}.tflite")
