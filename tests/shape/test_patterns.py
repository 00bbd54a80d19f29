"""Each shape rewrite on the real runtimes: equal values on the CPU, and right ones on the GPU."""

import numpy as np
import pytest

from tests.kit import Graph, assert_same

INT8 = (0.05, 3)
PATTERNS = {}


def pattern(rewrite, *flags, atol=0.0):
    def register(draw):
        PATTERNS[draw.__name__] = (draw, rewrite, flags, atol)

    return register


def mldrift_pattern(rewrite, **how):
    """For types and ops that classic has no form of."""
    return pattern(rewrite, "--target", "mldrift", **how)


@pattern("lift-elementwise")
def constant_varies_on_first_axis(g):
    return g.op("MUL", g.input("x", [5, 8]), g.random([5, 8]))


@pattern("lift-elementwise")
def rank5_broadcast(g):
    x = g.reshape(g.input("x", [6, 20]), [2, 3, 4, 5, 1])
    return g.reshape(g.op("SUB", x, g.random([4, 1, 6]), version=3), [24, 30])


@pattern("expand-operand")
def broadcast_along_alternate_axes(g):
    x = g.reshape(g.input("x", [1, 24]), [2, 1, 3, 1, 4])
    y = g.reshape(g.input("y", [1, 6]), [1, 2, 1, 3, 1])
    return g.reshape(g.op("MUL", x, y), [12, 12])


@pattern("restore-rank")
def quantised_unequal_ranks(g):
    x = g.input("x", [1, 5, 8], np.int8, INT8)
    return g.op("ADD", x, g.input("y", [5, 8], np.int8, (0.02, 0)), version=2)


@pattern("lift-region")
def region_with_harmless_ops_inside(g):
    x = g.op("ADD", g.input("x", [5, 8]), g.random([5, 8]))
    return g.op("MUL", g.op("TANH", g.op("ABS", x)), g.random([5, 8]))


@mldrift_pattern("swap-operands")
def integer_constant_minus_x(g):
    return g.op("SUB", g.random([1, 1, 3, 4], np.int32), g.input("x", [1, 1, 3, 4], np.int32))


@pattern("shrink-constant")
def constant_of_equal_elements(g):
    return g.op("ADD", g.input("x", [5, 8]), np.full([5, 8], 2, np.float32))


@pattern("restore-rank")
def runtime_scalar(g):
    x = g.input("x", [1, 4, 6])
    return g.op("MUL", x, g.op("REDUCE_MAX", x, [0, 1, 2], shape=[]))


@pattern("lift-reduction")
def maximum_over_alternate_axes(g):
    x = g.reshape(g.input("x", [12, 12]), [2, 3, 2, 3, 4])
    return g.op("REDUCE_MAX", x, [0, 2, 4], shape=[3, 3])


@pattern("lift-float-sum", atol=1e-6)
def mean_over_first_axis(g):
    return g.op("MEAN", g.input("x", [5, 8]), [0], shape=[1, 8], keep_dims=True)


@pattern("plain-slice")
def slice_with_every_mask(g):
    masks = {"shrink_axis_mask": 1, "ellipsis_mask": 2, "new_axis_mask": 4}
    bounds = [1, 0, 0, 1], [2, 0, 0, 7], [1, 1, 1, 2]
    x = g.input("x", [3, 4, 8])
    return g.op("STRIDED_SLICE", x, *bounds, shape=[4, 1, 3], version=6, **masks)


@pattern("plain-slice")
def slice_going_backwards(g):
    return g.op("STRIDED_SLICE", g.input("x", [4, 7]), [0, 5], [4, 0], [1, -2], shape=[4, 3])


@pattern("plain-slice")
def slice_of_five_axes(g):
    x = g.reshape(g.input("x", [27, 9]), [3] * 5)
    return g.reshape(g.op("SLICE", x, [1, 0, 1, 0, 1], [2] * 5, shape=[2] * 5, version=5), [4, 8])


@pattern("lift-pad")
def pad_of_rank_3(g):
    return g.op("PAD", g.input("x", [3, 4, 5]), [[1, 0], [0, 2], [1, 1]], shape=[4, 6, 7])


@pattern("pad-as-concat")
def pad_of_a_first_axis_of_1(g):
    paddings = [[1, 1], [0, 0], [1, 0], [0, 0]]
    return g.op("PAD", g.input("x", [1, 3, 4, 5]), paddings, shape=[3, 3, 5, 5])


@pattern("reorder-as-gather")
def symmetric_mirror_pad(g):
    paddings = [[0, 0], [2, 1], [0, 0]]
    return g.op("MIRROR_PAD", g.input("x", [1, 4, 8]), paddings, shape=[1, 7, 8], mode=1)


