"""Many large calls against a small budget."""

import filecmp
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.bench.measure import Scoreboard
from tests.bench.models import huge_fold, large_lookup
from tests.kit import Litefit
from tests.kit.server import Server

CLIENTS = 32


def crowd(board: Scoreboard, what: str, models: list[Path], *flags: str) -> None:
    """One CLI process per model, all at once."""
    folder = models[0].parent
    expected = {model: Litefit(folder).rewrite(model, *flags).path for model in set(models)}
    with Server("--memory-budget=256MiB") as server, ThreadPoolExecutor(len(models)) as pool:
        cli = Litefit(folder, server.address)

        def succeeds(client: int, model: Path) -> bool:
            output = folder / f"client{client}.tflite"
            done = cli.run("rewrite", model, "-o", output, *flags)
            right = done.returncode <= 1 and filecmp.cmp(output, expected[model], shallow=False)
            output.unlink(missing_ok=True)
            return right

        right = sum(pool.map(succeeds, range(len(models)), models))
        retried = server.metric("litefit_requests_total", status="UNAVAILABLE")
        figures = f"{right} of {len(models)} right, {retried:.0f} retries"
        board.check(what, figures, right == len(models))
        board.memory(f"{what}, the server's peak", server.memory("VmHWM"), 450e6)


def main(folder: Path) -> None:
    board = Scoreboard()
    large = large_lookup(folder / "large.tflite", 64 << 20)
    fold = huge_fold(folder / "fold.tflite", 60 << 20)
    if Litefit(folder).rewrite(fold, "--require-full-gpu").path.stat().st_size < 60 << 20:
        raise RuntimeError("the constant was not folded, so the load would mean nothing")
    crowd(board, "64 MiB each", [large] * CLIENTS)
    crowd(board, "64 MiB each, to float16", [large] * CLIENTS, "--float16-weights")
    crowd(board, "a fold of 60 MiB each", [fold] * CLIENTS, "--require-full-gpu")
    crowd(board, "both kinds", [large, fold] * (CLIENTS // 2), "--require-full-gpu")
    board.exit()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
