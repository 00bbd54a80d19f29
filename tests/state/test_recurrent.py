"""Fused LSTM, RNN and SVDF ops become plain ones, whose state the caller carries."""

from functools import partial

import pytest

from tests.exports.judge import skipped
from tests.kit import CpuModel, assessment, seeded_calls
from tests.kit.accelerator import BUILDS
from tests.state import layers
from tests.state.carrying import cpu_error, gpu_error

FLAGS = ("--target", "mldrift", "--state-as-io")
RELU, RELU6 = 1, 3


def of(make, *kinds, **options):
    return lambda path: make(path, *kinds, **options)


LSTM, RNN, BOTH, SVDF = (
    partial(of, make) for make in (layers.lstm, layers.rnn, layers.both_ways, layers.svdf)
)
FLOAT = {
    "lstm": LSTM(cell_clip=0.3),
    "lstm_batch": LSTM(batch=3, fused_activation_function=RELU6),
    "lstm_time_major": LSTM("coupled", batch=2, time_major=True),
    "lstm_projected": LSTM("peepholes", batch=2, outputs=3, proj_clip=0.2),
    "lstm_normalised": LSTM("norms", "peepholes", "coupled", batch=2),
    "lstm_of_one_step": LSTM(steps=1),
    "lstm_cell": LSTM("norms", batch=2, steps=0),
    "lstm_both_ways": BOTH("LSTM", "peepholes"),
    "lstm_both_ways_merged": BOTH("LSTM", "side", "weighed", merge_outputs=True, time_major=True),
    "lstm_both_ways_stacked": BOTH("LSTM", "side", "coupled"),
    "rnn": RNN(batch=2, fused_activation_function=layers.TANH),
    "rnn_cell": RNN(steps=0, fused_activation_function=RELU),
    "rnn_both_ways": BOTH("RNN", "side", "weighed", merge_outputs=True),
    "rnn_both_ways_stacked": BOTH("RNN", "side", time_major=True),
    "svdf": SVDF(batch=2, rank=2, fused_activation_function=RELU),
    "svdf_of_one_age": SVDF(ages=1),
}
INT8_WEIGHTS = {
    "lstm": LSTM("int8", "peepholes", batch=2, outputs=4),
    "lstm_asymmetric": LSTM("int8", asymmetric_quantize_inputs=True),
    "rnn": RNN("int8", fused_activation_function=layers.TANH),
    "svdf": SVDF("int8"),
}


def unrolled(litefit, model, *flags):
    result = litefit.rewrite(model, *FLAGS, *flags)
    assert result.verdict("mldrift") == "full"
    assert litefit.rewrite(result.path, *FLAGS, *flags).rewrites == []
    cpu = CpuModel(model)
    return result, seeded_calls(cpu, cpu.entries[0], 20)


@pytest.mark.parametrize("name", FLOAT)
def test_twenty_calls_match(name, litefit, accelerator, tmp_path):
    model = FLOAT[name](tmp_path / "m.tflite")
    result, calls = unrolled(litefit, model)
    for xnnpack in (False, True):
        assert cpu_error(model, result, calls, xnnpack) < 1e-5
    for build in BUILDS:
        assert gpu_error(model, result, calls[:2], accelerator, build, "fp32") < 1e-4
        assert gpu_error(model, result, calls[:2], accelerator, build, "fp16") < 2e-2


@pytest.mark.parametrize("name", INT8_WEIGHTS)
def test_int8_weights_stay_small(name, litefit, accelerator, tmp_path):
    model = INT8_WEIGHTS[name](tmp_path / "m.tflite")
    result, calls = unrolled(litefit, model)
    assert "int8" in {
        d["dtype"].__name__ for d in CpuModel(result.path).runtime.get_tensor_details()
    }
    assert cpu_error(model, result, calls) < 1e-3
    # These round the activations otherwise than the fused op, or not at all.
    assert cpu_error(model, result, calls, xnnpack=True) < 2e-2
    assert gpu_error(model, result, calls[:2], accelerator, "native", "fp16") < 2e-2


def test_integer_activations_need_dequantize(litefit, accelerator, tmp_path):
    model = layers.integer_svdf(tmp_path / "m.tflite")
    kept = litefit.rewrite(model, *FLAGS)
    assert "SVDF" in CpuModel(kept.path).op_names
    assert "--dequantize" in skipped(kept)["dequantize-recurrent"]
    result, calls = unrolled(litefit, model, "--dequantize")
    assert cpu_error(model, result, calls) < 1e-2
    assert gpu_error(model, result, calls, accelerator, "native", "fp16") < 2e-2


def test_without_the_flag_the_report_suggests_it(litefit, tmp_path):
    result = litefit.rewrite(layers.lstm(tmp_path / "m.tflite"), "--target", "mldrift")
    assert result.rewrites == []
    findings = assessment(result.report, "mldrift")["findings"]
    assert any("Rewrite with --state-as-io" in finding["remedy"] for finding in findings)


@pytest.mark.parametrize(
    ("options", "flags", "reason"),
    [
        ({"steps": 2000}, [], "20000 ops"),
        ({}, ["--exact-only"], "--exact-only"),
        ({"fused_activation_function": 5}, [], "activation"),
    ],
)
def test_what_stays_is_named(options, flags, reason, litefit, tmp_path):
    model = layers.lstm(tmp_path / "m.tflite", **options)
    result = litefit.rewrite(model, *FLAGS, *flags)
    assert result.path.read_bytes() == model.read_bytes()
    assert reason in skipped(result)["unroll-recurrent"]


def test_the_steps_share_their_weights(litefit, tmp_path):
    def growth(units):
        model = layers.lstm(tmp_path / "m.tflite", steps=50, units=units)
        return litefit.rewrite(model, *FLAGS).path.stat().st_size - model.stat().st_size

    assert abs(growth(128) - growth(8)) < 100


@pytest.mark.parametrize(
    ("name", "flags"), [("recommender_rnn", []), ("keyword_svdf", ["--dequantize"])]
)
def test_real_model(name, flags, litefit, accelerator, corpus):
    model = corpus / "models" / f"{name}.tflite"
    result, calls = unrolled(litefit, model, *flags)
    assert cpu_error(model, result, calls) < 1e-4
    assert gpu_error(model, result, calls, accelerator, "native", "fp32") < 1e-4
