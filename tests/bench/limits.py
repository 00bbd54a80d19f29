"""Small files that ask for much work: what they cost, and how soon the server gives one up."""

import tempfile
import time
from functools import partial
from pathlib import Path

from tests.bench.measure import Scoreboard, measure, rewrite_command, without_start_up
from tests.kit import CORPUS, program
from tests.kit.rpc import Rpc, upload
from tests.kit.server import Server

MODELS = [
    *sorted((CORPUS / "cases" / "limits").glob("*.tflite")),
    CORPUS / "models" / "movenet_lightning_int8.tflite",
]
# Where in a whole call each is cut off.
FRACTIONS = (0.2, 0.4, 0.6, 0.8)
MOST_OVERRUN_SECONDS = 0.1


def costs(board: Scoreboard, output: Path) -> None:
    visqol = CORPUS / "models" / "visqol_lattice.tflite"
    analysis = partial(measure, program("litefit"), "analyze", visqol, "--server", "")
    for model in MODELS:
        rewrite = partial(measure, *rewrite_command(model, output))
        ours, baseline = without_start_up(7, rewrite, analysis)
        board.ratio(f"{model.stem}, against an analysis of visqol_lattice", ours, baseline, 15)


def overruns(board: Scoreboard) -> None:
    with Server() as server, Rpc(server.address) as rpc:

        def work_from_now() -> float:
            before = server.cpu_seconds()
            time.sleep(3 * MOST_OVERRUN_SECONDS)
            return server.cpu_seconds() - before

        def deadline(requests: list[bytes], seconds: float) -> float:
            rpc.call(requests, timeout=seconds)
            return work_from_now()

        def cancel(requests: list[bytes], seconds: float) -> float:
            call = rpc.open().send(*requests).done_sending()
            time.sleep(seconds)
            call.cancel()
            return work_from_now()

        for model in MODELS:
            requests = upload(model.read_bytes())
            start = time.perf_counter()
            if (reply := rpc.call(requests)).status != "OK":
                raise RuntimeError(f"{model.stem}: {reply.details}")
            whole = time.perf_counter() - start
            for cut in (deadline, cancel):
                worst = max(cut(requests, fraction * whole) for fraction in FRACTIONS)
                figures = f"at most {worst * 1e3:.0f} ms more, of {whole * 1e3:.0f} in all"
                what = f"{model.stem}, after a {cut.__name__}"
                board.check(what, figures, worst <= MOST_OVERRUN_SECONDS)


if __name__ == "__main__":
    scoreboard = Scoreboard()
    with tempfile.TemporaryDirectory() as folder:
        costs(scoreboard, Path(folder) / "out.tflite")
    overruns(scoreboard)
    scoreboard.exit()
