"""Holds a rewritten model to the CPU's answers, in fp16 on both builds."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from tests.kit import Accelerator, Arrays, Call, CpuModel, Litefit, Rewritten, assessment
from tests.kit.accelerator import BUILDS, gpu_call
from tests.kit.cli import Report
from tests.kit.gpu_job import GpuCall
from tests.kit.same_outputs import relative_error

MLDRIFT = ("--target", "mldrift")


def half_findings(report: Report, when: str = "", target: str = "mldrift") -> dict[str, Report]:
    findings = assessment(report, target, when)["findings"]
    return {f["id"]: f for f in findings if f["certainty"] != "CERTAINTY_UNSPECIFIED"}


def gpu_errors(accelerator: Accelerator, model: Path, job: GpuCall) -> list[float]:
    """For each build. NaN counts as infinite."""
    errors = []
    for build in BUILDS:
        run = accelerator.execute(model.read_bytes(), build, "fp16", [job])
        assert run.ok, run
        gaps = [relative_error(want, run.outputs[0][key]) for key, want in job.like.items()]
        errors.append(np.nan_to_num(np.max(gaps), nan=np.inf))
    return errors


def assert_mended(
    litefit: Litefit,
    accelerator: Accelerator,
    model: Path,
    feed: Arrays,
    *flags: str,
    cpu_tolerance: float = 1e-5,
    left: Collection[str] = (),
) -> Rewritten:
    result = litefit.rewrite(model, *MLDRIFT, *flags)
    assert half_findings(result.report, "before")
    assert result.verdict("mldrift") == "full"
    assert set(half_findings(result.report)) <= set(left)
    again = litefit.rewrite(result.path, *MLDRIFT, *flags)
    assert again.path.read_bytes() == result.path.read_bytes()

    job = gpu_call(CpuModel(model), Call({key: a.astype(np.float32) for key, a in feed.items()}))
    for xnnpack in (False, True):
        got = CpuModel(result.path, xnnpack=xnnpack).run(job.feed)
        assert all(relative_error(want, got[k]) <= cpu_tolerance for k, want in job.like.items())
    assert max(gpu_errors(accelerator, result.path, job)) <= 1e-2
    return result
