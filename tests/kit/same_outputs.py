"""Is a rewritten model a drop-in replacement for its original, on LiteRT's CPU interpreter?"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from litefit.verify.seeded import Call, seeded_calls, unvarying
from litefit.verify.tolerance import distance, magnitude
from tests.kit.interpreter import REFUSALS, Arrays, CpuModel

# "pinned": dynamic dimensions were fixed at their stored sizes. "changed": by any other flag.
Interface = Literal["same", "pinned", "changed"]

# A rewrite that changes the ops may change these.
_DERIVED_METADATA = {"min_runtime_version", "model_control_dependencies", "OfflineMemoryAllocation"}
_SECOND_SIZE = 3
# A rewrite changes which ops XNNPACK takes, and its kernels round otherwise than LiteRT's own: by
# this much, or by one step of a quantised output.
_XNNPACK_ROUNDING = 1e-5


class OriginalDoesNotRun(Exception):
    """There is nothing to compare with."""


@dataclass
class Comparison:
    faults: list[str] = field(default_factory=list)
    max_abs_error: float = 0.0
    # Outputs that were the same on every input, and so show little.
    unvarying: list[str] = field(default_factory=list)

    @property
    def same(self) -> bool:
        return not self.faults


def relative_error(want: npt.NDArray[Any], got: npt.NDArray[Any]) -> float:
    """In the L2 norm."""
    want, got = want.astype(np.float64), got.astype(np.float64)
    return float(np.linalg.norm(want - got) / (np.linalg.norm(want) or 1))


def _interface(model: CpuModel, pinned: bool) -> list[Any]:
    """Until it has run, the interpreter may not know the size of a dynamic output."""
    fields = ["name", "dtype", "quantization", "shape" if pinned else "shape_signature"]
    sides = [model.runtime.get_input_details(), model.runtime.get_output_details()]
    for entry in model.entries:
        sides += [
            [d for _, d in sorted(s.items())] for s in (model.inputs(entry), model.outputs(entry))
        ]
    ports = [[[str(detail[f]) for f in fields] for detail in side] for side in sides]
    return [ports, model.runtime.get_signature_list()]


def losses(before: CpuModel, after: CpuModel, interface: Interface) -> list[str]:
    faults = []
    pinned = interface == "pinned"
    if interface != "changed" and _interface(before, pinned) != _interface(after, pinned):
        faults.append("inputs, outputs or signatures differ")
    if {
        name for name, _ in before.metadata().items() - after.metadata().items()
    } - _DERIVED_METADATA:
        faults.append("metadata lost or changed")
    if before.attachments() != after.attachments():
        faults.append("attached files lost or changed")
    return faults


def _calls(before: CpuModel, after: CpuModel, entry: str | None) -> list[Call]:
    """At the sizes that `after` stores, then at a second size if it has dynamic dimensions."""
    old, new = before.inputs(entry), after.inputs(entry)
    kept = {k: d for k, d in new.items() if k in old and len(d["shape"]) == len(old[k]["shape"])}
    calls = seeded_calls(before, entry, shapes={k: d["shape"] for k, d in kept.items()})
    if not any(-1 in d["shape_signature"] for d in kept.values()):
        return calls
    sizes = {
        k: [_SECOND_SIZE if n < 0 else n for n in d["shape_signature"]] for k, d in kept.items()
    }
    try:
        return calls + seeded_calls(before, entry, 1, sizes)
    except REFUSALS:  # The original itself runs at no other size.
        return calls


def fitted(feed: Arrays, inputs: dict[str, Any]) -> Arrays:
    """`feed`, narrowed and flattened as `inputs` are."""

    def fit(array: npt.NDArray[Any], detail: Any) -> npt.NDArray[Any]:
        array = array.astype(detail["dtype"]) if array.dtype.kind == "i" else array
        declared = tuple(detail["shape_signature"])
        is_stacked = len(declared) == 4 and declared[0] == 1 and array.shape[:1] > (1,)
        return array.reshape(declared) if is_stacked or array.ndim != len(declared) else array

    return {key: fit(array, inputs[key]) for key, array in feed.items() if key in inputs}


def unmerged(array: npt.NDArray[Any], shape: tuple[int, ...]) -> npt.NDArray[Any]:
    """`array` in `shape`, if --narrow-io would declare that as the array's."""
    merged = (*shape[:1], math.prod(shape[1:-2]), *shape[-2:])
    stacked = (1, *shape) if len(shape) < 4 else (1, math.prod(shape[:-2]), *shape[-2:])
    declared = [merged] * (len(shape) > 4) + [stacked] * (shape[:1] > (1,))
    return array.reshape(shape) if array.shape in declared else array


