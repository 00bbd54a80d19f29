"""Hazards that random graphs found, before and after their repairs, on the real accelerator."""

import numpy as np
import pytest

from tests.kit import Graph, assert_same

UNIT_STRIDES = {"stride_h": 1, "stride_w": 1}
BORDER = [[0, 0], [1, 1], [1, 1], [0, 0]]


def arg_max(g):
    negative = g.op("NEG", g.op("ABS", g.input("x", [40, 6])))
    return g.op("ARG_MAX", negative, 1, shape=[40], dtype=np.int32, output_type=2)


def blocks(g):
    return g.op("SPACE_TO_DEPTH", g.input("x", [3, 4, 6, 2]), shape=[3, 2, 3, 8], block_size=2)


def integer_pad(g):
    return g.op("PAD", g.input("x", [1, 4, 6], np.int32), BORDER[1:][::-1], shape=[1, 6, 8])


def pad_channels_with_a_value(g):
    return g.op("PADV2", g.input("x", [1, 4, 6]), [[0, 0], [0, 0], [0, 2]], 3.0, shape=[1, 4, 8])


def pad_channels_after_exp(g):
    x = g.op("EXP", g.input("x", [1, 4, 6]))
    return g.op("PAD", x, [[0, 0], [0, 0], [0, 2]], shape=[1, 4, 8])


def normalised_image(g):
    x = g.op("DIV", g.input("x", [1, 4, 4, 3]), [0.229, 0.224, 0.225])
    weights, bias = g.random([8, 3, 3, 3]), g.random([8])
    return g.op("CONV_2D", x, weights, bias, shape=[1, 4, 4, 8], **UNIT_STRIDES)


def padded_pool(g):
    x = g.op("PAD", g.input("x", [1, 5, 5, 8]), BORDER, shape=[1, 7, 7, 8])
    window = {"padding": 1, "filter_height": 2, "filter_width": 2}
    return g.op("AVERAGE_POOL_2D", x, shape=[1, 6, 6, 8], **window, **UNIT_STRIDES)


def maximum_of_a_sum(g):
    x = g.op("ADD", g.input("a", [1, 3, 9]), g.input("b", [1, 3, 9]))
    return g.op("REDUCE_MAX", x, [1], shape=[1, 9])


def chain_of_constants(g):
    x = g.input("x", [1, 3, 8])
    for _ in range(20):
        x = g.op("SUB", x, g.random([8]))
    return x


def operand_behind_an_idle_slice(g):
    x = g.input("x", [1, 4, 8])
    return g.op("MUL", x, g.op("SLICE", x, [0, 0, 0], x.shape, shape=x.shape))


def matrix_squared(g):
    x = g.input("x", [1, 4, 4])
    return g.op("BATCH_MATMUL", x, x)


def grouped_convolution(g):
    operands = [g.input("x", [1, 5, 5, 6]), g.random([10, 3, 3, 3]), g.random([10])]
    return g.op("CONV_2D", *operands, shape=[1, 5, 5, 10], version=6, **UNIT_STRIDES)


def odd_upsampling(g):
    shape = [1, 6, 10, 3]
    operands = [shape, g.random([3, 3, 5, 2]), g.input("x", [1, 3, 5, 2])]
    return g.op("TRANSPOSE_CONV", *operands, shape=shape, dtype=np.float32, stride_h=2, stride_w=2)


def strided_int8_shortcut(g):
    x = g.op("QUANTIZE", g.input("x", [1, 6, 4, 8]), dtype=np.int8, quantization=(0.05, 0))
    weights, bias = g.random([8, 1, 1, 8], np.int8, (0.005, 0)), g.random([8], np.int32, (25e-5, 0))
    y = g.op("CONV_2D", x, weights, bias, shape=[1, 3, 2, 8], version=3, stride_h=2, stride_w=2)
    return g.op("DEQUANTIZE", y, dtype=np.float32)


def one_hot_of_a_matrix(g):
    ids = g.op("CAST", g.op("ABS", g.op("MUL", g.input("x", [1, 3, 2]), 3.0)), dtype=np.int32)
    return g.op("ONE_HOT", ids, 6, 2.0, -1.0, shape=[1, 3, 2, 6], dtype=np.float32, axis=-1)


def returned_cast(g):
    y = g.op("CAST", g.input("ids", [1, 6], np.int32), dtype=np.float32)
    g.output(y)
    return g.op("SUB", g.input("x", [1, 6]), y)


def ties_along_a_long_axis(g):
    x = g.op("QUANTIZE", g.input("x", [810, 8]), dtype=np.int8, quantization=(1.0, 0))
    return g.op("ARG_MAX", x, 0, shape=[8], dtype=np.int32, output_type=2, version=2)


