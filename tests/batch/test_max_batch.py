"""--max-batch on LiteRT's interpreter and accelerator."""

import numpy as np
import pytest

from tests.kit import CASES, Call, CpuModel, Graph, assert_same
from tests.kit.interpreter import operators

BATCH = CASES / "batch"
FLAGS = ("--max-batch", "4")
CONV = {"stride_w": 1, "stride_h": 1}
DYNAMIC_SIZES = [1, 3, 4, 8, 10]


def calls_at(model, sizes):
    """The first dynamic dimension of each input is the batch; any other gets 5."""
    rng = np.random.default_rng(0)

    def sample(detail, rows):
        dims = iter([rows, 5, 5])
        shape = [next(dims) if n < 0 else n for n in detail["shape_signature"]]
        if detail["dtype"] == np.float32:
            return rng.standard_normal(shape).astype(np.float32)
        return rng.integers(0, 50, shape).astype(detail["dtype"])

    inputs = CpuModel(model).inputs("serving_default")
    return [Call({key: sample(d, rows) for key, d in inputs.items()}) for rows in sizes]


def split(litefit, model, *flags, atol=0.0, **how):
    """Splits, compares at several sizes, and sees that a second run changes nothing."""
    result = litefit.rewrite(model, *FLAGS, *flags)
    assert "split-batch" in result.rewrites
    assert_same(model, result.path, atol=atol, calls=calls_at(model, DYNAMIC_SIZES), **how)
    assert (
        litefit.rewrite(result.path, *FLAGS, *flags).path.read_bytes() == result.path.read_bytes()
    )
    return result


def input_shapes(model, code):
    ops = operators(model.read_bytes())
    return [g.Tensors(op.Inputs(0)).ShapeAsNumpy().tolist() for name, g, op in ops if name == code]


def test_independent_rows_run_in_chunks_wholly_on_the_accelerator(litefit, accelerator):
    model = BATCH / "independent_rows.tflite"
    result = split(litefit, model)
    assert [shape[0] for shape in input_shapes(result.path, "CONV_2D")] == [4, 4, 2]
    original = CpuModel(model)
    (conv,) = (op for name, _, op in operators(original.data) if name == "CONV_2D")
    weights = original.runtime.get_tensor(conv.Inputs(1)).tobytes()
    assert result.path.read_bytes().count(weights) == 1
    assert accelerator.run(result.path).ok
    (entry,) = result.report["batch_splits"]
    before, after = (int(entry[f"peak_activation_bytes_{when}"]) for when in ("before", "after"))
    assert before >= 10 * 32 * 32 * 16 * 4
    assert 0.4 * before <= after < 0.5 * before


def test_a_mean_over_the_batch_is_weighted_by_chunk(litefit, accelerator):
    result = split(litefit, BATCH / "mean_over_batch.tflite", atol=1e-5)
    assert accelerator.run(result.path).ok
    fidelity = {entry["name"]: entry["fidelity"] for entry in result.report["rewrites"]}
    assert fidelity["split-batch"] == "FIDELITY_ROUNDING"


def test_exact_only_takes_the_mean_of_the_whole(litefit):
    result = split(litefit, BATCH / "mean_over_batch.tflite", "--exact-only")
    assert max(shape[0] for shape in input_shapes(result.path, "CONV_2D")) == 4


def test_a_dynamic_batch_loops_and_the_report_names_the_way_out(litefit, accelerator):
    result = split(litefit, BATCH / "dynamic_rows.tflite")
    assert "WHILE" in CpuModel(result.path).op_names
    assert any("--input-shape" in warning for warning in result.report["warnings"])
    assert result.verdict("mldrift") == result.verdict("classic") == "partial"
    run = accelerator.run(result.path)
    assert run.verdict == "partial" and not run.unchecked, run


def test_a_pinned_batch_needs_no_loop(litefit, accelerator):
    model = BATCH / "dynamic_rows.tflite"
    result = litefit.rewrite(model, *FLAGS, "--input-shape", "x=9,32,32,3")
    assert [shape[0] for shape in input_shapes(result.path, "CONV_2D")] == [4, 4, 1]
    assert_same(model, result.path, interface="changed", atol=1e-5)
    assert accelerator.run(result.path).ok


def test_coupled_rows_are_refused_by_name(litefit, tmp_path):
    output = tmp_path / "out.tflite"
    done = litefit.run("rewrite", BATCH / "coupled_rows.tflite", "-o", output, *FLAGS)
    assert done.returncode == 2
    assert "MEAN" in done.stderr
    assert not output.exists()


