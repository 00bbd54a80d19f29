"""The promises, on every model at hand, with the real runtimes as judges."""

import random

import pytest

from tests.kit import CASES, CORPUS, assert_same, assessment
from tests.kit.accelerator import PRECISIONS
from tests.kit.same_outputs import OriginalDoesNotRun
from tests.precision.judge import half_findings

VERDICTS = ["full", "partial", "fails", "wrong"]
SMALL = sorted(CASES.rglob("*.tflite"))
REAL = sorted((CORPUS / "models").glob("*.tflite"))
# A real model takes the software GPU up to ten seconds.
SAMPLE = random.Random(0).sample(REAL, min(len(REAL), 6))

# LiteRT lacks a custom op of each.
DO_NOT_RUN = {
    "emg_on_device_training_3sig",
    "flex_erf_roll",
    "planestrike_flex",
    "sentencepiece_embedder_custom",
}
# A rewrite has nothing to offer these, or only at one target's cost.
# Every other model that is not FULL must be changed.
STAY = {
    *["argmin_ties", "embedding_ids_int64", "embedding_lookup_unit"],
    *["keyword_svdf", "topk_int64_head", "lyra_encoder_f32_vars", "wakeword_okay_nabu_v2"],
    *["int16_activations", "int8_embedding_head", "placeholder_range", "shuffle_f16"],
    *["detection_post_process", "fused_lstm"],
}
# With no range given, nothing follows the state that counts up to 400,000, and the power spectrum
# gets only a warning.
OVERFLOWS_FP16 = {"big_state", "log_power"}
# Their values fit fp16, but its rounding changes a ranking, a code, or single outputs by 0.04.
NEED_MORE_DIGITS = {
    "basic_pitch",
    "lyra_quantizer_2sig",
    "nms_variable_size",
    "recommender_history10",
}
# The CPU rounds its float input to 8 bits, and the GPU does not.
HYBRID = ["dynamic_range_residual", "fully_connected_version_12", "int8_fully_connected_flattens"]
# In fp32, the GPU does not round what is cast to float16.
TOLERANCES = dict.fromkeys(HYBRID, 3e-2) | {"shuffle_f16": 1e-3}
# The GPU computes these in float, and the CPU's rounding builds up beyond any useful tolerance.
DEEPLY_QUANTISED = {"movenet_lightning_int8", "ssd_fpnlite_int8_rank5", "style_transfer_int8"}


def models(sampled):
    absent = pytest.mark.skip(reason=f"needs the real models, and {CORPUS} has none")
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
    if model.stem == "movenet_lightning_int8":
        # It costs `classic` a few tiny ops.
        assert result.verdict("mldrift") == "full"
        before, after = (assessment(result.report, "classic", when) for when in ("before", "after"))
        assert 0.9 < before["gpu_work_share"] < after["gpu_work_share"] + 0.01 < 1

    served = remote.rewrite(model)
    assert served.report == result.report
    assert served.path.read_bytes() == result.path.read_bytes()
    assert litefit.rewrite(result.path).path.read_bytes() == result.path.read_bytes()
    is_full = {result.verdict(target, "before") for target in ("mldrift", "classic")} == {"full"}
    guards = {"fuse-layer-norm", "scale-norm", "sum-as-mean", "guard-exponential"}
    if is_full and guards & set(result.rewrites):
        assert half_findings(result.report, "before")
    else:
        assert bool(result.rewrites) == (not is_full and model.stem not in STAY)
    assert not {result.verdict("mldrift"), result.verdict("classic")} & {"wrong"}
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
@pytest.mark.parametrize("precision", PRECISIONS)
def test_the_accelerator_does_what_the_report_says(model, precision, litefit, accelerator):
    result = litefit.rewrite(model, "--target", "mldrift", "--precision", precision)
    if model.stem in DEEPLY_QUANTISED or (
        model.stem in OVERFLOWS_FP16 | NEED_MORE_DIGITS and precision == "fp16"
    ):
        run = accelerator.compile(result.path)
    else:
        run = accelerator.run(result.path, precision, tolerance=TOLERANCES.get(model.stem))
    assert run.verdict == result.verdict("mldrift"), run
    assert run.gpu_ops == assessment(result.report, "mldrift")["gpu_ops"], run
