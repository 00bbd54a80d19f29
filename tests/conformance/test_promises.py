"""The promises, on every model at hand, with the real runtimes as judges."""

import random

import pytest

from tests.kit import CASES, SHARED, assert_same, assessment
from tests.kit.same_outputs import OriginalDoesNotRun

VERDICTS = ["full", "partial", "fails", "wrong"]
SMALL = sorted(CASES.rglob("*.tflite"))
REAL = sorted((SHARED / "models").glob("*.tflite"))
# A real model takes the software GPU up to ten seconds.
SAMPLE = random.Random(0).sample(REAL, min(len(REAL), 6))

# LiteRT lacks a custom op of each.
DO_NOT_RUN = {
    "emg_on_device_training_3sig",
    "planestrike_flex",
    "sentencepiece_embedder_custom",
}
# The GPU computes these in float, and the CPU's rounding builds up beyond any useful tolerance.
DEEPLY_QUANTISED = {"movenet_lightning_int8", "ssd_fpnlite_int8_rank5", "style_transfer_int8"}


def models(sampled):
    absent = pytest.mark.skip(reason=f"needs the real models, and {SHARED} has none")
    real = [
        pytest.param(m, id=m.stem, marks=[pytest.mark.sweep] * (sampled and m not in SAMPLE))
        for m in REAL
    ]
    small = [pytest.param(m, id=m.stem) for m in SMALL]
    return small + (real or [pytest.param(None, id="real", marks=absent)])


@pytest.mark.parametrize("model", models(sampled=False))
def test_same_answers_same_bytes_and_nothing_left_to_do(model, litefit, remote):
    result = litefit.rewrite(model)
    for target in ("mldrift", "classic"):
        before, after = result.verdict(target, "before"), result.verdict(target)
        assert VERDICTS.index(after) <= VERDICTS.index(before)

    served = remote.rewrite(model)
    assert served.report == result.report
    assert served.path.read_bytes() == result.path.read_bytes()
    assert litefit.rewrite(result.path).path.read_bytes() == result.path.read_bytes()
    if not result.rewrites:
        assert result.path.read_bytes() == model.read_bytes()
    elif model.stem in DO_NOT_RUN:
        with pytest.raises(OriginalDoesNotRun):
            assert_same(model, model)
    else:
        exact = all(r["fidelity"] == "FIDELITY_EXACT" for r in result.report["rewrites"])
        # Seeded indices always reach the top of their range, so their maximum never varies.
        steady = model in REAL or model.stem == "gather_batch_axis_constant"
        assert_same(model, result.path, atol=0 if exact else 1e-5, unvarying_ok=steady)


@pytest.mark.parametrize("model", models(sampled=True))
def test_the_accelerator_does_what_the_report_says(model, litefit, accelerator):
    result = litefit.rewrite(model, "--target", "mldrift", "--precision", "fp32")
    judge = accelerator.compile if model.stem in DEEPLY_QUANTISED else accelerator.run
    run = judge(result.path)
    assert run.verdict == result.verdict("mldrift"), run
    if run.verdict != "fails":
        assert run.gpu_ops == assessment(result.report, "mldrift")["gpu_ops"], run
