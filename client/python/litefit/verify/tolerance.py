"""When two results count as the same."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]

# Shares of a tensor's largest magnitude.
CPU = 1e-4
GPU = {"fp32": 1e-3, "fp16": 5e-2}
FLOAT16_WEIGHTS = 2e-2
# The GPU and --dequantize leave out the rounding after each quantised op.
QUANTISED = 5e-2
# Or this many times what one step of noise in its inputs does to a quantised model on the CPU.
SPREADS = 3
# Below this magnitude, rounding follows the values that went in, not those that came out.
_LEAST_SCALE = 0.05


def distance(want: Array, got: Array) -> float:
    """The largest difference. NaN equals NaN, and is infinitely far from all else."""
    if want.shape != got.shape or want.dtype.kind != got.dtype.kind:
        return float("inf")
    if np.array_equal(want, got, equal_nan=want.dtype.kind == "f"):
        return 0.0
    if want.dtype.kind in "SUO":
        return float("inf")
    differs = (want != got) & ~((want != want) & (got != got))
    wide = np.complex128 if want.dtype.kind == "c" else np.float64
    gap = np.abs(want[differs].astype(wide) - got[differs].astype(wide))
    return float(np.nan_to_num(gap, nan=np.inf, posinf=np.inf).max())


def magnitude(array: Array) -> float:
    """The largest finite magnitude."""
    if array.dtype.kind not in "fiuc":
        return 0.0
    finite = array[np.isfinite(array)]
    return float(np.abs(finite if array.dtype.kind == "c" else finite * 1.0).max(initial=0))


@dataclass(frozen=True)
class Gap:
    # The largest difference, as a share of the tensor's scale.
    share: float
    tolerable: bool
    # Such as "differs by 0.5, or 12% of its largest value".
    words: str


def _words(want: Array, got: Array, gap: float, share: float, inexact: bool) -> str:
    if want.shape != got.shape or want.dtype.kind != got.dtype.kind:
        return f"is {got.dtype}{list(got.shape)}, not {want.dtype}{list(want.shape)}"
    if not inexact:
        return f"differs in {np.count_nonzero(want != got)} of its {want.size} values"
    if np.isinf(gap):
        where = np.flatnonzero((want != got) & ~(np.isnan(want) & np.isnan(got)))
        at = where[~np.isfinite(want.flat[where] - got.flat[where])][0]
        return f"holds {got.flat[at]:.6g} in place of {want.flat[at]:.6g}"
    return f"differs by {gap:.3g}, or {percent(share)} of its largest value"


def percent(share: float) -> str:
    return f"{float(f'{100 * share:.2g}'):g}%" if share >= 1e-6 else "0.0001%"


def measure(want: Array, got: Array, tolerance: float, quantised: bool) -> Gap:
    """Indices and flags must be equal. A quantised value may be off by one step in any case."""
    gap = distance(want, got)
    share = gap / max(magnitude(want), _LEAST_SCALE)
    inexact = quantised or want.dtype.kind in "fc"
    tolerable = gap <= quantised or (inexact and share <= tolerance)
    return Gap(share, tolerable, "" if tolerable else _words(want, got, gap, share, inexact))