@mldrift_pattern("reverse-inner-axis")
def reverse_of_an_odd_last_axis(g):
    return g.op("REVERSE_V2", g.input("x", [4, 7]), [1], shape=[4, 7])


@pattern("broadcast-as-tile")
def broadcast_to(g):
    return g.op("BROADCAST_TO", g.input("x", [3, 1]), [2, 3, 4], shape=[2, 3, 4], version=2)


@mldrift_pattern("tile-flags-as-floats")
def broadcast_mask(g):
    mask = g.op("GREATER", g.input("x", [1, 1, 4]), 0.0, dtype=bool)
    wide = g.op("BROADCAST_TO", mask, [1, 3, 4], shape=[1, 3, 4], version=2)
    return g.op("SELECT", wide, g.input("a", [1, 3, 4]), g.input("b", [1, 3, 4]), dtype=np.float32)


@pattern("blocks-as-transpose")
def space_to_batch(g):
    x = g.input("x", [2, 5, 6, 4])
    return g.op("SPACE_TO_BATCH_ND", x, [2, 3], [[1, 0], [1, 2]], shape=[12, 3, 3, 4])


@pattern("blocks-as-transpose")
def batch_to_space(g):
    x = g.input("x", [12, 3, 3, 4])
    return g.op("BATCH_TO_SPACE_ND", x, [2, 3], [[1, 0], [1, 2]], shape=[2, 5, 6, 4])


@pattern("lift-concat")
def pack_to_rank_5(g):
    x = g.input("x", [1, 3, 4, 8], np.int8, INT8)
    packed = g.op("PACK", x, x, shape=[1, 3, 4, 2, 8], values_count=2, axis=3, version=2)
    return g.reshape(packed, [1, 3, 8, 8])


@pattern("split-as-slices")
def split_joined_in_another_order(g):
    halves = g.add(
        "SPLIT",
        [3, g.input("x", [1, 2, 3, 8])],
        [g.tensor([1, 2, 3, 4]) for _ in "ab"],
        1,
        num_splits=2,
    )
    return g.op("TANH", g.op("CONCATENATION", *halves[::-1], shape=[1, 2, 3, 8], axis=3))


@pattern("lower-transpose")
def transpose_that_reverses_six_axes(g):
    x = g.reshape(g.input("x", [12, 36]), [2, 3, 2, 3, 4, 3])
    moved = g.op("TRANSPOSE", x, [5, 4, 3, 2, 1, 0], shape=[3, 4, 3, 2, 3, 2], version=6)
    return g.reshape(moved, [36, 12])


# At a batch above 1, classic scrambles a result of one channel.
@mldrift_pattern("plain-reshape")
def squeeze_and_expand_with_a_dynamic_batch(g):
    x = g.op("SQUEEZE", g.input("x", [-1, 1, 8]), shape=[-1, 8], squeeze_dims=[1])
    return g.op("EXPAND_DIMS", g.op("TANH", x), -1, shape=[-1, 8, 1])


@pattern("lower-version")
def version_above_the_operands(g):
    return g.op("SUB", g.input("x", [1, 8]), g.input("y", [1, 8]), version=3)


@pattern("fold-constants")
def transposed_constant(g):
    weights = g.op("TRANSPOSE", g.random([8, 4]), [1, 0], shape=[4, 8])
    return g.op("FULLY_CONNECTED", g.input("x", [1, 8]), weights, None, shape=[1, 4])


@pattern("fold-constants")
def transposed_float16_constant(g):
    stored = g.op("DEQUANTIZE", g.random([8, 4], np.float16), dtype=np.float32, version=3)
    weights = g.op("TRANSPOSE", stored, [1, 0], shape=[4, 8])
    return g.op("FULLY_CONNECTED", g.input("x", [1, 8]), weights, None, shape=[1, 4])


@pattern("fold-shapes")
def range_over_a_static_shape(g):
    x = g.input("x", [1, 6])
    sizes = g.op("SHAPE", x, shape=[2], dtype=np.int32, out_type=2)
    width = g.op("STRIDED_SLICE", sizes, [1], [2], [1], shape=[], shrink_axis_mask=1)
    places = g.op("CAST", g.op("RANGE", 0, width, 1, shape=[-1]), dtype=np.float32)
    return g.op("ADD", x, places)


@pattern("explicit-transposes")
def matmul_with_adjoints(g):
    x, y = g.input("x", [1, 2, 6, 4]), g.input("y", [1, 2, 5, 6])
    return g.op("BATCH_MATMUL", x, y, shape=[1, 2, 4, 5], adj_x=True, adj_y=True)


@pattern("plain-matmul-batch")
def matmul_that_broadcasts_both_sides(g):
    x, y = g.input("x", [2, 1, 4, 6]), g.input("y", [3, 6, 5])
    return g.op("BATCH_MATMUL", x, y, shape=[2, 3, 4, 5])