def same_outputs(
    original: Path,
    rewritten: Path,
    *,
    atol: float = 0.0,
    rtol: float = 0.0,
    interface: Interface = "same",
    calls: Sequence[Call] | None = None,
    adapt: Callable[[Arrays], Arrays] | None = None,
) -> Comparison:
    """Compares outputs, interface, metadata and attached files, with XNNPACK and without it.

    An output may differ by atol + rtol * its largest magnitude. `calls` run in order on both
    models; by default they are seeded, for every signature that the result has. `adapt` turns a
    feed of the original into one of the result; by default it is narrowed and flattened to fit.
    """
    comparisons, refusal = [], None
    for xnnpack in (False, True):
        allowed = max(rtol, _XNNPACK_ROUNDING * xnnpack)
        try:
            found = _compare(original, rewritten, xnnpack, atol, allowed, interface, calls, adapt)
        except OriginalDoesNotRun as error:
            refusal = refusal or error
        else:
            comparisons.append(found)
    if refusal and not comparisons:
        raise refusal
    first, *others = comparisons
    first.faults = first.faults or [f"with XNNPACK, {f}" for other in others for f in other.faults]
    return first


def _compare(
    original: Path,
    rewritten: Path,
    xnnpack: bool,
    atol: float,
    rtol: float,
    interface: Interface,
    calls: Sequence[Call] | None,
    adapt: Callable[[Arrays], Arrays] | None,
) -> Comparison:
    try:
        before = CpuModel(original, xnnpack)
    except REFUSALS as error:
        raise OriginalDoesNotRun(str(error)) from error
    try:
        after = CpuModel(rewritten, xnnpack)
    except REFUSALS as error:
        return Comparison([f"the result does not load: {error}"])
    result = Comparison(losses(before, after, interface))
    try:
        if calls is None:
            entries = [entry for entry in before.entries if entry in after.entries]
            calls = [call for entry in entries for call in _calls(before, after, entry)]
        calls = [Call(feed, entry or after.entries[0]) for feed, entry in calls]
        expected = [before.run(*call) for call in calls]
    except REFUSALS as error:
        raise OriginalDoesNotRun(str(error)) from error
    if not calls:
        result.faults.append("no signature in common")

    by_entry = defaultdict(list)
    for (feed, entry), want in zip(calls, expected, strict=True):
        by_entry[entry].append(want)
        try:
            got = after.run(adapt(feed) if adapt else fitted(feed, after.inputs(entry)), entry)
        except REFUSALS as error:
            result.faults.append(f"the result does not run: {error}")
            break
        for key, array in want.items():
            if interface == "changed" and key in got:
                got[key] = unmerged(got[key], array.shape)
            gap = distance(array, got[key]) if key in got else float("inf")
            result.max_abs_error = max(result.max_abs_error, gap)
            steps = xnnpack and before.outputs(entry)[key]["quantization"][0] != 0
            if gap > atol + rtol * magnitude(array) + steps:
                result.faults.append(f"output {key} differs by {gap:g}")
    result.unvarying = [key for results in by_entry.values() for key in unvarying(results)]
    return result


def assert_same(
    original: Path, rewritten: Path, *, unvarying_ok: bool = False, **how: Any
) -> Comparison:
    """Fails unless same_outputs(**how) holds, on inputs that move every output."""
    result = same_outputs(original, rewritten, **how)
    assert result.same, f"{original.name}: {'; '.join(result.faults[:5])}"
    assert unvarying_ok or not result.unvarying, f"{original.name}: {result.unvarying} never vary"
    return result
