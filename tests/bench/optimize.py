"""What --optimize does to the exports: the accelerator's dispatches and bytes, and the answers.

    python -m tests.bench.optimize FOLDER BASELINE [FLAG...]

FOLDER is that of tests/exports/run.sh. BASELINE is the `litefit` program of a release, whose
results without --optimize are compared with. The flags, such as a target, are for both.
"""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.bench.measure import Scoreboard
from tests.exports.__main__ import Export, needs_litert_lm, worst_error
from tests.kit import Accelerator, CpuModel, Litefit, assessment
from tests.kit.accelerator import PRECISIONS
from tests.kit.gpu_cost import kernels, measure


def cost(model: Path) -> tuple[int, int] | None:
    """Dispatches, and bytes moved. Lookups are left out, since they count their whole table."""
    real = measure(model)
    moved = sum(each.bytes for each in kernels(model) if "embedding_lookup" not in each.name)
    return (real.dispatches, moved) if real else None


def main(folder: Path, baseline: str, flags: list[str], accelerator: Accelerator) -> None:
    board = Scoreboard()
    dispatches, moved, against_converter = [], [], []
    for model in sorted(folder.glob("*.tflite")):
        with tempfile.TemporaryDirectory() as scratch:
            export = Export(model, Litefit(Path(scratch)))
            plain, calls = export.rewrite(*flags)
            fast, _ = export.rewrite(*flags, "--optimize")
            target = fast.report["targets"][0]["target"]
            before, after = (CpuModel(result.path) for result in (plain, fast))
            unoptimized = [call._replace(like=before.run(call.feed, call.entry)) for call in calls]
            on_cpu = worst_error(unoptimized, [after.run(c.feed, c.entry) for c in calls])
            errors, what = {"rounded on the CPU": on_cpu}, fast.verdict(target)
            if fast.verdict(target) == "full" and not needs_litert_lm(fast, target):
                for precision in PRECISIONS:
                    run = accelerator.execute(after.data, "native", precision, calls)
                    errors[precision] = worst_error(export.on_gpu, run.outputs)
                old = Path(scratch, "old.tflite")
                command = [baseline, "rewrite", str(model), "-o", str(old), *flags, *export.flags]
                subprocess.run(command, check=True, capture_output=True)
                if (was := cost(old)) and (now := cost(fast.path)):
                    dispatches.append(now[0] / was[0])
                    moved.append(now[1] / was[1])
                    what = f"{was[0]} -> {now[0]} dispatches, bytes x{moved[-1]:.2f}"
                    start = assessment(fast.report, target, "before")
                    if start["gpu_ops"] == start["total_ops"] and (own := measure(model)):
                        against_converter.append(now[0] / own.dispatches)
            export.check(board, what, errors, fast.verdict(target) == plain.verdict(target))
    for what, ratios, goal in (
        ("dispatches against the baseline", dispatches, 0.7),
        ("bytes moved against the baseline", moved, 1),
        ("dispatches against the converter's, if all ran on the GPU", against_converter, 0.5),
    ):
        mean = statistics.geometric_mean(ratios)
        board.check(what, f"x{mean:.3f} over {len(ratios)} models", mean <= goal)
    board.exit()


if __name__ == "__main__":
    with Accelerator() as judge:
        main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:], judge)
