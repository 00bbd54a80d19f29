"""Each case of goals.tsv must end as its row says, by the real runtimes."""

import csv

import pytest

from tests.conformance.measured import rows
from tests.kit import CASES, CpuModel, assert_same, assessment, seeded_calls
from tests.kit.accelerator import BUILDS, PRECISIONS, TOLERANCES, gpu_call
from tests.kit.corpus import find_case
from tests.kit.reference import reference, saved_call, worst_error
from tests.kit.same_outputs import fitted, relative_error
from tests.precision.judge import half_findings
from tests.state.carrying import cpu_error, gpu_error

with (CASES / "goals.tsv").open() as file:
    GOALS = {row["case"]: row for row in csv.DictReader(file, delimiter="\t")}

# As measured, in fp32: SwiftShader's SIN alone is off by more than the usual tolerance.
ON_WEB = {"exporters/columns_of_dynamic_batch": 2e-4}
# The interpreter cannot run the original, so tests/ops/test_custom.py holds it to TensorFlow.
FLEX = ["ops/flex_erf_roll"]
STATEFUL = [case for case, row in GOALS.items() if "--state-as-io" in row["flags"]]


def calls_for(model):
    cpu = CpuModel(model)
    return [*seeded_calls(cpu, cpu.entries[0], 2), *filter(None, [saved_call(model, cpu)])]


def without_remedies(report, target):
    """Only a rewrite tries them."""
    found = assessment(report, target)
    return found | {"findings": [finding | {"remedy": ""} for finding in found["findings"]]}


@pytest.mark.parametrize(
    "case",
    [case for case, row in GOALS.items() if "full" in row["want"] and case not in STATEFUL + FLEX],
)
def test_ends_wholly_and_rightly_on_the_gpu(case, litefit, accelerator):
    model, widened = find_case(case), float(GOALS[case]["tolerance"] or 0)
    want, flags = GOALS[case]["want"], GOALS[case]["flags"].split()
    if "--target" not in flags:
        flags = ["--target", "mldrift,classic" if want == "full both" else "mldrift", *flags]
    target = flags[1].removesuffix(",classic")
    result = litefit.rewrite(model, *flags)
    assert {result.verdict(each) for each in flags[1].split(",")} == {"full"}
    assert not half_findings(result.report, target=target)
    if want == "full small":
        assert result.path.stat().st_size <= 1.1 * model.stat().st_size
        assert not {"copy-table", "one-hot"} & set(result.rewrites)
    assert litefit.rewrite(result.path, *flags).path.read_bytes() == result.path.read_bytes()
    fresh = litefit.analyze(result.path, *(flags if "--input-range" in flags else flags[:2]))
    assert without_remedies(fresh, target) == without_remedies(result.report, target)

    calls = calls_for(model)
    interface = "changed" if result.report["interface_changes"] else "same"
    assert interface == "same" or {"--narrow-io", "--pin-shapes"} & set(flags)
    assert_same(model, result.path, calls=calls, rtol=max(1e-5, 2 * widened), interface=interface)
    original, rewritten = CpuModel(model), CpuModel(result.path)
    jobs = [gpu_call(original, call) for call in calls]
    jobs = [job._replace(feed=fitted(job.feed, rewritten.inputs(job.entry))) for job in jobs]
    for job in jobs:
        got = CpuModel(result.path).run(job.feed)
        assert all(
            relative_error(want, got[k]) <= max(1e-5, widened) for k, want in job.like.items()
        )
    for build in ["native"] if target == "mldrift-native" else BUILDS:
        for precision in PRECISIONS:
            run = accelerator.execute(result.path.read_bytes(), build, precision, jobs)
            assert run.ok, run
            for job, got in zip(jobs, run.outputs, strict=True):
                worst = max(relative_error(want, got[key]) for key, want in job.like.items())
                coarse = ON_WEB.get(case, 0) * (build == "web")
                assert worst <= max(TOLERANCES[precision], widened, coarse), run


@pytest.mark.parametrize("case", STATEFUL)
def test_carries_its_state_on_the_gpu(case, litefit, accelerator):
    model = find_case(case)
    result = litefit.rewrite(model, "--target", "mldrift", *GOALS[case]["flags"].split())
    assert result.verdict("mldrift") == "full"
    cpu = CpuModel(model)
    calls = seeded_calls(cpu, cpu.entries[0], 20)
    assert max(cpu_error(model, result, calls, xnnpack) for xnnpack in (False, True)) <= 1e-5
    for build in BUILDS:
        for precision, tolerance in TOLERANCES.items():
            assert gpu_error(model, result, calls, accelerator, build, precision) <= tolerance


@pytest.mark.parametrize("case", [case for case, row in GOALS.items() if row["want"] == "true"])
def test_the_verdict_is_true(case, litefit, accelerator):
    result = litefit.rewrite(find_case(case), "--target", "mldrift", *GOALS[case]["flags"].split())
    # test_promises.py holds such a result to the error that was measured in fp16.
    precision = "fp32" if rows().get(case, {}).get("fp16_error") else None
    run = accelerator.run(result.path, precision, build="native")
    assert run.verdict == result.verdict("mldrift")


@pytest.mark.parametrize("case", [case for case, row in GOALS.items() if row["want"] == "right"])
def test_ends_right_wherever_it_runs(case, litefit, accelerator):
    model = find_case(case)
    calls = reference(model, seeded=0)
    for flags in ([], ["--target", "mldrift"]):
        result = litefit.rewrite(model, *flags)
        assert result.verdict("mldrift") in ("full", "partial")
        for build in BUILDS:
            for precision in PRECISIONS:
                run = accelerator.execute(result.path.read_bytes(), build, precision, calls)
                assert worst_error(calls, run.outputs) <= TOLERANCES[precision], run
