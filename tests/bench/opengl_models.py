"""Real models on the real OpenGL back end, before and after a rewrite, beside their verdicts.

    python -m tests.bench.opengl_models [FOLDER]

Exits 1 for a false FULL, for a model that stops starting, or if the line about other targets costs
a default rewrite more than a fifth.
"""

import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

from tests.bench.measure import Scoreboard, measure, rewrite_command, without_start_up
from tests.kit import CORPUS, Accelerator, CpuModel, Litefit, program, seeded_calls, verdict
from tests.kit.interpreter import REFUSALS

_TARGET = "classic-opengl"
# llvmpipe translates each shader at its first use, which takes minutes for more.
_MOST_OPS_RUN = 600
_FLAGS = {
    "as it comes": [],
    _TARGET: ["--target", _TARGET],
    "all": ["--target", "all"],
    "with flags": ["--target", _TARGET, "--pin-shapes", "--narrow-io", "--state-as-io"],
}


def _runs_on_the_cpu(model: Path) -> bool:
    try:
        cpu = CpuModel.on_any_kernels(model)
        return all(cpu.run(*seeded_calls(cpu, entry, 1)[0]) for entry in cpu.entries)
    except REFUSALS:
        return False


def _placements(models: list[Path], litefit: Litefit, board: Scoreboard) -> None:
    pairs: Counter[tuple[str, str, str]] = Counter()
    stopped = 0
    print("| Model |", " | ".join(_FLAGS), "|")
    with Accelerator() as accelerator:
        for model in models:
            if not _runs_on_the_cpu(model):
                print(f"| {model.stem} | left out: the CPU does not run it |")
                continue
            cells, real = [], []
            for column, flags in _FLAGS.items():
                path = (
                    litefit.rewrite(model, *flags, "--precision", "fp32").path if flags else model
                )
                report = litefit.analyze(path, "--target", _TARGET, "--precision", "fp32")
                run = accelerator.compile(path, "opengl")
                if run.verdict != "fails" and run.gpu_ops <= _MOST_OPS_RUN:
                    run = accelerator.run(path, "fp32", build="opengl", tolerance=1e-3)
                said = verdict(report, _TARGET)
                pairs[column, said, run.verdict] += 1
                real.append(run.verdict)
                remark = "" if said == run.verdict else f", called {said}"
                remark += ", not run" if run.unchecked and run.verdict != "fails" else ""
                cells.append(f"{run.verdict} {run.gpu_ops}/{run.total_ops}{remark}")
            stopped += real[0] != "fails" and "fails" in real
            print(f"| {model.stem} |", " | ".join(cells), "|", flush=True)
    for column in _FLAGS:
        print(column, dict(Counter(r for c, _, r in pairs.elements() if c == column)))
    agreed = sum(count for (_, said, real), count in pairs.items() if said == real)
    false = sum(count for (_, said, real), count in pairs.items() if said == "full" != real)
    board.check("agreement", f"{agreed} of {pairs.total()}", agreed >= 0.95 * pairs.total())
    board.check("called FULL wrongly", str(false), false == 0)
    board.check("stopped starting", str(stopped), stopped == 0)


def _cost_of_the_line(models: list[Path], folder: Path, board: Scoreboard) -> None:
    """At most: what the two targets add to an analysis of the model, and to one of its result."""
    lines, rewrites = 0.0, 0.0
    for model in models:
        result = folder / "result.tflite"
        analyses = [
            partial(measure, program("litefit"), "analyze", path, "--target", targets)
            for path in (model, result)
            for targets in ("all", "mldrift,classic")
        ]
        rewrite = partial(measure, *rewrite_command(model, result))
        whole, *costs = without_start_up(5, rewrite, *analyses)
        line = costs[0] - costs[1] + costs[2] - costs[3]
        lines, rewrites = lines + line, rewrites + whole - line
    board.ratio("the line about other targets", lines, rewrites, 1 / 5)


def main(folder: Path) -> None:
    models = sorted((Path(sys.argv[1]) if sys.argv[1:] else CORPUS / "models").glob("*.tflite"))
    if not models:
        sys.exit("There are no models to try.")
    board = Scoreboard()
    _placements(models, Litefit(folder), board)
    _cost_of_the_line(models, folder, board)
    board.exit()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
