"""Small files that ask for much work: what they cost, and how soon the server gives one up."""

import tempfile
import time
from functools import partial
from pathlib import Path

from tests.bench.measure import Scoreboard, measure, rewrite_command, without_start_up
from tests.kit import SHARED, program
from tests.kit.rpc import Rpc, upload
from tests.kit.server import Server

MODELS = [
    *sorted((SHARED / "cases" / "limits").glob("*.tflite")),
    SHARED / "models" / "movenet_lightning_int8.tflite",
]
DEADLINE_SECONDS = 0.15
MOST_OVERRUN_SECONDS = 0.1


def costs(board: Scoreboard, output: Path) -> None:
    visqol = SHARED / "models" / "visqol_lattice.tflite"
    analysis = partial(measure, program("litefit"), "analyze", visqol, "--server", "")
    for model in MODELS:
        rewrite = partial(measure, *rewrite_command(model, output))
        ours, baseline = without_start_up(3, rewrite, analysis)
        board.ratio(f"{model.stem}, against an analysis of visqol_lattice", ours, baseline, 15)


def overruns(board: Scoreboard) -> None:
    with Server() as server, Rpc(server.address) as rpc:
        for model in MODELS:
            reply = rpc.call(upload(model.read_bytes()), timeout=DEADLINE_SECONDS)
            at_deadline = server.cpu_seconds()
            time.sleep(5 * MOST_OVERRUN_SECONDS)
            overrun = server.cpu_seconds() - at_deadline
            figures = f"{reply.status}, then {overrun * 1e3:.0f} ms of work"
            board.check(f"{model.stem}, with a deadline", figures, overrun <= MOST_OVERRUN_SECONDS)


if __name__ == "__main__":
    scoreboard = Scoreboard()
    with tempfile.TemporaryDirectory() as folder:
        costs(scoreboard, Path(folder) / "out.tflite")
    overruns(scoreboard)
    scoreboard.exit()
