"""TFLite_Detection_PostProcess, written out under --require-full-gpu."""

import numpy as np
import pytest
from flatbuffers import flexbuffers

from tests.exports.judge import skipped
from tests.kit import Call, CpuModel, Graph, assert_same, seeded_calls
from tests.kit.accelerator import gpu_call

FLAGS = ("--target", "mldrift", "--require-full-gpu")
CLASSES = 3


def detector(path, boxes, span=1, quantised=False, **options):
    g, rng = Graph(), np.random.default_rng(0)
    anchors = np.hstack([rng.uniform(0.3, 0.7, [boxes, 2]), rng.uniform(0.2, 0.5, [boxes, 2])])
    inputs = [g.input("codes", [1, boxes, 4]), g.input("scores", [1, boxes, CLASSES + 1])]
    if quantised:
        inputs = [g.op("QUANTIZE", x, dtype=np.uint8, quantization=(1 / 32, 128)) for x in inputs]
        inputs.append(g.constant(np.uint8(anchors * 256), (1 / 256, 0)))
    else:
        inputs.append(g.constant(np.float32(anchors * span)))
    outputs = [g.tensor([]) for _ in range(4)]
    g.add("TFLite_Detection_PostProcess", inputs, outputs)
    usual = {"max_detections": 8, "max_classes_per_detection": 1, "num_classes": CLASSES}
    usual |= {"y_scale": 10.0, "x_scale": 8.0, "h_scale": 5.0, "w_scale": 4.0}
    usual |= {"nms_score_threshold": 0.0, "nms_iou_threshold": 0.3}
    g.table.operators[-1].customOptions = list(flexbuffers.Dumps(usual | options))
    return g.save(path / "m.tflite", *outputs)


def call(boxes, seed):
    """fp16 holds these scores, and many are equal."""
    rng = np.random.default_rng(seed)
    scores = np.float32(rng.integers(-32, 32, [1, boxes, CLASSES + 1]) / 32)
    return Call({"codes": rng.standard_normal([1, boxes, 4], np.float32), "scores": scores})


@pytest.mark.parametrize(
    ("boxes", "how"),
    [
        (30, {}),
        (5, {"nms_score_threshold": -np.inf, "nms_iou_threshold": 1.0}),
        (30, {"nms_score_threshold": 0.9, "span": 320}),
        (30, {"nms_score_threshold": 2.0}),
        (3000, {"quantised": True}),
    ],
)
def test_the_same_detections(boxes, how, litefit, accelerator, tmp_path):
    model = detector(tmp_path, boxes, **how)
    result = litefit.rewrite(model, *FLAGS)
    assert result.verdict("mldrift") == "full"
    assert litefit.rewrite(result.path, *FLAGS).rewrites == []
    calls = [call(boxes, seed) for seed in range(10)]
    original = CpuModel(model)
    for mended in (CpuModel(result.path), CpuModel(result.path, xnnpack=True)):
        for each in calls:
            want, got = original.run(*each), mended.run(*each)
            count = int(want["output_3"][0])
            assert got["output_3"] == count
            for key in ("output_0", "output_1", "output_2"):
                assert got[key].shape == want[key].shape
                np.testing.assert_allclose(got[key][0, :count], want[key][0, :count], 1e-5, 1e-4)
                assert not got[key][0, count:].any()
    run = accelerator.run(result.path, calls=calls[:2])
    assert run.ok, run


@pytest.mark.parametrize(
    ("how", "flags", "reason"),
    [
        ({}, FLAGS[:2], "--require-full-gpu"),
        ({"use_regular_nms": True}, FLAGS, "several classes"),
        ({"max_detections": 10**9}, FLAGS, "100 detections"),
        ({"num_classes": 9}, FLAGS, "not understood"),
    ],
)
def test_what_stays_is_named(how, flags, reason, litefit, tmp_path):
    model = detector(tmp_path, 30, **how)
    result = litefit.rewrite(model, *flags)
    assert result.path.read_bytes() == model.read_bytes()
    assert reason in skipped(result)["unroll-detections"]


def test_a_real_detector_picks_as_the_cpu_does_from_the_same_scores(litefit, accelerator, corpus):
    model = corpus / "models" / "ssd_fpnlite_int8_rank5.tflite"
    partly, wholly = litefit.rewrite(model, *FLAGS[:2]), litefit.rewrite(model, *FLAGS)
    assert_same(model, wholly.path, atol=1e-5, unvarying_ok=True)
    cpu = CpuModel(model)
    jobs = [gpu_call(cpu, each) for each in seeded_calls(cpu, cpu.entries[0], 1)]
    want, got = (
        accelerator.execute(result.path.read_bytes(), "native", "fp32", jobs)
        for result in (partly, wholly)
    )
    assert (want.verdict, got.verdict) == ("partial", "full")
    for key, array in want.outputs[0].items():
        np.testing.assert_allclose(got.outputs[0][key], array, atol=1e-5)
