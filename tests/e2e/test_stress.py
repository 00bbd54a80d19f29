"""What the server and the CLI survive."""

import contextlib
import os
import signal
import socket
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from tests.bench import hungry_models
from tests.bench.models import many_lookups
from tests.kit import CASES, Litefit, program
from tests.kit.relay import Relay
from tests.kit.rpc import Rpc, upload
from tests.kit.server import Server, wait_for

SMALL = CASES / "gather" / "embedding_ids_rank2.tflite"


@pytest.fixture(scope="module")
def slow(tmp_path_factory):
    """It takes seconds."""
    return many_lookups(tmp_path_factory.mktemp("slow") / "slow.tflite", 12_000)


def test_it_accepts_again_after_it_ran_out_of_descriptors(tmp_path):
    with Server(prefix=["prlimit", "--nofile=256"]) as server:
        host, port = server.address.split(":")
        with contextlib.ExitStack() as idle:
            for _ in range(400):
                idle.enter_context(socket.create_connection((host, int(port))))
            wait_for(lambda: server.events("cannot_accept"), "the descriptors to run out")
        remote = Litefit(tmp_path, server.address)
        assert remote.run("health", "--timeout=5s").returncode == 0
        assert remote.rewrite(SMALL).rewrites


def test_a_call_is_given_only_so_much_time(slow, tmp_path):
    with Server("--max-call-time=100ms") as server:
        remote = Litefit(tmp_path, server.address)
        done = remote.run("rewrite", slow, "-o", os.devnull)
        assert (done.returncode, "--max-call-time of 100ms" in done.stderr) == (3, True)
        assert server.metric("litefit_refusals_total", reason="too_slow") == 1
        with Rpc(server.address) as rpc:
            first, *rest = upload(SMALL.read_bytes(), options={"targets": ["mldrift"]})
            call = rpc.open().send(first)
            time.sleep(0.3)
            assert call.send(*rest).finish().status == "OK"


def niceness(server):
    threads = Path(f"/proc/{server.process.pid}/task").iterdir()
    found = []
    for thread in threads:
        with contextlib.suppress(ProcessLookupError):
            found.append(os.getpriority(os.PRIO_PROCESS, int(thread.name)))
    return found


def test_a_slow_call_gives_way_and_takes_its_thread_with_it(slow):
    with Server() as server, Rpc(server.address) as rpc:
        call = rpc.open().send(*upload(slow.read_bytes())).done_sending()
        wait_for(lambda: niceness(server).count(19) == 1, "the slow call to give way")
        call.cancel()
        wait_for(lambda: 19 not in niceness(server), "its thread to end")


def test_a_small_call_overtakes_one_that_waits_for_memory():
    with Server("--memory-budget=64Mi") as server, Rpc(server.address) as rpc:
        first, *_ = upload(bytes(40 << 20))
        running = rpc.open().send(first).wait_for("go_ahead")
        queued = rpc.open().send(first).wait_for("progress")
        assert rpc.call(upload(SMALL.read_bytes()), timeout=20).status == "OK"
        running.cancel()
        queued.wait_for("go_ahead").cancel()


@pytest.mark.parametrize("kind", hungry_models.KINDS)
def test_a_call_takes_no_more_than_it_reserves(kind, tmp_path):
    model = hungry_models.make(kind, tmp_path / "model.tflite")
    with Server() as server:
        idle = server.memory("VmHWM")
        done = Litefit(tmp_path, server.address).run("rewrite", model, "-o", os.devnull, "-qv")
        assert done.returncode == 0, done.stderr
        reserved = server.events("call")[0]["reserved_bytes"]
        assert 10e6 < server.memory("VmHWM") - idle < reserved + 10e6


def test_a_connection_ages_but_its_calls_go_on():
    with (
        Server("--max-connection-age=200ms") as server,
        Relay(server.address) as relay,
        Rpc(relay.address) as rpc,
    ):
        first, *rest = upload(SMALL.read_bytes())
        call = rpc.open().send(first).wait_for("go_ahead")
        wait_for(
            lambda: rpc.capabilities(wait_for_ready=True) and relay.connections > 2,
            "new connections",
        )
        assert call.send(*rest).finish().status == "OK"


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_proxy_gets_no_call_to_loopback(host, server, tmp_path, monkeypatch):
    with Relay(server.address) as proxy:
        for name in ("http_proxy", "https_proxy", "grpc_proxy"):
            monkeypatch.setenv(name, f"http://{proxy.address}")
        for name in ("no_proxy", "no_grpc_proxy"):
            monkeypatch.delenv(name, raising=False)
        address = server.address.replace("127.0.0.1", host)
        assert Litefit(tmp_path, address).run("analyze", SMALL, "--retries=0").returncode == 0
        assert proxy.connections == 0


@pytest.mark.parametrize("how", ["noise", "zeros", "cut"])
def test_an_input_that_is_overwritten_is_bad_input(how, slow, tmp_path):
    model, output = tmp_path / "model.tflite", tmp_path / "out.tflite"
    size = model.write_bytes(slow.read_bytes())
    output.write_text("earlier")
    command = [program("litefit"), "rewrite", model, "-o", output, "--server", ""]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        wait_for(lambda: str(model) in Path(f"/proc/{run.pid}/maps").read_text(), "the mapping")
        run.send_signal(signal.SIGSTOP)
        with model.open("wb" if how == "cut" else "r+b") as file:
            file.write(
                {"noise": np.random.default_rng(0).bytes(size), "zeros": bytes(size)}.get(how, b"")
            )
        run.send_signal(signal.SIGCONT)
        message = run.communicate(timeout=120)[1]
    assert (run.returncode, "changed while it was being read" in message) == (2, True)
    assert output.read_text() == "earlier"
    assert sorted(tmp_path.iterdir()) == [model, output]
