"""Limits, the queue, deadlines and draining."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.kit import CASES, Graph, Litefit
from tests.kit.rpc import Rpc, chunks, header, upload
from tests.kit.server import Server, wait_for

SMALL = CASES / "gather" / "embedding_ids_rank2.tflite"
MODEL = SMALL.read_bytes()


def hold_the_budget(rpc):
    """An admitted call that leaves no room on a server of 8 MiB."""
    return rpc.open().send(header(7 << 20)).wait_for("go_ahead")


def wait_for_queue(server, depth):
    wait_for(lambda: server.metric("litefit_queue_depth") == depth, f"a queue of {depth}")


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    """3,000 ops in 400 KB."""
    g = Graph()
    x = g.input("x", [1, 4])
    for _ in range(3000):
        x = g.op("ABS", x)
    return g.save(tmp_path_factory.mktemp("models") / "chain.tflite", x)


@pytest.mark.parametrize(
    ("flags", "reason", "complaint"),
    [
        (["--max-model-size", "100KB"], "too_large", "size limit of 100000 bytes"),
        (["--memory-budget", "100KiB"], "too_large", "size limit of 102400 bytes"),
        (["--max-ops", "2999"], "too_many_ops", "has 3000 ops"),
        (["--memory-budget", "1MiB"], "over_budget", "whole memory budget is 1048576"),
    ],
)
def test_a_model_beyond_a_limit_is_not_retried(chain, tmp_path, flags, reason, complaint):
    with Server(*flags) as server:
        done = Litefit(tmp_path, server.address).run("rewrite", chain, "-o", tmp_path / "out")
        assert (done.returncode, complaint in done.stderr) == (2, True), done.stderr
        assert server.metric("litefit_refusals_total", reason=reason) == 1
        assert server.metric("litefit_requests_total") == 1


def test_calls_queue_until_the_queue_is_full():
    with Server("--memory-budget=8MiB", "--max-queue=1") as server, Rpc(server.address) as rpc:
        holder = hold_the_budget(rpc)
        queued = rpc.open().send(*upload(MODEL)).wait_for("progress")
        refused = rpc.call(upload(MODEL))
        assert (refused.status, refused.trailers["litefit-retry-after-ms"]) == (
            "UNAVAILABLE",
            "1000",
        )
        assert server.metric("litefit_queue_depth") == 1
        assert server.metric("litefit_reserved_bytes") == 8 << 20
        holder.cancel()
        reply = queued.finish()
        assert (reply.status, reply.of_kind("progress")[0].phase) == ("OK", "queue")


def test_the_cli_retries_a_busy_server(lookup, litefit, tmp_path):
    flags = ("--target", "mldrift")
    fitted = litefit.rewrite(lookup, *flags).path.read_bytes()
    with (
        Server("--memory-budget=8MiB", "--max-queue=0") as server,
        Rpc(server.address) as rpc,
        ThreadPoolExecutor() as pool,
    ):
        holder = hold_the_budget(rpc)
        result = pool.submit(Litefit(tmp_path, server.address).rewrite, lookup, *flags)
        wait_for(lambda: server.metric("litefit_refusals_total", reason="queue_full"), "a refusal")
        holder.cancel()
        assert result.result().path.read_bytes() == fitted


def test_a_timeout_takes_the_call_out_of_the_queue(tmp_path):
    with Server("--memory-budget=8MiB") as server, Rpc(server.address) as rpc:
        holder = hold_the_budget(rpc)
        done = Litefit(tmp_path, server.address).run("analyze", SMALL, "--timeout", "1s")
        assert (done.returncode, "DEADLINE_EXCEEDED" in done.stderr) == (3, True)
        (call,) = wait_for(lambda: server.events("call"), "the call to end")
        assert call["status"] == "DEADLINE_EXCEEDED"
        assert server.metric("litefit_queue_depth") == 0
        holder.cancel()


def test_a_timeout_stops_work_in_process(litefit, chain, tmp_path):
    done = litefit.run("rewrite", chain, "-o", tmp_path / "out", "--timeout", "0.001ms")
    assert (done.returncode, list(tmp_path.iterdir())) == (3, [])


def test_many_clients_share_a_small_budget(lookup, fitted, chain, litefit, tmp_path):
    expected = {lookup: fitted, chain: litefit.rewrite(chain).path.read_bytes()}
    with Server("--memory-budget=24MiB") as server, ThreadPoolExecutor(12) as pool:
        models = [lookup, chain] * 6
        results = pool.map(Litefit(tmp_path, server.address).rewrite, models)
        assert [result.path.read_bytes() for result in results] == [expected[m] for m in models]
        assert server.metric("litefit_reserved_bytes") == 0


def test_draining_finishes_running_calls_and_turns_the_rest_away(tmp_path):
    with Server("--max-calls=1") as server, Rpc(server.address) as rpc:
        running = rpc.open().send(header(len(MODEL))).wait_for("go_ahead")
        queued = rpc.open().send(*upload(MODEL))
        wait_for_queue(server, 1)
        server.process.send_signal(signal.SIGTERM)
        assert queued.wait().status == rpc.call(upload(MODEL)).status == "UNAVAILABLE"
        assert "not serving" in Litefit(tmp_path, server.address).run("health").stderr
        assert running.send(*chunks(MODEL)).finish().status == "OK"
        assert server.process.wait(60) == 0


def test_health_turns_before_calls_are_refused(tmp_path):
    with Server("--drain-delay=10m", "--health-listen=127.0.0.1:0") as server:
        probes = [Litefit(tmp_path, port) for port in (server.address, server.health_address)]
        assert [probe.run("health").returncode for probe in probes] == [0, 0]
        server.process.send_signal(signal.SIGTERM)
        wait_for(lambda: server.events("draining"), "the drain")
        assert [probe.run("health").returncode for probe in probes] == [3, 3]
        assert server.metric("litefit_draining") == 1
        assert probes[0].run("analyze", SMALL, "--retries=0").returncode == 0


def test_a_call_that_outlasts_the_drain_is_told_to_retry():
    with Server("--drain-timeout=100ms") as server, Rpc(server.address) as rpc:
        running = rpc.open().send(header(len(MODEL))).wait_for("go_ahead")
        server.process.send_signal(signal.SIGTERM)
        assert running.wait().status == "UNAVAILABLE"
        assert server.process.wait(60) == 0


def test_replicas_take_turns(tmp_path):
    models = sorted(CASES.glob("shape/*.tflite"))[:6]
    with Server() as one, Server() as two:
        done = Litefit(tmp_path, f"{one.address},{two.address}").run("analyze", *models)
        assert done.returncode == 0
        assert (len(one.events("call")), len(two.events("call"))) == (3, 3)
