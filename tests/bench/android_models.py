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
from tests.kit.cli import Report
from tests.kit.interpreter import operators

_BUILDS: dict[str, tuple[BuildName, BuildName]] = {
    "2.16": ("android-opencl", "android-opengl"),
    "2.12": ("android-opencl@2.12", "android-opengl@2.12"),
}
# A software driver takes minutes to translate more kernels, or to do more work.
_MOST_OPS_RUN = 600
_MOST_WORK_RUN = 1e9
_LEAST_WORK = 1e7
_LEAST_SHARE = 0.95
# In a quantised model, which the GPU does not round, these choose other elements.
_CHOOSING = {"ARG_MAX", "CUSTOM", "TOPK_V2"}
# Of 1 and an output's largest magnitude.
_TOLERANCE = 0.05


def _advised(litefit: Litefit, model: Path, target: str) -> tuple[Rewritten, list[str]]:
    """A back end's own advice is taken only where the target's leaves much on the CPU."""
    result = litefit.rewrite(model, "--target", target)
    advice = result.report.get("suggestion", {})
    flags = ["--target", target, *advice.get("flags", [])]
    if advice.get("flags"):
        result = litefit.rewrite(model, *flags)
    if _after(result)["gpu_work_share"] < _LEAST_SHARE and advice.get("single_targets"):
        flags = advice["single_targets"][0]["flags"]
        result = litefit.rewrite(model, *flags)
    return result, flags


def _after(result: Rewritten) -> Report:
    return assessment(result.report, result.report["targets"][0]["target"])


def _real(accelerator: Accelerator, model: Path, build: BuildName, work: float) -> tuple[str, bool]:
    """The verdict, and whether the values were compared. In fp32, so that a choice among near ties
    is the CPU's."""
    run = accelerator.compile(model, build)
    ops = {name for name, _, _ in operators(model.read_bytes())}
    is_long = run.gpu_ops > _MOST_OPS_RUN or work > _MOST_WORK_RUN
    if run.verdict == "fails" or is_long or ("QUANTIZE" in ops and ops & _CHOOSING):
        return run.verdict, False
    return accelerator.run(model, "fp32", build=build, tolerance=_TOLERANCE).verdict, True


def main(models: list[Path], litefit: Litefit, accelerator: Accelerator) -> None:
    board = Scoreboard()
    board.check("models", str(len(models)), bool(models))
    pairs: dict[BuildName, Counter[tuple[str, str]]] = {}
    for model in models:
        for release, builds in _BUILDS.items():
            result, flags = _advised(litefit, model, f"classic-android@{release}")
            work = result.report["targets"][0]["before"]["work"]
            cells = []
            for path in (model, result.path):
                for build in builds:
                    judge = TARGET_OF[build]
                    report = litefit.analyze(path, "--target", judge, "--precision", "fp32")
                    said = verdict(report, judge)
                    real, was_run = _real(accelerator, path, build, work)
                    pairs.setdefault(build, Counter())[said, real] += 1
                    cell = real if was_run or real == "fails" else f"{real} (values not run)"
                    cells.append(cell if said == real else f"{cell}, called {said}")
            print(f"| {model.stem} | {release} |", " | ".join(cells), "|", *flags, flush=True)
            if release == "2.16" and work >= _LEAST_WORK:
                share = _after(result)["gpu_work_share"]
                starts = cells[2].startswith(("full", "partial"))
                board.check(
                    f"{model.stem} on OpenCL", f"{share:.1%}", starts and share >= _LEAST_SHARE
                )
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
