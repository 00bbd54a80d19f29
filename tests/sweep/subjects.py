"""Small models with a drawn file feature, each rewritten on its own with no flags."""

import hashlib
import subprocess
import tempfile
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from tests.kit import program
from tests.kit.interpreter import REFUSALS
from tests.kit.reference import at_sizes_of
from tests.sweep.extremes import Trials
from tests.sweep.file_features import (
    FEATURES,
    with_external_weights,
    with_feature,
    with_weights_inside,
)

EXTERNAL = "external weights"
OPENGL, OPENCL = "classic-opengl@2.16", "classic@2.16"
_TARGETS = ("mldrift", "classic", OPENGL, OPENCL)
FILE_FEATURES = ["input is output", "empty tensor", "open batch", EXTERNAL, "all returned"]
# Half of the models stay plain.
_DRAWN = FILE_FEATURES + [""] * len(FILE_FEATURES)


@dataclass
class Subject:
    name: str
    # Each with its weights inside.
    original: bytes
    feature: str = ""
    result: bytes = b""
    # Of the result, by target. Empty if there is an error.
    verdicts: dict[str, str] = field(default_factory=dict)
    error: str = ""

    def __str__(self) -> str:
        return f"{self.name}, {self.feature or 'plain'}"

    def digest(self) -> str:
        """The same for two subjects that are judged alike."""
        said = repr((self.verdicts, self.error, len(self.original))).encode()
        return hashlib.sha256(said + self.original + self.result).hexdigest()[:16]

    @cached_property
    def trials(self) -> Trials:
        return Trials(self.original)

    @property
    def is_open(self) -> bool:
        return self.feature == "open batch"

    def sized(self, data: bytes) -> bytes:
        """At the sizes of the trials."""
        return at_sizes_of(data, self.trials.calls[0]) if self.is_open else data


def drawn(name: str, data: bytes, feature: str | None = None) -> Subject:
    """The feature follows from the name. A model that cannot have it stays plain."""
    feature = _DRAWN[zlib.crc32(name.encode()) % len(_DRAWN)] if feature is None else feature
    with suppress(*REFUSALS):
        return Subject(name, with_feature(data, feature) if feature in FEATURES else data, feature)
    return Subject(name, data)


def rewrite(subjects: Sequence[Subject]) -> None:
    """Fills in each one's result."""
    files = [
        with_external_weights(s.original) if s.feature == EXTERNAL else (s.original, b"")
        for s in subjects
    ]
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, str(n)) for n in range(len(subjects))]
        for path, (data, _) in zip(paths, files, strict=True):
            path.write_bytes(data)
        lines = subprocess.check_output([program("rewrite_each"), *paths], text=True).splitlines()
        for subject, path, (data, weights), line in zip(subjects, paths, files, lines, strict=True):
            if not line.startswith("VERDICT_"):
                subject.error = line
                continue
            verdicts = line.replace("VERDICT_", "").lower().split()
            subject.verdicts = dict(zip(_TARGETS, verdicts, strict=True))
            result = path.with_suffix(".result").read_bytes()
            inside = with_weights_inside(result, weights) if weights and result != data else result
            subject.result = subject.original if result == data else inside
