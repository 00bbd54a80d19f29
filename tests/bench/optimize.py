"""What --optimize does to the exports: the ops that only move data, the answers and the time.

    python -m tests.bench.optimize FOLDER [TARGET]

FOLDER is that of tests/exports/run.sh. Times are those of the native build in fp16.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from litefit.verify.gpu import GpuModel
from litefit.verify.isolation import isolated
from tests.bench.measure import Scoreboard
from tests.exports.__main__ import Export, needs_litert_lm, worst_error
from tests.kit import Arrays, CpuModel, Litefit, Rewritten
from tests.kit.gpu_job import GpuCall, Precision
from tests.kit.native_build import use_lavapipe

MOVES = {
    *("RESHAPE", "SQUEEZE", "EXPAND_DIMS", "TRANSPOSE", "SLICE", "STRIDED_SLICE", "SPLIT"),
    *("SPLIT_V", "CONCATENATION", "PACK", "UNPACK", "TILE", "PAD", "PADV2", "GATHER"),
    "RESIZE_NEAREST_NEIGHBOR",
}
CONVOLUTIONAL = {"convnext_v2", "diffusion_block", "resnet18"}
ROUNDS = 9


def on_gpu(
    results: list[Rewritten], calls: list[GpuCall], precision: Precision, rounds: int
) -> tuple[list[Arrays], list[float]]:
    """The last result's outputs, and the median time of each for the first call, taken in turns."""

    def work() -> tuple[list[Arrays], list[float]]:
        use_lavapipe()
        models = [GpuModel(result.path.read_bytes(), precision) for result in results]
        outputs = [models[-1].run(call.feed, call.entry, call.like) for call in calls]
        times: list[list[float]] = [[] for _ in models]
        for _ in range(rounds):
            for model, own in zip(models, times, strict=True):
                start = time.perf_counter()
                model.run(calls[0].feed, calls[0].entry, calls[0].like)
                own.append(time.perf_counter() - start)
        return outputs, [statistics.median(own) for own in times if own]

    return isolated(work, 1800).value or ([], [])


def main(folder: Path, target: str) -> None:
    board, counts, ratios = Scoreboard(), [0, 0], []
    for model in sorted(folder.glob("*.tflite")):
        with tempfile.TemporaryDirectory() as scratch:
            export = Export(model, Litefit(Path(scratch)))
            plain, calls = export.rewrite("--target", target)
            fast, _ = export.rewrite("--target", target, "--optimize")
            before, after = (CpuModel(result.path) for result in (plain, fast))
            moves = [sum(op in MOVES for op in cpu.op_names) for cpu in (before, after)]
            if model.stem not in CONVOLUTIONAL:
                counts = [total + own for total, own in zip(counts, moves, strict=True)]
            unoptimized = [call._replace(like=before.run(call.feed, call.entry)) for call in calls]
            errors = {"cpu": worst_error(unoptimized, [after.run(c.feed, c.entry) for c in calls])}
            what = f"moves {moves[0]} -> {moves[1]}"
            if fast.verdict(target) == "full" and not needs_litert_lm(fast, target):
                errors["fp32"] = worst_error(export.on_gpu, on_gpu([fast], calls, "fp32", 0)[0])
                outputs, (was, now) = on_gpu([plain, fast], calls, "fp16", ROUNDS)
                errors["fp16"] = worst_error(export.on_gpu, outputs)
                what += f", {1e3 * was:.1f} -> {1e3 * now:.1f} ms"
                ratios.append(now / was)
            export.check(board, what, errors, fast.verdict(target) == plain.verdict(target))
    figures = f"{counts[0]} -> {counts[1]}, {1 - counts[1] / counts[0]:.1%} fewer"
    board.check(
        "ops of the transformers that only move data", figures, 3 * counts[1] <= 2 * counts[0]
    )
    spread = f"x{min(ratios):.2f} to x{max(ratios):.2f}"
    print(f"       time: x{statistics.median(ratios):.2f} in the median, {spread}")
    board.exit()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2] if sys.argv[2:] else "mldrift-native")
