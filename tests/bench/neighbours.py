"""What slow and hungry calls do to the server that they share with others."""

import contextlib
import os
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from tests.bench import hungry_models
from tests.bench.measure import Scoreboard
from tests.bench.models import many_lookups
from tests.kit import CORPUS, Graph, Litefit, build
from tests.kit.rpc import Rpc, upload
from tests.kit.server import Server, wait_for

CALLS = 1000
BUDGET = 256 << 20
CLIENTS = 16


def latencies(rpc: Rpc, requests: list[bytes]) -> list[float]:
    times = []
    for _ in range(CALLS):
        start = time.perf_counter()
        if (reply := rpc.call(requests)).status != "OK":
            raise RuntimeError(reply.details)
        times.append(time.perf_counter() - start)
        # Gives the slow calls the cores back.
        time.sleep(0.002)
    return times


def beside_slow_calls(board: Scoreboard, folder: Path) -> None:
    g = Graph()
    ids = g.input("ids", [1, 6], np.int32)
    small = upload(build(g.output(g.op("GATHER", g.random([400, 64]), ids, shape=[1, 6, 64]))))
    slow, cores = (
        upload(many_lookups(folder / "slow.tflite", 60_000).read_bytes()),
        os.cpu_count() or 1,
    )
    with (
        Server() as server,
        Rpc(server.address) as rpc,
        Rpc(server.address) as other,
        contextlib.ExitStack() as calls,
    ):
        idle = statistics.median(latencies(rpc, small))
        for _ in range(cores):
            calls.callback(other.open().send(*slow).done_sending().cancel)
        wait_for(lambda: server.metric("litefit_running_calls") == cores, "the slow calls")
        time.sleep(1)
        busy = statistics.quantiles(latencies(rpc, small), n=100)[-1]
        board.check(
            "the slow calls", "ran throughout", server.metric("litefit_running_calls") == cores
        )
    board.ratio(
        f"a 100 KB call beside {cores} slow ones, 99th percentile against idle median",
        busy,
        idle,
        10,
    )


def hungry_mix(board: Scoreboard, folder: Path) -> None:
    models = sorted((CORPUS / "cases" / "limits").glob("*.tflite"))
    models += [hungry_models.make(kind, folder / f"{kind}.tflite") for kind in hungry_models.KINDS]
    jobs = [(m, f) for f in (["-q"], ["-qv", "--require-full-gpu"]) * 3 for m in models]
    with Server(f"--memory-budget={BUDGET}") as server, ThreadPoolExecutor(CLIENTS) as pool:
        cli = Litefit(folder, server.address)
        runs = pool.map(lambda job: cli.run("rewrite", job[0], "-o", os.devnull, *job[1]), jobs)
        done = sum(run.returncode <= 1 for run in runs)
        retried = server.metric("litefit_requests_total", status="UNAVAILABLE")
        board.check(
            "hungry calls", f"{done} of {len(jobs)} done, {retried:.0f} retries", done == len(jobs)
        )
        board.memory("hungry calls, the server's peak", server.memory("VmHWM"), BUDGET + 100e6)


if __name__ == "__main__":
    scoreboard = Scoreboard()
    with tempfile.TemporaryDirectory() as name:
        beside_slow_calls(scoreboard, Path(name))
        hungry_mix(scoreboard, Path(name))
    scoreboard.exit()