@pattern("matmul-constant-right", atol=1e-5)
def matmul_with_a_constant_on_the_left(g):
    return g.op("BATCH_MATMUL", g.random([4, 6]), g.input("x", [2, 6, 5]), shape=[2, 4, 5])


@pattern("copy-matrices")
def matmul_by_a_batch_of_constants(g):
    return g.op("BATCH_MATMUL", g.input("x", [3, 4, 6]), g.random([3, 6, 5]), shape=[3, 4, 5])


@pattern("plain-fully-connected")
def fully_connected_that_flattens(g):
    x = g.input("x", [1, 3, 8])
    return g.op("FULLY_CONNECTED", x, g.random([4, 24]), g.random([4]), shape=[1, 4])


@pattern("split-wide-weights", atol=1e-5)
def fully_connected_to_a_large_vocabulary(g):
    weights, bias = g.random([40001, 4]), g.random([40001])
    return g.op("FULLY_CONNECTED", g.input("x", [9, 4]), weights, bias, shape=[9, 40001])


@pattern("split-wide-weights", atol=1e-5)
def matmul_to_a_large_vocabulary(g):
    return g.op("BATCH_MATMUL", g.input("x", [1, 9, 4]), g.random([4, 40001]), shape=[1, 9, 40001])


@pattern("separate-bias", atol=1e-5)
def fully_connected_with_a_runtime_bias(g):
    x, bias = g.input("x", [1, 8]), g.input("bias", [4])
    return g.op("FULLY_CONNECTED", x, g.random([4, 8]), bias, shape=[1, 4])


@pattern("lift-along-axis", atol=1e-6)
def softmax_of_rank_1(g):
    return g.op("SOFTMAX", g.input("x", [10]), beta=1.0)


@pattern("plain-cumsum", "--precision", "fp32")
def exclusive_cumsum(g):
    return g.op("CUMSUM", g.input("x", [1, 5, 8]), 1, shape=[1, 5, 8], exclusive=True)


@mldrift_pattern("pad-top-k")
def top_k_with_a_remainder(g):
    results = [g.tensor([2, 5]), g.tensor([2, 5], np.int32)]
    return g.add("TOPK_V2", [g.input("x", [2, 7]), 5], results)


@mldrift_pattern("arg-min-as-arg-max")
def arg_min(g):
    return g.op("ARG_MIN", g.input("x", [6, 8]), 1, shape=[6], dtype=np.int32, output_type=2)


@pattern("clamp-as-minimum")
def relu_0_to_1(g):
    return g.op("RELU_0_TO_1", g.input("x", [4, 8]))


@pattern("clamp-as-minimum")
def quantised_relu_0_to_1(g):
    return g.op("RELU_0_TO_1", g.input("x", [4, 8], np.int8, INT8), quantization=(0.011, -7))


@pattern("expand-l2-normalization", atol=1e-6)
def l2_normalization(g):
    return g.op("L2_NORMALIZATION", g.input("x", [4, 8]))


@pattern("expand-log-softmax", atol=1e-4)
def log_softmax_of_far_apart_values(g):
    return g.op("LOG_SOFTMAX", g.op("MUL", g.input("x", [4, 8]), 100.0))


@pattern("scale-before-softmax", atol=1e-6)
def softmax_with_beta(g):
    return g.op("SOFTMAX", g.input("x", [4, 8]), beta=2.0)


@pattern("expand-add-n", atol=1e-5)
def add_n(g):
    return g.op("ADD_N", *(g.input(name, [1, 8]) for name in "abcde"))


@pattern("export-copy")
def output_that_is_also_consumed(g):
    first = g.op("ABS", g.input("x", [1, 4, 8]))
    return first, g.op("TANH", first)


@pattern("copy-operand")
def chain_of_40_adds(g):
    total = g.input("x", [1, 4, 8])
    for n in range(40):
        total = g.op("ADD", total, g.input(f"x{n}", [1, 4, 8]))
    return total


@pytest.mark.parametrize("name", PATTERNS)
def test_pattern_ends_on_the_gpu(name, litefit, accelerator, tmp_path):
    draw, rewrite, flags, atol = PATTERNS[name]
    g = Graph()
    outputs = draw(g)
    outputs = outputs if isinstance(outputs, list | tuple) else [outputs]
    model = g.save(tmp_path / f"{name}.tflite", *outputs)

    result = litefit.rewrite(
        model, *flags, *["--target", "mldrift,classic"] * ("--target" not in flags)
    )

    assert rewrite in result.rewrites
    assert [t["after"]["verdict"] for t in result.report["targets"]] in (
        ["VERDICT_FULL"],
        ["VERDICT_FULL"] * 2,
    )
    assert_same(model, result.path, atol=atol)
    run = accelerator.run(result.path)
    assert run.ok, run
