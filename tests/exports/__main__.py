"""Holds the rewritten exports to the real runtimes.

    python -m tests.exports FOLDER [NAME...]

Errors are relative L2 errors against the original on the CPU, the worst over outputs and feeds. On
the GPU, a model with quantised layers is compared with its float twin. A model that takes an
attention mask also runs with one that is full, and padded on either side.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

import numpy as np

from tests.bench.measure import Scoreboard
from tests.exports.float_twin import float_twin
from tests.kit import Accelerator, Arrays, Call, CpuModel, Litefit, Rewritten, assessment
from tests.kit.accelerator import PRECISIONS, BuildName, gpu_call
from tests.kit.gpu_job import GpuCall
from tests.kit.litert_lm import Device, token_scores
from tests.kit.same_outputs import fitted, relative_error

TOLERANCES = {"cpu": 1e-4, "fp32": 1e-4, "fp16": 5e-2}
# Two orders of the same fp16 operations may err by this factor.
ROUNDING = 1.5
MOST_GROWTH = 1.1
COPIES = {"copy-table", "one-hot"}


def calls(model: Path, cpu: CpuModel) -> Iterator[Call]:
    saved = np.load(model.with_suffix(".npz"))
    for entry in cpu.entries:
        own = [key for key in saved if key.partition("/")[0] in (entry, "")]
        feed = fitted({key.partition("/")[2]: saved[key] for key in own}, cpu.inputs(entry))
        yield Call(feed, entry)
        if (mask := feed.get("attention_mask")) is not None:
            places = np.arange(mask.shape[-1])
            for kept in (places >= 0, places >= len(places) // 2, places < len(places) // 2):
                yield Call(feed | {"attention_mask": kept * np.ones_like(mask)}, entry)


def worst_error(wanted: list[GpuCall], outputs: list[Arrays]) -> float:
    """Infinite for a NaN, and for a model that does not run."""
    errors = [
        relative_error(want, got[key])
        for call, got in zip(wanted, outputs, strict=False)
        for key, want in call.like.items()
    ]
    return float(np.nan_to_num(np.max(errors or [np.inf]), nan=np.inf, posinf=np.inf))


class Export:
    def __init__(self, model: Path, litefit: Litefit) -> None:
        self.model, self.litefit = model, litefit
        cpu = CpuModel(model)
        self.calls = [gpu_call(cpu, call) for call in calls(model, cpu)]
        # No GPU takes a dynamic batch or an int64 input.
        inputs = [detail for entry in cpu.entries for detail in cpu.inputs(entry).values()]
        self.flags = ["--pin-shapes"] * any(-1 in detail["shape_signature"] for detail in inputs)
        self.flags += ["--narrow-io"] * any(detail["dtype"] == np.int64 for detail in inputs)
        self.on_gpu, self.own_error = self.calls, 0.0
        if twin := float_twin(cpu.data):
            floats = CpuModel(twin)
            self.on_gpu = [gpu_call(floats, Call(c.feed, c.entry)) for c in self.calls]
            self.own_error = worst_error(self.on_gpu, [call.like for call in self.calls])

    def rewrite(self, *flags: str) -> tuple[Rewritten, list[GpuCall]]:
        result = self.litefit.rewrite(self.model, *flags, *self.flags)
        cpu = CpuModel(result.path)
        return result, [
            call._replace(feed=fitted(call.feed, cpu.inputs(call.entry))) for call in self.calls
        ]

    def check(
        self, board: Scoreboard, what: str, errors: dict[str, float], holds: bool = True
    ) -> None:
        # Two runs that each round to 8 bits may err in opposite directions.
        allowed = TOLERANCES | {"rounded": max(TOLERANCES["cpu"], 2 * self.own_error)}
        close = all(error <= allowed[on.split()[0]] for on, error in errors.items())
        figures = ", ".join(f"{on} {error:.1e}" for on, error in errors.items())
        figures += f", the quantisation's own {self.own_error:.1e}" * (self.own_error > 0)
        board.check(f"{self.model.stem} {what}", figures, holds and close)


def needs_litert_lm(result: Rewritten, target: str) -> bool:
    return any(
        found["id"] == "needs-litert-lm" for found in assessment(result.report, target)["findings"]
    )


def judge(
    export: Export, build: BuildName, flags: list[str], accelerator: Accelerator, board: Scoreboard
) -> None:
    """With --target mldrift-native it must end FULL. Any other verdict of FULL must be true."""
    result, jobs = export.rewrite(*flags)
    target = flags[-1] if flags else "mldrift"
    cpu, verdict = CpuModel(result.path), result.verdict(target)
    runs = {"cpu": (cpu, jobs)}
    if twin := float_twin(cpu.data):
        runs = {"rounded on the CPU": (cpu, jobs), "cpu": (CpuModel(twin), export.on_gpu)}
    errors = {
        on: worst_error(wanted, [model.run(job.feed, job.entry) for job in jobs])
        for on, (model, wanted) in runs.items()
    }
    growth = result.path.stat().st_size / export.model.stat().st_size
    holds = growth <= MOST_GROWTH and (verdict == "full" or target != "mldrift-native")
    holds &= not (flags and COPIES & set(result.rewrites))
    holds &= export.litefit.rewrite(result.path, *flags, *export.flags).rewrites == []
    for precision in (
        PRECISIONS if verdict == "full" and not needs_litert_lm(result, target) else ()
    ):
        run = accelerator.execute(result.path.read_bytes(), build, precision, jobs)
        holds &= run.verdict == "full"
        if not run.unchecked:
            errors[precision] = worst_error(export.on_gpu, run.outputs)
    export.check(
        board, f"{target}, {verdict}, on the {build} build, size x{growth:.3f}", errors, holds
    )
    result.path.unlink()


def judge_exactness(export: Export, accelerator: Accelerator, board: Scoreboard) -> None:
    """In fp16 and with no flags, an export that was right stays so. If all of it ran on the GPU, it
    also stays as exact; otherwise more of it is now rounded to fp16."""
    run = accelerator.execute(export.model.read_bytes(), "native", "fp16", export.calls)
    if (before := worst_error(export.on_gpu, run.outputs)) > TOLERANCES["fp16"]:
        return
    result = export.litefit.rewrite(export.model).path.read_bytes()
    outputs = accelerator.execute(result, "native", "fp16", export.calls).outputs
    after = worst_error(export.on_gpu, outputs)
    allowed = ROUNDING * before if run.verdict == "full" else TOLERANCES["fp16"]
    figures = f"{before:.1e} as it comes, {run.verdict}, and {after:.1e} after"
    board.check(f"{export.model.stem} in fp16", figures, after <= allowed)


def judge_container(export: Export, board: Scoreboard) -> None:
    """In LiteRT-LM, by the scores that it gives a sentence."""
    container = export.model.with_suffix(".litertlm")
    result = export.litefit.rewrite(container)
    # LiteRT-LM goes by the ending.
    rewritten = result.path.rename(result.path.with_suffix(".litertlm"))
    text = "the film starts slowly , but its", " last hour is a real delight ."
    want = token_scores(container, "cpu", *text)
    before = relative_error(want, token_scores(container, "fp16", *text))
    errors = {
        f"rounded against {on}": relative_error(want, token_scores(rewritten, on, *text))
        for on in get_args(Device)
    }
    what = f"in LiteRT-LM, where the original's error in fp16 is {before:.1e}"
    export.check(board, what, errors, result.verdict("litert-lm") == "full")


def main(folder: Path, names: list[str]) -> None:
    board = Scoreboard()
    models = [folder / f"{name}.tflite" for name in names] or sorted(folder.glob("*.tflite"))
    board.check("exports", str(len(models)), bool(models))
    with Accelerator() as accelerator:
        for model in models:
            with tempfile.TemporaryDirectory() as scratch:
                export = Export(model, Litefit(Path(scratch)))
                judge(export, "native", ["--target", "mldrift-native"], accelerator, board)
                judge(export, "native", [], accelerator, board)
                judge(export, "web", ["--target", "mldrift-web"], accelerator, board)
                judge_exactness(export, accelerator, board)
                if model.with_suffix(".litertlm").exists():
                    judge_container(export, board)
    board.exit()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
