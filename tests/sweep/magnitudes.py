"""Random graphs on inputs of any magnitude from 1e-6 to 1e4, with their ranges given."""

import itertools
import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tests.kit import Accelerator, Arrays, Call, CpuModel, Litefit, assessment
from tests.kit.accelerator import BuildName, gpu_call
from tests.kit.interpreter import REFUSALS
from tests.sweep.case import Case
from tests.sweep.envelope import Envelope
from tests.sweep.promises import Fault, Outcome
from tests.sweep.random_models import random_case

_TARGET = ["--target", "mldrift"]
_ATTEMPTS_PER_SEED = 64
# The listing prints six digits.
_PRINTED = 1e-5


def _scaled(case: Case, rng: random.Random) -> Case:
    """The second feed lies at the ends of the range."""
    feeds: list[Arrays] = [{}, {}]
    flags = [_TARGET]
    for key, first in case.feeds[0].items():
        arrays = [feed[key] for feed in case.feeds]
        if first.dtype.kind == "f":
            size = 10 ** rng.uniform(-6, 4)
            arrays = [size * np.clip(first, -3, 3) / 3, size * np.sign(arrays[1])]
            arrays = [np.asarray(array, first.dtype) for array in arrays]
        for feed, array in zip(feeds, arrays, strict=True):
            feed[key] = array
        if first.dtype != np.int8:
            ends = float(np.min(arrays)), float(np.max(arrays))
            flags.append(["--input-range", f"{key}={ends[0]!r},{ends[1]!r}"])
    return replace(case, feeds=feeds, flags=flags)


def scaled_case(seed: int) -> Case:
    """On the CPU, its values are finite throughout."""
    for attempt in itertools.count(seed * _ATTEMPTS_PER_SEED):
        case = _scaled(random_case(attempt), random.Random(attempt))
        try:
            arrays = [array for trace in case.traces for array in trace.values()]
        except REFUSALS:
            continue
        if all(array.size and np.isfinite(array).all() for array in arrays):
            return case
    raise AssertionError


def bounds(case: Case, model: Path, litefit: Litefit) -> Iterator[tuple[str, float, float, Any]]:
    """For each tensor that the analysis bounds: its name, its bounds and what the CPU gave."""
    listing = litefit.analyze(model, "--verbose", *case.words)["input"]["listing"]
    for index, tensor in enumerate(listing["subgraphs"][0]["tensors"]):
        ends = re.search(r"from (\S+) to (\S+)", tensor["details"])
        if ends and index in case.traces[0]:
            values = np.stack([trace[index] for trace in case.traces])
            yield tensor["info"]["name"], float(ends[1]), float(ends[2]), values


def unsound(case: Case, model: Path, litefit: Litefit) -> Iterator[Fault]:
    for name, least, most, values in bounds(case, model, litefit):
        low, high = float(values.min()), float(values.max())
        if low < least - _PRINTED * abs(least) or high > most + _PRINTED * abs(most):
            yield Fault(
                "unsound", f"{name} goes from {low:g} to {high:g}, not {least:g} to {most:g}"
            )


def judge_magnitudes(
    case: Case, folder: Path, accelerator: Accelerator, builds: Sequence[BuildName]
) -> Outcome:
    """`Outcome.after` has the report's verdict, or "warned", and whether the GPU stayed finite."""
    litefit, model = Litefit(folder), folder / "original.tflite"
    model.write_bytes(case.model)
    result = litefit.rewrite(model, *case.words)
    data = result.path.read_bytes()
    outcome = Outcome([*unsound(case, model, litefit)], changed=data != case.model)
    if litefit.rewrite(result.path, *case.words).path.read_bytes() != data:
        outcome.faults.append(Fault("second run", str(result.rewrites)))
    cpu = CpuModel(data)
    calls = [gpu_call(cpu, Call(feed)) for feed in case.feeds]
    if outcome.changed and (miss := Envelope(case, "fp32").miss([call.like for call in calls])):
        outcome.faults.append(Fault("changed answer", f"{result.rewrites}: {miss}"))

    findings = assessment(result.report, "mldrift")["findings"]
    said = result.verdict("mldrift")
    if said == "full" and any(f["certainty"] == "CERTAINTY_POSSIBLE" for f in findings):
        said = "warned"
    finite = True
    for build in builds if said in ("full", "warned", "wrong") else ():
        run = accelerator.execute(data, build, "fp16", calls)
        if all(np.isfinite(array).all() for arrays in run.outputs for array in arrays.values()):
            continue
        finite = False
        if said == "full":
            outcome.faults.append(Fault(f"not finite, {build}", str(result.rewrites), [build]))
    outcome.after = (said, "finite" if finite else "not finite")
    return outcome
