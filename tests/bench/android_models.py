"""Real models on the delegates that Maven ships, beside their verdicts.

    python -m tests.bench.android_models [MODEL...]

Each is tried as it comes, and as rewritten for `classic-android` with the flags that the advice
names. Exits 1 if a goal is missed.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.bench.measure import Scoreboard
from tests.kit import CORPUS, Accelerator, Litefit, Rewritten, assessment, verdict
from tests.kit.accelerator import TARGET_OF, BuildName
from tests.kit.interpreter import REFUSALS
from tests.kit.reference import reference, worst_error

_BUILDS: dict[str, tuple[BuildName, BuildName]] = {
    "2.16": ("android-opencl", "android-opengl"),
    "2.12": ("android-opencl@2.12", "android-opengl@2.12"),
}
# A software driver takes minutes to translate more kernels, or to do more work.
_MOST_OPS_RUN = 600
_MOST_WORK_RUN = 1e9
_LEAST_WORK = 1e7
# Of the relative error in fp16. Quantised ops run without the CPU's rounding.
_TOLERANCE = 0.15


def _advised(litefit: Litefit, model: Path, target: str) -> tuple[Rewritten, list[str]]:
    plain = litefit.rewrite(model, "--target", target)
    flags = plain.report.get("suggestion", {}).get("flags", [])
    return (litefit.rewrite(model, "--target", target, *flags) if flags else plain), flags


def _real(
    accelerator: Accelerator, model: Path, build: BuildName, precision: str, work: int
) -> str:
    """Values are compared where the CPU runs the model, and that is quick."""
    data = model.read_bytes()
    run = accelerator.execute(data, build, "fp32" if precision == "fp32" else "fp16", [])
    if run.verdict == "fails" or run.gpu_ops > _MOST_OPS_RUN or work > _MOST_WORK_RUN:
        return run.verdict
    try:
        calls = reference(model, seeded=1)
    except REFUSALS:
        return run.verdict
    run = accelerator.execute(data, build, run.precision, calls)
    is_right = run.unchecked or worst_error(calls, run.outputs) <= _TOLERANCE
    return run.verdict if is_right else "wrong"


def main(models: list[Path], litefit: Litefit, accelerator: Accelerator) -> None:
    board = Scoreboard()
    board.check("models", str(len(models)), bool(models))
    pairs: dict[BuildName, Counter[tuple[str, str]]] = {}
    for model in models:
        for release, builds in _BUILDS.items():
            result, flags = _advised(litefit, model, target := f"classic-android@{release}")
            after = assessment(result.report, target)
            work = int(assessment(result.report, target, "before")["work"])
            cells = []
            for path, words in ((model, []), (result.path, flags)):
                precision = "fp32" if "fp32" in words else "fp16"
                for build in builds:
                    judge = TARGET_OF[build]
                    report = litefit.analyze(path, "--target", judge, "--precision", precision)
                    said = verdict(report, judge)
                    real = _real(accelerator, path, build, precision, work)
                    pairs.setdefault(build, Counter())[said, real] += 1
                    cells.append(real if said == real else f"{real}, called {said}")
            print(f"| {model.stem} | {release} |", " | ".join(cells), "|", *flags, flush=True)
            if release == "2.16" and work >= _LEAST_WORK:
                share = after["gpu_work_share"]
                starts = cells[2].startswith(("full", "partial"))
                board.check(f"{model.stem} on OpenCL", f"{share:.1%}", starts and share >= 0.95)
    for build, counts in pairs.items():
        agreed = sum(count for (said, real), count in counts.items() if said == real)
        false = sum(count for (said, real), count in counts.items() if said == "full" != real)
        figures = f"{agreed} of {counts.total()} agree, {false} called FULL wrongly"
        board.check(build, figures, agreed >= 0.97 * counts.total() and not false)
    board.exit()


if __name__ == "__main__":
    named = [*map(Path, sys.argv[1:])] or sorted((CORPUS / "models").glob("*.tflite"))
    with tempfile.TemporaryDirectory() as folder, Accelerator() as gpu:
        main(named, Litefit(Path(folder)), gpu)
