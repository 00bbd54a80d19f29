"""Runs the litefit program and reads its reports."""

import itertools
import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tests.kit.paths import program

# litefit.v1.Report, or a part of it, in its JSON form.
Report = dict[str, Any]

TIMEOUT_SECONDS = 300


def assessment(report: Report, target: str, when: str = "") -> Report:
    """A target's or a fallback's "before" or "after"; by default the last that the report has."""
    fallbacks = [entry["fallback"] for entry in report["targets"] if "fallback" in entry]
    (found, *_) = (entry for entry in report["targets"] + fallbacks if entry["target"] == target)
    result: Report = found[when or ("after" if "after" in found else "before")]
    return result


def verdict(report: Report, target: str, when: str = "") -> str:
    """One of "full", "partial", "fails" and "wrong"."""
    return str(assessment(report, target, when)["verdict"]).removeprefix("VERDICT_").lower()


class Refused(RuntimeError):
    def __init__(self, command: str, status: int, message: str) -> None:
        super().__init__(f"litefit {command}: status {status}: {message}")
        self.status, self.message = status, message


@dataclass(frozen=True)
class Rewritten:
    path: Path
    report: Report
    # 0, or 1 if --require-full-gpu was not met.
    status: int

    @property
    def rewrites(self) -> list[str]:
        return [rewrite["name"] for rewrite in self.report["rewrites"]]

    def verdict(self, target: str, when: str = "after") -> str:
        return verdict(self.report, target, when)


class Litefit:
    """The CLI, writing into `folder`: in-process, or through `server` (HOST:PORT)."""

    def __init__(self, folder: Path, server: str | None = None) -> None:
        self._folder = folder
        self._server = ["--server", server] if server else []
        self._serial = itertools.count()

    def run(self, *args: str | Path) -> subprocess.CompletedProcess[str]:
        """Any command line, whatever its exit status."""
        env = {name: value for name, value in os.environ.items() if name != "LITEFIT_SERVER"}
        return subprocess.run(
            [program("litefit"), *args, *self._server],
            capture_output=True,
            text=True,
            env=env,
            timeout=TIMEOUT_SECONDS,
        )

    def analyze(self, model: Path, *flags: str) -> Report:
        report: Report = json.loads(
            self._finish("analyze", model, "--format", "json", *flags).stdout
        )
        return report

    def rewrite(self, model: Path, *flags: str) -> Rewritten:
        """Each call writes a new file."""
        where = "remote" if self._server else "local"
        output = self._folder / f"{model.stem}.{where}{next(self._serial)}.tflite"
        report = output.with_suffix(".json")
        done = self._finish("rewrite", model, "-o", output, "--report", report, *flags)
        return Rewritten(output, json.loads(report.read_text()), done.returncode)

    def _finish(self, *args: str | Path) -> subprocess.CompletedProcess[str]:
        done = self.run(*args)
        if done.returncode not in ((0, 1) if "--require-full-gpu" in args else (0,)):
            raise Refused(" ".join(map(str, args)), done.returncode, done.stderr)
        return done
