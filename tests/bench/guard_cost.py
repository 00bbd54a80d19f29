"""What the guards for fp16 cost on the real models, in work and in accuracy."""

import statistics
import tempfile
from pathlib import Path

from tests.bench.half_exports import GUARDS, worst_error
from tests.bench.measure import Scoreboard
from tests.kit import CORPUS, Accelerator, CpuModel, Litefit, assessment, seeded_calls
from tests.kit.accelerator import gpu_call

MOST_ADDED = 0.05
# A few roundings of fp16.
ROUNDING = 2e-3


def main(litefit: Litefit, accelerator: Accelerator) -> None:
    board, added = Scoreboard(), []
    for model in sorted((CORPUS / "models").glob("*.tflite")):
        flags = ["--target", "mldrift", "--pin-shapes"]
        guarded = litefit.rewrite(model, *flags)
        bare = litefit.rewrite(model, *flags, "--disable", ",".join(GUARDS))
        more, less = (assessment(result.report, "mldrift")["work"] for result in (guarded, bare))
        added.append(more / less - 1)
        if not set(GUARDS) & set(guarded.rewrites):
            continue
        cpu = CpuModel(model)
        calls = [gpu_call(cpu, call) for e in cpu.entries for call in seeded_calls(cpu, e, 2)]
        after, before = (worst_error(accelerator, r.path, calls) for r in (guarded, bare))
        figures = f"{added[-1]:+.1%} work, error in fp16 {before:.2g} -> {after:.2g}"
        board.check(model.stem, figures, after <= before + ROUNDING)
    median = statistics.median(added)
    board.check(f"{len(added)} models", f"{median:+.1%} work in the median", median <= MOST_ADDED)
    board.exit()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Accelerator() as running:
        main(Litefit(Path(folder)), running)
