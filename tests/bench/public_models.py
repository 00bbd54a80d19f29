"""Rewrites each model of a folder for `mldrift`, and holds the verdict to the real accelerator.

    python -m tests.bench.public_models FOLDER_OR_MODEL...

Each gets the flags that change the interface, and --dequantize only if that makes it FULL.
A file NAME.flags beside a model has more, such as an --input-shape.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from tests.kit import (
    Accelerator,
    Arrays,
    Call,
    CpuModel,
    Litefit,
    Rewritten,
    assessment,
    seeded_calls,
)
from tests.kit.accelerator import BUILDS, PRECISIONS, gpu_call
from tests.kit.gpu_job import GpuCall
from tests.kit.interpreter import REFUSALS
from tests.kit.same_outputs import fitted, relative_error
from tests.state.carrying import carried

FLAGS = [
    "--target",
    "mldrift",
    "--pin-shapes",
    "--state-as-io",
    "--narrow-io",
    "--require-full-gpu",
]


def worst(wanted: list[Arrays], got: list[Arrays], renamed: dict[str, str]) -> float:
    errors = [
        relative_error(array.ravel(), other[renamed[key]].ravel())
        for want, other in zip(wanted, got, strict=True)
        for key, array in want.items()
    ]
    return float(np.max(errors))


def judge(model: Path, result: Rewritten, accelerator: Accelerator) -> list[str]:
    """The relative L2 errors from the original's CPU outputs, over three calls in a row."""
    original, mended = CpuModel.on_any_kernels(model), CpuModel.on_any_kernels(result.path)
    entry = original.entries[0]
    pinned = mended.inputs(entry).values()
    shapes = {
        key: detail["shape"]
        for key, was in original.inputs(entry).items()
        for detail in pinned
        if detail["name"] == was["name"] and len(detail["shape"]) == len(was["shape"])
    }
    calls = seeded_calls(original, entry, shapes=shapes)
    wanted = [original.run(*call) for call in calls]
    # Without a signature, ports go by position.
    inputs, outputs = (
        dict(zip(ports(original, entry), ports(original if entry else mended, entry), strict=False))
        for ports in (CpuModel.inputs, CpuModel.outputs)
    )
    feeds = [{inputs[key]: array for key, array in call.feed.items()} for call in calls]
    calls = [Call(fitted(feed, mended.inputs(entry)), entry) for feed in feeds]
    jobs: list[GpuCall] = []

    def on_cpu(call: Call) -> Arrays:
        jobs.append(gpu_call(mended, call))
        return jobs[-1].like

    cells = [f"CPU {worst(wanted, carried(result, calls, on_cpu), outputs):.1e}"]
    for build in BUILDS:
        for precision in PRECISIONS:
            run = accelerator.execute(mended.data, build, precision, jobs)
            error = f"{worst(wanted, run.outputs, outputs):.1e}" if run.outputs else run.error[:200]
            cells.append(f"{build} {precision} {run.verdict} {error}")
    return cells


def main() -> None:
    paths = map(Path, sys.argv[1:])
    models = [m for p in paths for m in (sorted(p.glob("*.tflite")) if p.is_dir() else [p])]
    with tempfile.TemporaryDirectory() as folder, Accelerator() as accelerator:
        litefit = Litefit(Path(folder))
        for model in models:
            own = model.with_suffix(".flags")
            flags = FLAGS + (own.read_text().split() if own.exists() else [])
            result, lossy = litefit.rewrite(model, *flags), ""
            if (
                result.status
                and not (other := litefit.rewrite(model, *flags, "--dequantize")).status
            ):
                result, lossy = other, " with --dequantize"
            found = assessment(result.report, "mldrift")
            verdicts = f"{result.verdict('mldrift', 'before')} -> {result.verdict('mldrift')}"
            try:
                cells = judge(model, result, accelerator)
            except REFUSALS as error:
                cells = [f"the CPU does not run it: {str(error).splitlines()[0][:80]}"]
            placed = f"{verdicts} {found['gpu_ops']}/{found['total_ops']}{lossy}"
            print(" | ".join([model.stem, placed, *cells]), flush=True)


if __name__ == "__main__":
    main()