def quotient_of_unequal_ranks(g):
    divisor = g.op("ADD", g.op("ABS", g.input("a", [2, 1, 1])), 1.0)
    x = g.op("DIV", g.input("b", [1, 1, 1, 1]), divisor, shape=[1, 2, 1, 1])
    weights = [g.random([3, 2, 2, 1]), g.random([3])]
    return g.op("CONV_2D", x, *weights, shape=[1, 2, 1, 3], **UNIT_STRIDES)


def product_of_later_parts(g):
    parts = [g.tensor([2, 4, 3]) for _ in range(6)]
    g.add("SPLIT", [2, g.input("x", [2, 4, 18])], parts, num_splits=6)
    return g.op("MUL", parts[4], parts[3])


def read_twice_behind_two_idle_ops(g):
    x = g.input("x", [1, 4])
    same = g.op("CONCATENATION", g.op("SLICE", x, [0, 0], [1, 4]), axis=1)
    return g.op("CONCATENATION", x, same, shape=[1, 8], axis=1)


def sum_behind_reshapes_that_cancel(g):
    x = g.op("ADD", g.input("a", [1, 2, 3, 16]), g.input("b", [1, 2, 3, 16]))
    x = g.reshape(g.reshape(x, [1, 6, 16, 1]), x.shape)
    return g.op("REDUCE_MAX", x, [1], shape=[1, 3, 16])


def steep_leak(g):
    return g.op("LEAKY_RELU", g.input("x", [1, 8]), alpha=1.5)


def sum_of_two_parts(g):
    parts = [g.tensor([1, 1, 8]), g.tensor([1, 1, 8])]
    return g.op("ADD", *g.add("SPLIT", [1, g.input("x", [1, 2, 8])], parts, num_splits=2))


def parts_joined_behind_an_idle_slice(g):
    x = g.op("SLICE", g.input("x", [1, 2, 8]), [0, 0, 0], [1, 2, 8])
    parts = g.add("SPLIT", [1, x], [g.tensor([1, 1, 8]), g.tensor([1, 1, 8])], num_splits=2)
    return g.op("CONCATENATION", *parts, shape=[1, 2, 8], axis=1)


def batch_of_prelus(g):
    return g.op("PRELU", g.input("x", [2, 3, 3, 4]), g.random([3, 3, 4]))


def deep_pool(g):
    x = g.op("SUB", g.input("x", [1, 4, 4, 8]), 20000.0)
    window = {"filter_height": 2, "filter_width": 2, "stride_h": 2, "stride_w": 2}
    return g.op("MAX_POOL_2D", x, shape=[1, 2, 2, 8], **window)


def two_slopes(g):
    x = g.op("FULLY_CONNECTED", g.input("x", [1, 8]), g.random([8, 8]), None)
    return g.op("LEAKY_RELU", g.op("PRELU", x, g.random([8])), alpha=0.2)


def runtime_bias(g):
    operands = [g.input("x", [1, 5, 5, 4]), g.random([8, 3, 3, 4]), g.input("bias", [8])]
    return g.op("CONV_2D", *operands, shape=[1, 5, 5, 8], **UNIT_STRIDES)


@pytest.mark.parametrize(
    "make",
    [
        arg_max,
        blocks,
        integer_pad,
        pad_channels_with_a_value,
        pad_channels_after_exp,
        normalised_image,
        padded_pool,
        maximum_of_a_sum,
        chain_of_constants,
        operand_behind_an_idle_slice,
        matrix_squared,
        grouped_convolution,
        odd_upsampling,
        strided_int8_shortcut,
        one_hot_of_a_matrix,
        returned_cast,
        ties_along_a_long_axis,
        product_of_later_parts,
        quotient_of_unequal_ranks,
        read_twice_behind_two_idle_ops,
        sum_behind_reshapes_that_cancel,
        steep_leak,
        sum_of_two_parts,
        parts_joined_behind_an_idle_slice,
        batch_of_prelus,
        deep_pool,
        two_slopes,
        runtime_bias,
    ],
)
def test_a_hazard_is_real_and_its_repair_works(litefit, accelerator, tmp_path, make):
    g = Graph()
    model = g.save(tmp_path / "model.tflite", make(g))

    result = litefit.rewrite(model, "--target", "mldrift")

    assert accelerator.run(model).verdict == result.verdict("mldrift", "before") != "full"
    assert result.verdict("mldrift") == "full"
    assert_same(model, result.path, atol=1e-5)
    run = accelerator.run(result.path)
    assert run.ok, run