def test_a_small_batch_is_left_alone(litefit):
    model = BATCH / "independent_rows.tflite"
    assert litefit.rewrite(model, "--max-batch", "10").path.read_bytes() == model.read_bytes()


def times(rows, factor):
    return -1 if rows < 0 else rows * factor


def batch_off_the_first_axis(g, n):
    x = g.op("TRANSPOSE", g.input("x", [n, 3, 5]), [1, 2, 0], shape=[3, 5, n])
    product = g.op("BATCH_MATMUL", g.input("w", [3, 2, 5]), x, shape=[3, 2, n])
    return [product, g.op("SUM", product, [0], shape=[2, n])]


def rows_merged_with_time(g, n):
    x = g.op("TRANSPOSE", g.input("x", [n, 3, 6]), [1, 0, 2], shape=[3, n, 6])
    flat = g.reshape(x, [times(n, 3), 6])
    y = g.op("FULLY_CONNECTED", flat, g.random([2, 6]), None, shape=[times(n, 3), 2])
    return [g.reshape(y, [3, n, 2])]


def second_input_is_time_major(g, n):
    x = g.input("x", [n, 3, 2])
    mask = g.op("TRANSPOSE", g.op("TANH", g.input("mask", [3, n])), [1, 0], shape=[n, 3])
    return [g.op("MUL", x, g.op("EXPAND_DIMS", mask, -1, shape=[n, 3, 1]))]


def weights_are_an_input(g, n):
    w, bias = g.input("w", [6, 10]), g.input("bias", [10])
    y = g.op("BATCH_MATMUL", g.input("x", [n, 6]), w, shape=[n, 10])
    return [g.op("ADD", y, bias)]


def two_towers(g, n):
    return [g.op("TANH", g.input("x", [n, 3])), g.op("LOGISTIC", g.input("y", [n, 2]))]


def lookup_and_slices(g, n):
    rows = g.op("GATHER", g.random([50, 4]), g.input("ids", [n, 6], np.int32), shape=[n, 6, 4])
    masks = {"begin_mask": 1, "end_mask": 1} if n < 0 else {}
    bounds = [0, -1], [max(n, 0), 0], [1, 1]
    last = g.op("STRIDED_SLICE", rows, *bounds, shape=[n, 4], shrink_axis_mask=2, **masks)
    head = g.op("SLICE", rows, [0, 0, 0], [n, 2, 4], shape=[n, 2, 4])
    return [
        g.op("SOFTMAX", last, beta=1.0),
        g.op("CONCATENATION", head, rows, shape=[n, 8, 4], axis=1),
    ]


