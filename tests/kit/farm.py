"""What a build farm does to servers: it replaces them in mid-call, and it sends them rubbish."""

import random
import signal
import threading
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from tests.kit.cli import Litefit
from tests.kit.paths import REPO
from tests.kit.processes import free_address, running, tool
from tests.kit.rpc import Reply, Rpc, chunks, header, request, upload
from tests.kit.server import Server, wait_for


@dataclass(frozen=True)
class Failover:
    # The CLI's runs, by "right", "wrong" or the error that it printed.
    outcomes: Counter[str]
    # Calls that each replica finished: the killed one, the drained one, the survivor.
    served: list[int]


def fail_over(model: Path, folder: Path, clients: int, calls_between: int) -> Failover:
    """Loads three replicas behind haproxy, kills one in mid-call, and then drains another."""
    expected = Litefit(folder).rewrite(model).path.read_bytes()
    balancer = free_address()
    cli = Litefit(folder, balancer)
    outcomes: list[str] = []
    stop = threading.Event()

    def load(client: int) -> None:
        output = folder / f"client{client}.tflite"
        while not stop.is_set():
            output.unlink(missing_ok=True)
            done = cli.run("rewrite", model, "-o", output, "--quiet")
            right = done.returncode == 0 and output.read_bytes() == expected
            outcomes.append("right" if right else done.stderr or "wrong")

    def wait_for_calls() -> None:
        goal = len(outcomes) + calls_between
        wait_for(lambda: len(outcomes) >= goal, "more calls", seconds=600)

    with ExitStack() as stack:
        replicas = [stack.enter_context(Server()) for _ in range(3)]
        env = {"LISTEN": balancer}
        for n, replica in enumerate(replicas, 1):
            env[f"REPLICA_{n}"] = replica.address
            env[f"METRICS_PORT_{n}"] = replica.metrics_address.split(":")[1]
        haproxy = [tool("haproxy"), "-db", "-q", "-f", str(REPO / "deploy" / "haproxy.cfg")]
        stack.enter_context(running(*haproxy, env=env))
        wait_for(lambda: cli.run("health").returncode == 0, "haproxy")
        pool = stack.enter_context(ThreadPoolExecutor(clients))
        stack.callback(stop.set)
        loads = [pool.submit(load, client) for client in range(clients)]
        for replica, blow in zip(replicas, (signal.SIGKILL, signal.SIGTERM), strict=False):
            wait_for_calls()
            _signal_in_mid_call(replica, blow)
        wait_for_calls()
        stop.set()
        for finished in loads:
            finished.result()
        served = [sum(c["status"] == "OK" for c in r.events("call")) for r in replicas]
    return Failover(Counter(outcomes), served)


def _signal_in_mid_call(server: Server, blow: signal.Signals) -> None:
    wait_for(lambda: server.metric("litefit_running_calls"), "a running call")
    server.process.send_signal(blow)
    server.process.wait(120)


def _mutate(model: bytes, rng: random.Random) -> bytes:
    data = bytearray(model)
    for _ in range(rng.choice([1, 1, 2, 8])):
        # Converters put the structure at the two ends, and the weights in between.
        at = rng.randint(-min(len(data), 3000), min(len(data), 600) - 4) % (len(data) - 4)
        if rng.random() < 0.5:
            data[at] = rng.randrange(256)
        else:
            word = rng.choice([0, 1, 2, 5, 1 << 16, (1 << 31) - 1, 1 << 31, (1 << 32) - 1])
            data[at & ~3 : (at & ~3) + 4] = word.to_bytes(4, "little")
    return bytes(data[: rng.randrange(len(data))] if rng.random() < 0.05 else data)


# The statuses that each kind of call may end with, and its share of the calls.
ABUSES = {
    "mutated": ({"OK", "INVALID_ARGUMENT"}, 80),
    "short": ({"INVALID_ARGUMENT"}, 4),
    "overlong": ({"INVALID_ARGUMENT"}, 4),
    "out of order": ({"INVALID_ARGUMENT"}, 4),
    "wrong checksum": ({"DATA_LOSS"}, 4),
    "stalled": ({"DEADLINE_EXCEEDED"}, 4),
}


def _abuse_once(rpc: Rpc, kind: str, model: bytes, rng: random.Random) -> Reply:
    method = rng.choice(["Analyze", "Rewrite", "Rewrite"])
    part = model[: rng.randrange(len(model))]
    if kind == "stalled":
        return rpc.open(method).send(header(len(model)), *chunks(part)).wait()
    flags = ("require_full_gpu", "pin_shapes", "narrow_io", "float16_weights", "verbose")
    options = {flag: rng.random() < 0.3 for flag in flags}
    streams = {
        "mutated": upload(_mutate(model, rng), options=options),
        "short": [header(len(model)), *chunks(part)],
        "overlong": [header(len(part)), *chunks(model)],
        "out of order": rng.choice([upload(model)[::-1], upload(model) * 2]),
        "wrong checksum": [*upload(model), request(checksum=rng.getrandbits(64))],
    }
    return rpc.call(streams[kind], method)


def abuse(server: Server, models: Sequence[Path], seeds: range) -> Counter[tuple[str, str]]:
    """Sends one mutated model or broken stream per seed, and counts them by kind and status.

    A status that ABUSES does not allow is counted with its seed and its message.
    """
    contents = [model.read_bytes() for model in models]

    def one(seed: int) -> tuple[str, str]:
        rng = random.Random(seed)
        (kind,) = rng.choices(list(ABUSES), [share for _, share in ABUSES.values()])
        reply = _abuse_once(rpc, kind, rng.choice(contents), rng)
        clear = reply.status in ABUSES[kind][0] and (reply.status == "OK" or reply.details)
        return kind, reply.status if clear else f"seed {seed}: {reply.status}: {reply.details}"

    with Rpc(server.address) as rpc, ThreadPoolExecutor(16) as pool:
        return Counter(pool.map(one, seeds))


def unclear(counts: Counter[tuple[str, str]]) -> list[tuple[str, str]]:
    return [(kind, status) for kind, status in counts if status not in ABUSES[kind][0]]
