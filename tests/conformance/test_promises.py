"""The promises, on every model at hand, with the real runtimes as judges."""

import random

import pytest

from tests.conformance.measured import REAL, SMALL, ending, error_on_gpu, name_of, rows
from tests.kit import assert_same, assessment
from tests.kit.accelerator import PRECISIONS, VERDICTS
from tests.kit.interpreter import REFUSALS, operators
from tests.kit.reference import reference
from tests.kit.same_outputs import OriginalDoesNotRun
from tests.precision.judge import half_findings

MEASURED = rows()
# A real model takes the software GPU up to ten seconds.
SAMPLE = random.Random(0).sample(REAL, min(len(REAL), 6))


def custom_ops(model):
    found = (op for name, _, op in operators(model.read_bytes()) if name == "CUSTOM")
    return {bytes(op.CustomOptionsAsNumpy()) for op in found}


def contradictions(report):
    """The findings that no rewrite is said to mend, on a target that the advice makes FULL."""
    advice = report.get("suggestion", {"promises": [], "single_targets": []})
    promises = [p for each in [advice, *advice["single_targets"]] for p in each["promises"]]
    full = {p["target"].split("-")[0] for p in promises if p["verdict"] == "VERDICT_FULL"}
    return [
        finding["id"]
        for target in full
        for finding in assessment(report, target)["findings"]
        if finding["severity"] != "SEVERITY_WARNING" and "No rewrite" in finding["remedy"]
    ]


def models(sampled):
    real = [
        pytest.param(m, id=m.stem, marks=[pytest.mark.sweep] * (sampled and m not in SAMPLE))
        for m in REAL
    ]
    small = [pytest.param(m, id=m.stem) for m in SMALL]
    return small + real


def test_every_measured_model_is_at_hand(corpus):
    assert set(MEASURED) == set(map(name_of, SMALL + REAL))


@pytest.mark.parametrize("model", models(sampled=False))
def test_same_answers_same_bytes_and_nothing_left_to_do(model, litefit, remote):
    result = litefit.rewrite(model)
    for target in ("mldrift", "classic"):
        before, after = result.verdict(target, "before"), result.verdict(target)
        assert VERDICTS.index(after) <= VERDICTS.index(before)
    assert ending(result).items() <= MEASURED[name_of(model)].items()
    assert not contradictions(result.report)

    served = remote.rewrite(model)
    assert served.report == result.report
    assert served.path.read_bytes() == result.path.read_bytes()
    assert litefit.rewrite(result.path).path.read_bytes() == result.path.read_bytes()
    is_full = {result.verdict(target, "before") for target in ("mldrift", "classic")} == {"full"}
    if is_full and result.rewrites:
        assert half_findings(result.report, "before")
    if not result.rewrites:
        assert result.path.read_bytes() == model.read_bytes()
        return
    if "unresolved-custom-op" in {
        f["id"] for f in assessment(result.report, "mldrift")["findings"]
    }:
        # LiteRT cannot run the original either, so the custom ops are all that can be compared.
        with pytest.raises(REFUSALS):
            reference(model)
        assert set() < custom_ops(result.path) <= custom_ops(model)
        return
    exact = all(r["fidelity"] == "FIDELITY_EXACT" for r in result.report["rewrites"])
    # Seeded indices always reach the top of their range, so their maximum never varies.
    steady = model in REAL or model.stem == "gather_batch_axis_constant"
    try:
        assert_same(model, result.path, atol=0 if exact else 1e-5, unvarying_ok=steady)
    except OriginalDoesNotRun:
        # Its custom ops were all replaced; tests/ops/test_custom.py holds that to TensorFlow.
        assert custom_ops(model) and not custom_ops(result.path)


@pytest.mark.parametrize("model", models(sampled=True))
@pytest.mark.parametrize("precision", PRECISIONS)
def test_the_accelerator_does_what_the_report_says(model, precision, litefit, accelerator):
    result = litefit.rewrite(model, "--target", "mldrift", "--precision", precision)
    if error := MEASURED[name_of(model)][f"{precision}_error"]:
        found = error_on_gpu(result.path, precision, accelerator)
        assert found == pytest.approx(float(error), rel=0.5)
        run = accelerator.compile(result.path)
    else:
        run = accelerator.run(result.path, precision)
    assert run.verdict == result.verdict("mldrift"), run
    assert run.gpu_ops == assessment(result.report, "mldrift")["gpu_ops"], run
