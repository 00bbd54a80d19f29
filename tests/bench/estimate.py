"""The reported kernels and GPU memory of FULL results, against the real runtimes'.

    python -m tests.bench.estimate MODEL...

Only models with one signature count, since the runtimes are measured on the first.
"""

import statistics
import sys
import tempfile
from pathlib import Path

from ai_edge_litert import schema_py_generated as schema

from tests.bench.measure import Scoreboard
from tests.kit import Litefit, assessment
from tests.kit.gpu_cost import CountedBuild, measure

# PoCL has only fp32.
FLAGS: dict[CountedBuild, list[str]] = {
    "native": ["--target", "mldrift-native"],
    "android-opencl": ["--target", "classic@2.16", "--precision", "fp32"],
}


def compare(build: CountedBuild, models: list[Path], litefit: Litefit, board: Scoreboard) -> None:
    target, kernels, memory, shaders = FLAGS[build][1], [], [], []
    for model in models:
        result = litefit.rewrite(model, *FLAGS[build], "--pin-shapes", "--narrow-io", "--no-advice")
        signatures = schema.Model.GetRootAs(result.path.read_bytes(), 0).SignatureDefsLength()
        counts = result.verdict(target) == "full" and signatures <= 1
        real = measure(result.path, build) if counts else None
        result.path.unlink()
        if not real:
            continue
        cost = assessment(result.report, target)["cost"]
        held = int(cost["gpu_bytes"])
        kernels.append(abs(cost["kernels"] - real.dispatches) <= max(2, real.dispatches / 10))
        memory.append(abs(held - real.gpu_bytes) <= max(2e6, real.gpu_bytes / 4))
        shaders.append(cost["shaders"] / max(real.shaders, 1))
        print(
            f"{target} {model.stem}: {cost['kernels']} kernels for {real.dispatches},",
            f"{held / 1e6:.1f} MB for {real.gpu_bytes / 1e6:.1f}",
            flush=True,
        )
    for what, hits in ("kernels within 10% or 2", kernels), ("memory within 25% or 2 MB", memory):
        holds = bool(hits) and sum(hits) >= 0.9 * len(hits)
        board.check(f"{target}: {what}", f"{sum(hits)} of {len(hits)}", holds)
    print(f"{target}: shaders x{statistics.median(shaders or [0]):.2f} in the median")


if __name__ == "__main__":
    scores = Scoreboard()
    with tempfile.TemporaryDirectory() as name:
        for each in FLAGS:
            compare(each, [*map(Path, sys.argv[1:])], Litefit(Path(name)), scores)
    scores.exit()
