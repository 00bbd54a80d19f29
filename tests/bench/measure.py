"""What the benchmarks share. Each compares with a baseline of the same run."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tests.kit import program


@dataclass(frozen=True)
class Cost:
    # Seconds. CPU time is user plus system, of the whole process.
    cpu: float
    wall: float


def measure(*command: str | Path) -> Cost:
    """Runs a command that must succeed."""
    with tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != 0:
            errors.seek(0)
            raise RuntimeError(f"{command}: status {child.returncode}: {errors.read().decode()}")
    return Cost(usage.ru_utime + usage.ru_stime, wall)


def peak_memory(*command: str | Path) -> int:
    """Resident bytes, by GNU time: a direct child would count this interpreter's pages too."""
    with tempfile.NamedTemporaryFile("r") as file:
        measure("time", "--format=%M", "--output", file.name, *command)
        return int(file.read()) * 1024


def medians(rounds: int, *contenders: Callable[[], Cost]) -> list[Cost]:
    """The contenders take turns, so that a change in the machine's load falls on all alike."""
    runs = [[contender() for contender in contenders] for _ in range(rounds)]
    return [
        Cost(statistics.median(c.cpu for c in costs), statistics.median(c.wall for c in costs))
        for costs in zip(*runs, strict=True)
    ]


def without_start_up(rounds: int, *contenders: Callable[[], Cost]) -> list[float]:
    """The CPU time of runs of litefit, less that of one which does nothing."""
    idle, *costs = medians(rounds, lambda: measure(program("litefit"), "--version"), *contenders)
    return [cost.cpu - idle.cpu for cost in costs]


def rewrite_command(model: Path, output: Path, *flags: str, server: str = "") -> list[str | Path]:
    return [program("litefit"), "rewrite", model, "-o", output, "--server", server, *flags]


class Scoreboard:
    """Prints each figure beside its goal. The exit status says whether all were met."""

    def __init__(self) -> None:
        self._missed = 0

    def check(self, what: str, figures: str, met: bool) -> None:
        print(f"{'met   ' if met else 'MISSED'} {what}: {figures}", flush=True)
        self._missed += not met

    def ratio(self, what: str, ours: float, baseline: float, at_most: float) -> None:
        """Both in seconds."""
        ratio, goal = (
            f"{value:.2f}" if value > 0.5 else f"1/{1 / value:.0f}"
            for value in (ours / baseline, at_most)
        )
        figures = f"{ours * 1e3:.2f} ms against {baseline * 1e3:.2f} ms: {ratio}, goal {goal}"
        self.check(what, figures, ours <= at_most * baseline)

    def memory(self, what: str, peak: int, at_most: float) -> None:
        self.check(what, f"{peak / 1e6:.0f} MB, goal {at_most / 1e6:.0f}", peak <= at_most)

    def exit(self) -> None:
        sys.exit(1 if self._missed else 0)
