"""Models of 512 MiB to 3 GiB, against copying them. Needs 10 GB of disk and 4 GB of memory."""

import filecmp
import tempfile
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from tests.bench.measure import Cost, Scoreboard, measure, medians, peak_memory, rewrite_command
from tests.bench.models import IDS, large_lookup
from tests.kit import Litefit, program
from tests.kit.relay import Relay
from tests.kit.server import Server


def fresh(output: Path, *command: str | Path) -> Cost:
    output.unlink(missing_ok=True)
    return measure(*command)


def against_cp(board: Scoreboard, size: str, model: Path, runs: int, goal: float) -> None:
    output = model.with_name("out.tflite")
    local, copy = medians(
        runs,
        lambda: fresh(output, *rewrite_command(model, output)),
        lambda: fresh(output, "cp", "--reflink=auto", model, output),
    )
    board.ratio(f"{size} in-process, CPU against cp", local.cpu, copy.cpu, goal)
    board.ratio(f"{size} in-process, wall time against cp", local.wall, copy.wall, goal)


def both_sides(server: Server, model: Path, output: Path, *flags: str) -> Cost:
    before = server.cpu_seconds()
    client = fresh(output, *rewrite_command(model, output, *flags, server=server.address))
    return Cost(client.cpu + server.cpu_seconds() - before, client.wall)


def half_gib(board: Scoreboard, server: Server, folder: Path) -> None:
    model, output = large_lookup(folder / "model.tflite", 512 << 20), folder / "out.tflite"
    against_cp(board, "512 MiB", model, runs=7, goal=1.5)
    with Relay(server.address) as relay:
        local, remote = (Litefit(folder, at).rewrite(model) for at in (None, relay.address))
    share = sum(relay.sizes) / model.stat().st_size
    figures = f"{share:.3%} of the file, in {server.events('call')[-1]['round_trips']} round trips"
    board.check("512 MiB remotely, on the wire", figures, share < 0.01)
    board.check(
        "512 MiB remotely", "the same bytes", filecmp.cmp(local.path, remote.path, shallow=False)
    )
    ours, copy = medians(
        7,
        lambda: both_sides(server, model, output),
        lambda: fresh(output, "cp", "--reflink=auto", model, output),
    )
    board.ratio("512 MiB remotely, CPU of both sides against cp", ours.cpu, copy.cpu, 2)
    board.memory("512 MiB remotely, the server's peak", server.memory("VmHWM"), 100e6)


def one_gib(board: Scoreboard, server: Server, folder: Path) -> None:
    model, output = large_lookup(folder / "model.tflite", 1 << 30), folder / "out.tflite"
    against_cp(board, "1 GiB", model, runs=3, goal=2)

    ours, echo = medians(
        3,
        lambda: both_sides(server, model, output),
        lambda: fresh(output, program("litefit-echo"), "tcp", model, output),
    )
    board.ratio("1 GiB remotely, CPU of both sides against a TCP echo", ours.cpu, echo.cpu, 2)
    peak = peak_memory(*rewrite_command(model, output, server=server.address))
    board.memory("1 GiB remotely, the client's peak", peak, 100e6)
    # Not a goal: it counts the mapped pages of the model, which belong to the file cache.
    print(f"       in-process: {peak_memory(*rewrite_command(model, output)) / 1e6:.0f} MB")


def three_gib(board: Scoreboard, server: Server, folder: Path) -> None:
    model = large_lookup(folder / "model.tflite", 3 << 30)
    local, remote = (Litefit(folder, at).rewrite(model) for at in (None, server.address))
    interpreter = Interpreter(
        str(remote.path), experimental_op_resolver_type=OpResolverType.BUILTIN_REF
    )
    ids = np.linspace(0, 65535, IDS, dtype=np.int32)[np.newaxis]
    (rows,) = interpreter.get_signature_runner()(ids=ids).values()
    facts = {
        "fitted": remote.verdict("mldrift") == "full" != remote.verdict("mldrift", "before"),
        "the same locally and remotely": filecmp.cmp(local.path, remote.path, shallow=False),
        "right in LiteRT": bool((rows == 12 * ids[..., np.newaxis]).all()),
    }
    board.check("3 GiB through a budget of 256 MiB", str(facts), all(facts.values()))


if __name__ == "__main__":
    scoreboard = Scoreboard()
    with Server("--memory-budget=256MiB") as running_server:
        for part in (half_gib, one_gib, three_gib):
            with tempfile.TemporaryDirectory() as name:
                part(scoreboard, running_server, Path(name))
    scoreboard.exit()
