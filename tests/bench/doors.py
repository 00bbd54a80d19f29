"""Each command, target and flag, through the CLI, a server and Python. Arguments name models."""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import litefit
from tests.bench.measure import Scoreboard, measure
from tests.kit import CASES, CORPUS, program
from tests.kit.server import Server

MODELS = [
    CORPUS / "models" / f"{name}.tflite"
    for name in ("keyword_svdf", "selfie_segmentation_fp16", "recommender_rnn", "dtln_1_while")
]
TARGETS = [
    *("mldrift", "mldrift-native", "mldrift-web", "classic", "classic-opengl"),
    *("classic@2.16", "classic-opengl@2.16", "classic-metal", "all"),
]
FLAGS = [
    *("--no-advice", "--precision fp32", "--require-full-gpu", "--exact-only", "--optimize"),
    *("--gather-strategy slices", "--gather-strategy one-hot", "--float16-weights", "--dequantize"),
    *(
        "--max-batch 2",
        "--pin-shapes",
        "--narrow-io",
        "--state-as-io",
        "--deny-op MUL",
        "--verbose",
    ),
]
JOBS = [
    *("rewrite", "analyze", "analyze --target all"),
    *(f"rewrite --target {target}" for target in TARGETS),
    *(f"rewrite {flag}" for flag in FLAGS),
]
# A server's clock ticks in hundredths of a second.
LEAST_SECONDS = 0.1
# Less than this is lost in the noise of a start-up.
LEAST_TOLD = 1e-3


def cpu_seconds(job: Callable[[], object], server: Server | None = None) -> float:
    """The mean over a few runs, for this process, its children and the server."""

    def now() -> float:
        usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        return sum(usage.ru_utime + usage.ru_stime for usage in usages)

    served = server.cpu_seconds if server else float
    runs, start_there, start = 0, served(), now()
    waited = os.times().elapsed + LEAST_SECONDS
    while runs == 0 or os.times().elapsed < waited:
        job()
        runs += 1
    return (now() - start + served() - start_there) / runs


class Doors:
    """Gives the seconds of a job through each, less the start-up of the program."""

    def __init__(self, folder: Path, server: Server) -> None:
        self._output, self._server = folder / "result", server
        self._start_up = cpu_seconds(partial(measure, program("litefit"), "--version"))

    def time(self, job: str, model: Path) -> dict[str, float]:
        """A flag may end in a refusal or an unmet verdict, which is timed like a result."""
        command, *flags = job.split()
        output = [] if command == "analyze" else ["-o", str(self._output)]

        def cli(server: str) -> None:
            words = [command, str(model), *output, *flags, "--server", server]
            done = subprocess.run([program("litefit"), *words], capture_output=True, check=False)
            if done.returncode not in (0, 1, 2) or not flags:
                done.check_returncode()

        def python() -> None:
            with suppress(litefit.BadInput, litefit.VerdictNotMet):
                getattr(litefit, command)(model, server="", flags=flags)

        times = {
            "CLI": cpu_seconds(partial(cli, "")),
            "server": cpu_seconds(partial(cli, self._server.address), self._server),
        }
        if command != "freeze":
            times["Python"] = cpu_seconds(python)
        return {door: max(seconds - self._start_up, LEAST_TOLD) for door, seconds in times.items()}


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main(doors: Doors, models: list[Path]) -> None:
    board = Scoreboard()
    times = {job: {model: doors.time(job, model) for model in models} for job in JOBS}
    row("Model", "CLI", "Server", "Python")
    for model, default in times["rewrite"].items():
        row(model.stem, *(f"{seconds * 1e3:.0f} ms" for seconds in default.values()))
    for saved in sorted((CASES / "freeze").glob("keras*/")):
        frozen = doors.time("freeze", saved).values()
        row(f"freeze {saved.name}", *(f"{seconds * 1e3:.0f} ms" for seconds in frozen))

    row("Job", "CLI", "Server", "Python", "Worst")
    worst = {}
    for job in JOBS[1:]:
        ratios = {
            door: {m: times[job][m][door] / times["rewrite"][m][door] for m in models}
            for door in ("CLI", "server", "Python")
        }
        worst[job] = max((ratio, m.stem) for by in ratios.values() for m, ratio in by.items())
        medians = (f"{statistics.median(by.values()):.1f}" for by in ratios.values())
        row(f"`{job}`", *medians, "{:.1f}, {}".format(*worst[job]))
    for job, (ratio, name) in worst.items():
        if ratio > 10:
            board.check(f"{job} of {name}, against the default", f"{ratio:.0f}, goal 10", False)
    for model in models:
        with_advice, without = (times[j][model]["CLI"] for j in ("rewrite", "rewrite --no-advice"))
        board.ratio(f"{model.stem}, against no advice", with_advice, without, 1.3)
    board.exit()


if __name__ == "__main__":
    os.environ["LITEFIT_PROGRAM"] = str(program("litefit"))
    with tempfile.TemporaryDirectory() as folder, Server() as server:
        main(Doors(Path(folder), server), [*map(Path, sys.argv[1:])] or MODELS)
