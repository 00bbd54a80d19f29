"""Replicas lost under load, and 10,000 mutated models and broken streams."""

import contextlib
import tempfile
from pathlib import Path

from tests.bench.measure import Scoreboard
from tests.bench.models import large_lookup
from tests.kit import CASES
from tests.kit.farm import abuse, fail_over, unclear
from tests.kit.server import Server, wait_for

# Pages of code count too, as they are first used.
SLACK_BYTES = 8e6


def main(folder: Path) -> None:
    board = Scoreboard()
    model = large_lookup(folder / "model.tflite", 16 << 20)
    result = fail_over(model, folder, clients=12, calls_between=100)
    figures = f"{dict(result.outcomes)}, served as {result.served}"
    board.check("one replica killed, one drained", figures, list(result.outcomes) == ["right"])

    models = sorted(CASES.glob("*/*.tflite"))
    with Server("--idle-timeout=2s", "--memory-budget=256MiB") as server:
        start = server.memory()
        counts = abuse(server, models, range(10_000))
        for (kind, status), count in sorted(counts.items()):
            print(f"{count:12} {kind}: {status}")
        board.check("10,000 bad calls", f"{len(unclear(counts))} unclear", not unclear(counts))
        with contextlib.suppress(TimeoutError):
            wait_for(lambda: server.memory() < start + SLACK_BYTES, "idle memory", seconds=10)
        print(f"{start / 1e6:12.0f} MB before them, {server.memory('VmHWM') / 1e6:.0f} MB at most")
        board.memory("memory after them", server.memory(), start + SLACK_BYTES)
    board.exit()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
