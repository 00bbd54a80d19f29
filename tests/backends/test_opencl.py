"""The delegate that Maven ships, on OpenCL: where it differs from `classic`."""

import numpy as np
import pytest

from tests.kit import CASES, Call, CpuModel, Graph, assert_same, assessment
from tests.kit.accelerator import gpu_call
from tests.kit.gpu_job import GpuCall
from tests.kit.reference import is_right, reference
from tests.precision.formulas import dense, reduce
from tests.sweep.subjects import OPENCL

BUILD = "android-opencl"


def select(g, shape):
    x, y = g.input("x", shape), g.input("y", shape)
    return [g.op("SELECT_V2", g.op("GREATER", x, 0.0, dtype=bool), y, x, dtype=np.float32)]


def mirror_pad(g, shape):
    amounts = g.constant(np.int32([[0, 0], [1, 1], [0, 1], [0, 0]]))
    padded = [shape[0], shape[1] + 2, shape[2] + 1, shape[3]]
    return [g.op("MIRROR_PAD", g.input("x", shape), amounts, shape=padded)]


def padded_blocks(g, shape):
    blocks = [shape[0], shape[1] * 2, shape[2] * 2, shape[3] // 4]
    x = g.op("DEPTH_TO_SPACE", g.input("x", shape), block_size=2, shape=blocks)
    amounts = g.constant(np.int32([[0, 0], [0, 0], [0, 0], [0, 1]]))
    return [g.op("PAD", x, amounts, shape=[*blocks[:3], blocks[3] + 1])]


def padded_layer(g, shape):
    """With more than 32 channels, since the kernel for small layers skips the spare ones."""
    weights = g.constant(np.ones([38, 1, 1, shape[3]], np.float32))
    bias = g.constant(np.zeros(38, np.float32))
    window = {"stride_h": 1, "stride_w": 1, "shape": [*shape[:3], 38]}
    x = g.op("CONV_2D", g.input("x", shape), weights, bias, **window)
    amounts = g.constant(np.int32([[0, 0], [0, 0], [0, 0], [0, 1]]))
    return g.op("PAD", x, amounts, shape=[*shape[:3], 39])


def half_unread(g, shape):
    halves = [g.tensor([*shape[:3], shape[3] // 2], np.float32) for _ in range(2)]
    first = g.add("SPLIT", [3, g.input("x", shape)], halves, num_splits=2)[0]
    return first, g.op("ADD", g.op("TANH", first), g.op("ABS", first))


def summed_shares(g, shape):
    shares = g.op("SOFTMAX", g.input("x", shape), beta=1.0)
    return [g.op("SUM", shares, g.constant(np.int32([3])), keep_dims=True, shape=[*shape[:3], 1])]


@pytest.mark.parametrize(
    ("form", "shape", "shift", "rule"),
    [
        (select, [1, 4, 2, 6], 0, "select-first-column"),
        (select, [1, 5, 8], 0, "select-first-column"),
        (select, [3, 2, 7, 8], 0, "select-first-column"),
        (mirror_pad, [2, 4, 3, 6], 0, "mirror-pad-batch"),
        (mirror_pad, [3, 5, 2, 8], 0, "mirror-pad-batch"),
        (padded_blocks, [1, 4, 2, 8], 0, "spare-channels-padded"),
        (half_unread, [1, 4, 2, 8], 0, "unread-result"),
        (summed_shares, [1, 4, 2, 6], -200, "spare-channels-nan"),
        (summed_shares, [1, 9, 5, 13], -200, "spare-channels-nan"),
    ],
)
def test_a_fault_is_found_and_mended(form, shape, shift, rule, litefit, accelerator, tmp_path):
    g, random = Graph(), np.random.default_rng(0)
    model = g.save(tmp_path / "m.tflite", *form(g, shape))
    names = "xy" if form is select else "x"
    feed = {name: random.standard_normal(shape, np.float32) + shift for name in names}
    calls = [gpu_call(CpuModel(model), Call(feed))]
    assert not is_right(accelerator, model.read_bytes(), BUILD, "fp32", calls)
    result = litefit.rewrite(model, "--target", OPENCL)
    assert rule in {
        found["id"] for found in assessment(result.report, OPENCL, "before")["findings"]
    }
    assert result.verdict(OPENCL) == "full"
    assert accelerator.compile(result.path.read_bytes(), BUILD).verdict == "full"
    assert is_right(accelerator, result.path.read_bytes(), BUILD, "fp32", calls)


@pytest.mark.parametrize("name", ["ops/scatter_runtime", "harm/atan2_of_zeros"])
def test_a_select_that_a_rewrite_adds_does_no_harm(name, litefit, accelerator):
    model = CASES / f"{name}.tflite"
    result, calls = litefit.rewrite(model), reference(model)
    assert result.verdict("mldrift") == "full"
    assert is_right(accelerator, result.path.read_bytes(), BUILD, "fp32", calls)


@pytest.mark.parametrize("shape", [[1, 4, 2, 8], [1, 3, 5, 3]])
def test_a_nan_stays_out_of_a_padded_channel(shape, litefit, accelerator, tmp_path):
    g, x = Graph(), np.ones(shape, np.float32)
    model = g.save(tmp_path / "m.tflite", padded_layer(g, shape))
    x[0, 0, 0, 0] = np.nan
    calls = [gpu_call(CpuModel(model), Call({"x": x}))]

    def padding(path):
        (output,) = accelerator.execute(path.read_bytes(), BUILD, "fp32", calls).outputs[0].values()
        return output[..., -1]

    assert np.isnan(padding(model)).any()
    result = litefit.rewrite(model)
    assert result.verdict("classic") == "full"
    assert not padding(result.path).any()


def test_a_model_that_starts_only_in_fp32_stays_right_there(litefit, accelerator, tmp_path):
    g, shape = Graph(), [1, 4, 2, 8]
    sums = g.op("CUMSUM", g.input("x", shape), g.constant(np.int32(3)))
    model = g.save(tmp_path / "m.tflite", g.op("ATAN2", sums, g.input("y", shape)))
    x, y = np.random.default_rng(0).integers(-1, 2, [2, *shape]).astype(np.float32)
    calls = [gpu_call(CpuModel(model), Call({"x": x, "y": y}))]
    for path in (model, litefit.rewrite(model).path):
        assert is_right(accelerator, path.read_bytes(), BUILD, "fp32", calls)


def test_it_reads_no_external_weights(litefit, accelerator):
    model = CASES / "harm" / "external_int8_weights.tflite"
    found = assessment(litefit.analyze(model, "--target", OPENCL), OPENCL)["findings"]
    assert "external-unread" in {finding["id"] for finding in found}
    call = GpuCall(
        "serving_default",
        dict(np.load(model.with_suffix(".npz"))),
        dict(np.load(model.with_suffix(".expected.npz"))),
    )
    assert "Invoke failed" in accelerator.execute(model.read_bytes(), BUILD, "fp32", [call]).error


def flat_rows(g, source, width):
    """Each gives [1, 64, width], and rows that are flat for a flat input."""
    if source == "channels":
        y = dense(g, g.input("x", [1, width, 64]), np.eye(64) * 0.37 + np.eye(64, k=1) * 0.2)
        return g.op("TRANSPOSE", y, [0, 2, 1], shape=[1, 64, width])
    x = g.op("MUL", g.input("x", [1, 64, width]), np.float32(0.37))
    if source == "layers":
        return dense(g, dense(g, x, np.eye(width) * 0.9), np.eye(width)[::-1])
    if source == "far":
        for step in range(20):
            x = g.op("ABS", g.op("ADD", x, np.float32(step / 7)))
    return g.op("ADD", x, g.op("ABS", x)) if source == "sum" else x


@pytest.mark.parametrize("flags", [(), ("--input-range", "x=0,255"), ("--precision", "fp32")])
@pytest.mark.parametrize("is_fused", [False, True])
@pytest.mark.parametrize(
    ("source", "width"), [("input", 48), ("sum", 75), ("channels", 48), ("layers", 48), ("far", 48)]
)
def test_a_flat_row_is_normalised(source, width, is_fused, flags, litefit, accelerator, tmp_path):
    g = Graph()
    x = flat_rows(g, source, width)
    centre = reduce(g, "MEAN", x, [2])
    d = g.op("SUB", x, centre)
    squares = g.op("MUL", d, d) if is_fused else g.op("SQUARED_DIFFERENCE", x, centre)
    root = g.op("RSQRT", g.op("ADD", reduce(g, "MEAN", squares, [2]), np.float32(1e-5)))
    model = g.save(tmp_path / "m.tflite", g.op("MUL", d, root))
    flat = np.linspace(0, 255, 64, dtype=np.float32).reshape(1, 64, 1).repeat(width, axis=2)
    feed = {"x": flat.transpose(0, 2, 1).copy() if source == "channels" else flat}

    def on_gpu(path):
        calls = [gpu_call(CpuModel(model), Call(feed))]
        (output,) = accelerator.execute(path.read_bytes(), BUILD, "fp32", calls).outputs[0].values()
        return np.frombuffer(output, np.float32)

    assert np.isnan(on_gpu(model)).any() == is_fused
    result = litefit.rewrite(model, *flags)
    assert ("centre-rows" in result.rewrites) == is_fused
    assert "norm-flat-rows" not in str(assessment(result.report, "classic"))
    np.testing.assert_allclose(on_gpu(result.path), 0, atol=0.03)


@pytest.mark.parametrize(
    ("shape", "axis"), [([1, 24], 1), ([1, 9, 7], 1), ([2, 512], 1), ([1, 6, 5], 2)]
)
def test_a_mask_is_counted_in_one_window(shape, axis, litefit, accelerator, tmp_path):
    g = Graph()
    mask = g.op("CAST", g.op("GREATER", g.input("x", shape), 0.0, dtype=bool), dtype=np.float32)
    model = g.save(tmp_path / "m.tflite", g.op("CUMSUM", mask, np.int32(axis)))
    result = litefit.rewrite(model)
    assert "count-in-window" in result.rewrites
    assert_same(model, result.path)
    for build, precision in ((BUILD, "fp32"), ("native", "fp16"), ("web", "fp16")):
        assert (run := accelerator.run(result.path, precision, build=build)).ok, run