def every_final_reduction(g, n):
    x = g.op("TANH", g.input("x", [n, 3, 2]))
    codes = ["SUM", "MEAN", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"]
    loss = g.op("SQUARE", g.op("MEAN", x, [0, 1, 2], shape=[]))
    kept = g.op("SUM", x, [0, 2], shape=[1, 3, 1], keep_dims=True)
    return [x, loss, kept, *(g.op(code, x, [0], shape=[3, 2]) for code in codes)]


def integer_mean(g, n):
    x = g.input("x", [n, 3], np.int32)
    square = g.op("MUL", x, x)
    return [g.op(code, square, [0], shape=[3]) for code in ("MEAN", "SUM")]


def quantized(g, n):
    x = g.op("QUANTIZE", g.input("x", [n, 3]), dtype=np.int8, quantization=(0.02, 3))
    y = g.op("ADD", x, x, quantization=(0.05, -1), version=2)
    return [y, *(g.op(code, y, [0], shape=[3], version=2) for code in ("REDUCE_MAX", "MEAN"))]


def dilated_convolution(g, n):
    x = g.input("x", [n, 4, 4, 2])
    blocks = [2, 2], [[0, 0], [0, 0]]
    spread = g.op("SPACE_TO_BATCH_ND", x, *blocks, shape=[times(n, 4), 2, 2, 2])
    y = g.op("CONV_2D", spread, g.random([2, 2, 2, 2]), g.random([2]), shape=spread.shape, **CONV)
    return [g.op("BATCH_TO_SPACE_ND", y, *blocks, shape=x.shape)]


def size_of(g, x, axis):
    shape = g.op("SHAPE", x, shape=[len(x.shape)], dtype=np.int32, out_type=2)
    return g.op("STRIDED_SLICE", shape, [axis], [axis + 1], [1], shape=[], shrink_axis_mask=1)


def pack(g, *sizes):
    return g.op("PACK", *sizes, shape=[len(sizes)], values_count=len(sizes))


def shape_arithmetic(g, n):
    x = g.input("x", [n, -1, 6])
    rows, steps = size_of(g, x, 0), size_of(g, x, 1)
    flat = g.op("RESHAPE", x, pack(g, g.op("MUL", rows, steps), 6), shape=[-1, 6])
    y = g.op("FULLY_CONNECTED", flat, g.random([2, 6]), None, shape=[-1, 2])
    y = g.op("RESHAPE", y, pack(g, rows, steps, 2), shape=[n, -1, 2])
    token = g.op("TILE", g.random([1, 1, 2]), pack(g, rows, 1, 1), shape=[n, 1, 2])
    return [g.op("CONCATENATION", token, y, shape=[n, -1, 2], axis=1)]


def vaguely_recorded_fill(g, n):
    x = g.input("x", [n, 3])
    shape = g.op("SHAPE", x, shape=[2], dtype=np.int32, out_type=2)
    ones = g.op("FILL", shape, 1.0, shape=[-1, -1], dtype=np.float32)
    both = g.op("CONCATENATION", ones, x, shape=[-1, -1], axis=1)
    return [g.op("FULLY_CONNECTED", both, g.random([2, 6]), None, shape=[n, 2])]


def many_inputs(g, n):
    total = g.input("x", [n, 1])
    for k in range(70):
        total = g.op("MAXIMUM", total, g.input(f"feature{k}", [n, 1]))
    return [total]


def one_constant_per_row(g, n):
    return [g.op("MUL", g.op("TANH", g.input("x", [n, 3])), g.random([n, 3]))]


def upsampling(g, n):
    shape = [n, 4, 4, 3]
    x, weights = g.input("x", [n, 2, 2, 2]), g.random([3, 2, 2, 2])
    strides = {"stride_w": 2, "stride_h": 2}
    return [g.op("TRANSPOSE_CONV", shape, weights, x, shape=shape, dtype=np.float32, **strides)]


def time_major_input(g, n):
    x = g.op("TRANSPOSE", g.input("x", [6, n, 2]), [1, 0, 2], shape=[n, 6, 2])
    x = g.reshape(x, [n, 6, 1, 2])
    return [g.op("CONV_2D", x, g.random([2, 3, 1, 2]), g.random([2]), shape=x.shape, **CONV)]


def recurrent_state(g, n):
    state = g.tensor([n, 3])
    g.table.tensors[state.index].isVariable = True
    weights = g.random([3, 2]), g.random([3, 3]), g.random([3])
    x = g.input("x", [n, 2])
    return [g.op("RNN", x, *weights, state, shape=[n, 3], fused_activation_function=4)]


EITHER = [
    batch_off_the_first_axis,
    rows_merged_with_time,
    second_input_is_time_major,
    weights_are_an_input,
    two_towers,
    lookup_and_slices,
    every_final_reduction,
    integer_mean,
    quantized,
    dilated_convolution,
    time_major_input,
]
PATTERNS = [
    *((pattern, rows) for pattern in EITHER for rows in (10, -1)),
    *((pattern, 10) for pattern in (one_constant_per_row, upsampling, recurrent_state)),
    (shape_arithmetic, -1),
    (many_inputs, -1),
    (vaguely_recorded_fill, -1),
]


@pytest.mark.parametrize(("pattern", "rows"), PATTERNS)
def test_the_chunks_give_what_the_whole_gives(litefit, tmp_path, pattern, rows):
    g = Graph()
    model = g.save(tmp_path / "m.tflite", *pattern(g, rows))
    result = split(litefit, model, atol=1e-5)
    sliced = {name for entry in result.report["batch_splits"] for name in entry["inputs"]}
    assert sliced == set(CpuModel(model).inputs("serving_default")) - {"w", "bias"}


def test_a_loop_still_broadcasts_one_row_and_takes_an_empty_batch(litefit, tmp_path):
    g = Graph()
    model = g.save(tmp_path / "m.tflite", g.op("SUB", g.input("x", [-1, 2]), g.input("y", [-1, 2])))
    result = split(litefit, model)
    rng = np.random.default_rng(0)
    calls = [
        Call({"x": rng.random((x, 2), np.float32), "y": rng.random((y, 2), np.float32)})
        for x, y in [(10, 1), (1, 9), (5, 5)]
    ]
    assert_same(model, result.path, calls=calls)

    # Python cannot fetch an empty tensor that was sized at run time, so this reads its shape.
    runtime = CpuModel(result.path).runtime
    for port in runtime.get_input_details():
        runtime.resize_tensor_input(port["index"], [0, 2])
    runtime.allocate_tensors()
    runtime.invoke()
    assert runtime.get_output_details()[0]["shape"].tolist() == [0, 2]
