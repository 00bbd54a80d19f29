"""A call of 100 KB on an open connection, against a bare gRPC echo."""

import json
import tempfile
from pathlib import Path

from tests.bench.measure import Cost, Scoreboard
from tests.kit import CASES, Graph, program
from tests.kit.processes import run
from tests.kit.server import Server


def compare(model: Path) -> tuple[Cost, Cost]:
    """One rewrite and one echo, each with the CPU time of both sides."""
    with Server() as server:
        start = server.cpu_seconds()
        ours, echo = json.loads(run(program("litefit-echo"), "grpc", model, server.address))
        ours["cpu"] += (server.cpu_seconds() - start) / len(server.events("call"))
    return Cost(**ours), Cost(**echo)


def main(folder: Path) -> None:
    board = Scoreboard()
    g = Graph()
    x, weights = g.input("x", [1, 160]), g.random([156, 160])
    dense = g.op("FULLY_CONNECTED", x, weights, None, shape=[1, 156])
    ours, echo = compare(g.save(folder / "dense.tflite", dense))
    board.ratio("a model that needs no change, CPU", ours.cpu, echo.cpu, 2)
    board.ratio("a model that needs no change, wall time", ours.wall, echo.wall, 2)

    # Not a goal: most of this is the search for a rewrite and its check.
    ours, echo = compare(CASES / "gather" / "embedding_float16.tflite")
    figures = f"{ours.cpu * 1e3:.2f} ms: {ours.cpu / echo.cpu:.1f}"
    print(f"       a lookup that is rewritten, CPU: {figures}")
    board.exit()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
