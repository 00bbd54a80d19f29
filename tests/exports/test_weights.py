"""Quantised and float16 weights reach the GPU as they are stored."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from tests.exports.judge import growth, mended
from tests.kit import CASES, Call, CpuModel, Graph, assert_same, assessment

F32 = np.float32
# The CPU rounds the float input of a layer with quantised weights to 8 bits, and the GPU does not.
HYBRID = 3e-2


def per_channel(g, shape, axis=0):
    scales = np.linspace(0.001, 0.004, shape[axis])
    return g.random(shape, np.int8, (scales, [0] * shape[axis], axis))


def dequantized(g, shape, axis=0):
    return g.op("DEQUANTIZE", per_channel(g, shape, axis), dtype=F32, version=5)


def blockwise(g, shape, block):
    rng = np.random.default_rng(0)
    scales = g.constant(rng.uniform(0.01, 0.05, [shape[0], shape[1] // block]).astype(np.float16))
    tensor = g.tensor(shape)
    g.data[tensor.index] = rng.bytes(shape[0] * shape[1] // 2)
    table = g.table.tensors[tensor.index]
    table.type = schema.TensorType.INT4
    table.quantization = schema.QuantizationParametersT(
        detailsType=schema.QuantizationDetails.BlockwiseQuantization,
        details=schema.BlockwiseQuantizationT(scales.index, -1, block),
    )
    return tensor


def spanning(rows, shape=(6,)):
    ids = np.int32([[0, rows - 1, rows // 2, 1, rows - 2, 0], [rows - 1, 2, 3, rows // 3, 0, 5]])
    return [Call({"ids": some.reshape(shape)}) for some in ids]


@pytest.mark.parametrize("rows", [[1], [6], [1, 6], [2, 3]])
@pytest.mark.parametrize("has_bias", [False, True])
def test_weight_only_layers_stay_int8(litefit, accelerator, tmp_path, rows, has_bias):
    g = Graph()
    x, bias = g.input("x", [*rows, 530]), g.random([1301]) if has_bias else None
    y = g.op(
        "FULLY_CONNECTED",
        x,
        dequantized(g, [1301, 530]),
        bias,
        shape=[*rows, 1301],
        keep_num_dims=True,
    )
    model = g.save(tmp_path / "m.tflite", y)
    result = mended(litefit, accelerator, model, rtol=1e-5)
    assert "lift-weights" in result.rewrites
    assert growth(model, result) < 1.05


def test_a_weight_only_product_stays_int8(litefit, accelerator, tmp_path):
    g = Graph()
    x, w = g.input("x", [1, 6, 130]), dequantized(g, [130, 301], axis=1)
    model = g.save(tmp_path / "m.tflite", g.op("BATCH_MATMUL", x, w, shape=[1, 6, 301]))
    assert growth(model, mended(litefit, accelerator, model, rtol=1e-5)) < 1.05


def test_any_other_quantised_constant_stays_int8(litefit, accelerator, tmp_path):
    g = Graph()
    y = g.op("ADD", g.input("x", [200, 130]), dequantized(g, [200, 130]))
    model = g.save(tmp_path / "m.tflite", y)
    result = mended(litefit, accelerator, model)
    assert "lift-dequantized" in result.rewrites
    assert growth(model, result) < 1.05


def test_a_quantised_layer_on_constants_is_not_folded(litefit, accelerator, tmp_path):
    g = Graph()
    fixed = g.op(
        "FULLY_CONNECTED", g.random([4, 32]), per_channel(g, [16, 32]), None, shape=[4, 16]
    )
    model = g.save(tmp_path / "m.tflite", g.op("ADD", g.input("x", [4, 16]), fixed))
    result = mended(litefit, accelerator, model, gpu_tolerance=HYBRID)
    assert "copy-constant-data" in result.rewrites


@pytest.mark.parametrize(("rows", "width", "block"), [(3001, 256, 32), (700, 384, 128)])
def test_a_blockwise_table_stays_int4(litefit, accelerator, tmp_path, rows, width, block):
    g = Graph()
    ids, table = g.input("ids", [6], np.int32), blockwise(g, [rows, width], block)
    model = g.save(
        tmp_path / "m.tflite", g.op("EMBEDDING_LOOKUP", ids, table, shape=[6, width], dtype=F32)
    )
    result = mended(litefit, accelerator, model, calls=spanning(rows))
    assert result.verdict("mldrift", "before") == "fails"
    assert "look-up-blocks" in result.rewrites
    assert growth(model, result) < 1.1


def test_a_blockwise_table_is_mended_outside_the_partition(litefit, accelerator, tmp_path):
    g = Graph()
    ids, table = g.input("ids", [6], np.int32), blockwise(g, [64, 64], 32)
    y = g.op("EMBEDDING_LOOKUP", ids, table, shape=[6, 64], dtype=F32)
    y = g.op("FULLY_CONNECTED", y, blockwise(g, [32, 64], 32), None, shape=[6, 32])
    for _ in range(12):
        y = g.op("TANH", y)
    model = g.save(tmp_path / "m.tflite", y)
    result = litefit.rewrite(model)
    assert result.verdict("mldrift") == "partial"
    assert_same(model, result.path, calls=spanning(64))
    assert accelerator.compile(result.path, "native").verdict == "partial"


def test_a_blockwise_layer_is_for_the_native_build_alone(litefit, accelerator, tmp_path):
    g = Graph()
    y = g.op(
        "FULLY_CONNECTED", g.input("x", [6, 64]), blockwise(g, [32, 64], 32), None, shape=[6, 32]
    )
    model = g.save(tmp_path / "m.tflite", g.op("TANH", y))
    native = mended(litefit, accelerator, model, target="mldrift-native", gpu_tolerance=HYBRID)
    assert native.rewrites == []
    assert not accelerator.run(model, build="web", tolerance=HYBRID).ok

    both = litefit.rewrite(model, "--target", "mldrift")
    assert (both.verdict("mldrift", "before"), both.verdict("mldrift")) == ("fails", "partial")
    assert "blockwise-on-web" in str(assessment(both.report, "mldrift", "before"))
    assert_same(model, both.path)
    assert accelerator.run(both.path, build="native", tolerance=HYBRID).verdict == "partial"


def test_dequantised_blocks_are_never_called_full(litefit, accelerator, tmp_path):
    g = Graph()
    w = g.op("DEQUANTIZE", blockwise(g, [32, 64], 32), dtype=F32, version=3)
    y = g.op("FULLY_CONNECTED", g.input("x", [6, 64]), w, None, shape=[6, 32])
    model = g.save(tmp_path / "m.tflite", y)
    report = litefit.analyze(model, "--target", "mldrift-native")
    assert "blockwise-weights" in str(report)
    assert accelerator.compile(model, "native").verdict != "full"


@pytest.mark.parametrize(("rows", "width"), [(100, 18), (50_000, 16)])
def test_a_float16_table_is_not_copied(litefit, accelerator, tmp_path, rows, width):
    g = Graph()
    table = g.op("DEQUANTIZE", g.random([rows, width], np.float16), dtype=F32, version=3)
    ids = g.input("ids", [1, 6], np.int32)
    model = g.save(tmp_path / "m.tflite", g.op("GATHER", table, ids, shape=[1, 6, width]))
    result = mended(litefit, accelerator, model, calls=spanning(rows, (1, 6)))
    assert "gather-float16" in result.rewrites
    assert not {"DEQUANTIZE", "CONCATENATION"} & set(CpuModel(result.path).op_names)
    # The interpreters that `classic` comes with gather no float16.
    assert "gather-float16" not in litefit.rewrite(model).rewrites


def test_a_lower_version_is_written_beside_the_one_that_is_needed(litefit):
    result = litefit.rewrite(CASES / "quantised" / "fully_connected_version_12.tflite")
    assert "understate-version" in result.rewrites
    file = schema.ModelT.InitFromPackedBuf(result.path.read_bytes(), 0)
    codes = [(code.builtinCode, code.version) for code in file.operatorCodes]
    used = {codes[op.opcodeIndex] for op in file.subgraphs[0].operators}
    layer = schema.BuiltinOperator.FULLY_CONNECTED
    assert (layer, 9) in used
    assert (layer, 12) in set(codes) - used


@pytest.mark.parametrize("case", ["int16_activations", "int8_embedding_head"])
def test_activations_stay_quantised_until_asked(litefit, case):
    result = litefit.rewrite(CASES / "quantised" / f"{case}.tflite", "--target", "mldrift")
    assert result.verdict("mldrift") != "full"
    assert "dequantize" not in result.rewrites
    assert "--dequantize" in str(assessment(result.report, "mldrift")["findings"])


def test_dequantize_keeps_the_clamp_of_an_int16_range(litefit, accelerator, tmp_path):
    g = Graph()
    x = g.op(
        "QUANTIZE", g.input("x", [1, 16]), dtype=np.int16, quantization=(1 / 16384, 0), version=2
    )
    total = g.op("ADD", x, x, version=3, pot_scale_int16=False)
    model = g.save(tmp_path / "m.tflite", g.op("DEQUANTIZE", total, dtype=F32, version=3))
    calls = [Call({"x": np.linspace(-top, top, 16, dtype=F32)[None]}) for top in (1, 1.5, 900)]
    result = mended(litefit, accelerator, model, "--dequantize", calls=calls, rtol=1e-4)
    assert "QUANTIZE" not in CpuModel(result.path).op_names


@pytest.mark.parametrize(("code", "verdict"), [("MUL", "partial"), ("MAXIMUM", "full")])
def test_the_gpu_may_pick_int16_values_but_not_compute(
    litefit, accelerator, tmp_path, code, verdict
):
    g = Graph()
    x, y = (g.input(name, [1, 16], np.int16, (1 / 32768, 0)) for name in "xy")
    model = g.save(tmp_path / "m.tflite", g.op(code, x, y))
    result = litefit.rewrite(model, "--target", "mldrift")
    assert result.verdict("mldrift", "before") == accelerator.run(model, build="web").verdict
    assert result.verdict("mldrift") == accelerator.run(result.path, build="web").verdict == verdict
    assert_same(model, result.path)


def test_float16_activations_that_no_cpu_kernel_takes_are_widened(litefit, accelerator, tmp_path):
    g = Graph()
    half = g.op("CAST", g.input("x", [1, 4, 4, 8]), dtype=np.float16)
    mean = g.op("MEAN", half, [3], shape=[1, 4, 4, 1], keep_dims=True)
    model = g.save(tmp_path / "m.tflite", g.op("CAST", mean, dtype=F32))
    result = litefit.rewrite(model, "--target", "mldrift")
    assert result.verdict("mldrift", "before") == accelerator.compile(model).verdict == "fails"
    assert "widen-float16" in result.rewrites
    x = np.random.default_rng(0).standard_normal([1, 4, 4, 8]).astype(F32)
    (got,) = CpuModel(result.path).run({"x": x}).values()
    np.testing.assert_allclose(got, x.mean(3, keepdims=True), atol=2e-3)
    assert accelerator.run(result.path, tolerance=5e-3).verdict == result.verdict("mldrift")


def test_float16_data_movement_is_judged_truly(litefit, accelerator):
    result = litefit.rewrite(CASES / "quantised" / "shuffle_f16.tflite", "--target", "mldrift")
    assert accelerator.compile(result.path).verdict == result.verdict("mldrift")


@pytest.mark.parametrize("stored", [np.int16, np.int32])
def test_wide_quantised_ports_keep_their_types(stored, litefit, accelerator, tmp_path):
    g = Graph()
    x = g.op(
        "QUANTIZE",
        g.input("x", [1, 64], np.int16, (1e-4, 0)),
        dtype=np.int8,
        quantization=(0.03, 5),
    )
    y = g.op(
        "QUANTIZE",
        g.op("NEG", g.op("DEQUANTIZE", x, dtype=np.float32, version=2)),
        dtype=np.int16,
        quantization=(1.1e-4, 0),
    )
    if stored is np.int32:
        y = g.op("QUANTIZE", y, dtype=stored, quantization=(2e-4, 0))
    model = g.save(tmp_path / "m.tflite", y)
    result = litefit.rewrite(model, "--target", "mldrift", "--dequantize")
    assert result.verdict("mldrift") == "full"
    assert_same(model, result.path, rtol=1.5e-2)
    run = accelerator.run(result.path, tolerance=1.5e-2)
    assert run.ok, run
