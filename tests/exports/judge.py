"""What the quick tests of this folder ask of a result."""

from collections.abc import Sequence
from pathlib import Path

from tests.kit import Accelerator, Call, Litefit, Rewritten, assert_same
from tests.kit.accelerator import BuildName

BUILD_OF: dict[str, BuildName] = {"mldrift-native": "native", "mldrift-web": "web"}


def mended(
    litefit: Litefit,
    accelerator: Accelerator,
    model: Path,
    *flags: str,
    target: str = "mldrift",
    calls: Sequence[Call] | None = None,
    rtol: float = 0,
    gpu_tolerance: float | None = None,
) -> Rewritten:
    """Rewrites `model`, which must end FULL, for good, with the same answers on CPU and GPU."""
    result = litefit.rewrite(model, "--target", target, *flags)
    assert result.verdict(target) == "full"
    assert litefit.rewrite(result.path, "--target", target, *flags).rewrites == []
    assert_same(model, result.path, calls=calls, rtol=rtol)
    run = accelerator.run(
        result.path, build=BUILD_OF.get(target), calls=calls, tolerance=gpu_tolerance
    )
    assert run.ok, run
    return result


def growth(model: Path, result: Rewritten) -> float:
    return result.path.stat().st_size / model.stat().st_size


def skipped(result: Rewritten) -> dict[str, str]:
    """The reason for each rewrite that was passed over."""
    return {entry["name"]: entry["reason"] for entry in result.report["skipped_rewrites"]}
