"""Holds exported models to the CPU's answers in fp16, on the native build.

    python -m tests.bench.half_exports MODEL.tflite...

Beside each lies MODEL.npz, a realistic feed with the keys "SIGNATURE/INPUT". A model that takes an
attention mask also runs with a mask that is full, padded on the left, and padded on the right.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tests.bench.measure import Scoreboard
from tests.kit import Accelerator, Arrays, Call, CpuModel, Litefit, assessment
from tests.kit.accelerator import gpu_call
from tests.kit.gpu_job import GpuCall
from tests.kit.same_outputs import fitted, relative_error

MOST_ERROR = 5e-2
GUARDS = [
    *["fuse-layer-norm", "guard-exponential", "lift-zero", "lower-mask", "mirror-norm"],
    *["rescale", "scale-norm", "split-factor", "sum-as-mean"],
]


def feeds(model: Path, cpu: CpuModel) -> Iterator[Arrays]:
    saved = {key.rpartition("/")[2]: a for key, a in np.load(model.with_suffix(".npz")).items()}
    yield fitted(saved, cpu.inputs(cpu.entries[0]))
    if (mask := saved.get("attention_mask")) is not None:
        places = np.arange(mask.shape[-1])
        for kept in (places >= 0, places >= len(places) // 2, places < len(places) // 2):
            padded = saved | {"attention_mask": kept * np.ones_like(mask)}
            yield fitted(padded, cpu.inputs(cpu.entries[0]))


def worst_error(accelerator: Accelerator, model: Path, calls: list[GpuCall]) -> float:
    """Infinite for a NaN, and for a model that does not run."""
    run = accelerator.execute(model.read_bytes(), "native", "fp16", calls)
    errors = [
        relative_error(want, got[key])
        for call, got in zip(calls, run.outputs, strict=False)
        for key, want in call.like.items()
    ]
    return float(np.nan_to_num(np.max(errors or [np.inf]), nan=np.inf, posinf=np.inf))


def main(models: list[Path]) -> None:
    board = Scoreboard()
    with tempfile.TemporaryDirectory() as folder, Accelerator() as accelerator:
        for model in models:
            cpu = CpuModel(model)
            calls = [gpu_call(cpu, Call(feed)) for feed in feeds(model, cpu)]
            before = worst_error(accelerator, model, calls)
            for flags in (["--target", "mldrift"], []):
                result = Litefit(Path(folder)).rewrite(model, *flags)
                after = worst_error(accelerator, result.path, calls)
                figures = f"{result.verdict('mldrift')}, error {before:.2g} -> {after:.2g}"
                guards = [r["cost"] for r in result.report["rewrites"] if r["name"] in GUARDS]
                added = sum(int(c["bytes_moved"]) + int(c["multiply_adds"]) for c in guards)
                figures += f", guards {added / assessment(result.report, 'mldrift')['work']:+.1%}"
                board.check(" ".join([model.stem, *flags]), figures, after <= MOST_ERROR)
    board.exit()


if __name__ == "__main__":
    main([Path(word) for word in sys.argv[1:]])
