"""Graphs that a GPU gets wrong as they come, or after a careless rewrite. Each takes a size."""

from typing import Any

import numpy as np
import numpy.typing as npt

from tests.kit import Arrays, Graph, Tensor

# The outputs, and inputs that show the fault.
Fault = tuple[list[Tensor], Arrays]
F32 = np.float32


def _normal(shape: list[int]) -> npt.NDArray[Any]:
    return np.random.default_rng(0).standard_normal(shape).astype(F32)


def log_softmax_of_low_logits(g: Graph, n: int) -> Fault:
    return [g.op("LOG_SOFTMAX", g.input("x", [2, n]))], {"x": _normal([2, n]) - 100}


def log_sum_exp_of_low_logits(g: Graph, n: int) -> Fault:
    x = g.input("x", [1, 3, n])
    most = g.op("REDUCE_MAX", x, [2], shape=[1, 3, 1], keep_dims=True)
    total = g.op("SUM", g.op("EXP", g.op("SUB", x, most)), [2], shape=[1, 3, 1], keep_dims=True)
    return [g.op("ADD", g.op("LOG", total), most)], {"x": _normal([1, 3, n]) - 100}


def softmax_of_a_logarithm(g: Graph, n: int) -> Fault:
    shares = g.op("SOFTMAX", g.op("LOG", g.input("x", [1, 2, 3, n])), beta=1.0)
    return [shares], {"x": abs(_normal([1, 2, 3, n])) * (np.arange(n) > 1).astype(F32)}


def gated_unit(g: Graph, n: int) -> Fault:
    x = g.op("FULLY_CONNECTED", g.input("x", [1, 8]), g.random([2 * n, 8]), None, shape=[1, 2 * n])
    value, gate = g.add("SPLIT", [1, x], [g.tensor([1, n]), g.tensor([1, n])], num_splits=2)
    return [g.op("MUL", g.op("GELU", gate), value)], {"x": _normal([1, 8])}


def nan_test(g: Graph, n: int) -> Fault:
    x = g.input("x", [1, n])
    cleaned = g.op("SELECT_V2", g.op("NOT_EQUAL", x, x, dtype=bool), 0.0, x, dtype=F32)
    return [g.op("TANH", cleaned)], {"x": np.where(np.arange(n) % 2, _normal([1, n]), F32("nan"))}


def power_of_negative(g: Graph, n: int) -> Fault:
    return [g.op("POW", g.input("x", [1, n]), float(4 + n % 4))], {"x": -abs(_normal([1, n]))}


def angle_of_zeros(g: Graph, n: int) -> Fault:
    values = np.maximum(_normal([2, 1, n]), 0) * (np.arange(n) > 0).astype(F32)
    angle = g.op("ATAN2", g.input("y", [1, n]), g.input("x", [1, n]))
    return [angle], {"y": values[0], "x": values[1]}


def empty_operand(g: Graph, n: int) -> Fault:
    empty = g.constant(np.zeros([1, 0], F32))
    joined = g.op("CONCATENATION", g.input("x", [1, n]), empty, shape=[1, n], axis=1)
    return [g.op("TANH", joined)], {"x": _normal([1, n])}


def input_is_output(g: Graph, n: int) -> Fault:
    x = g.input("x", [1, n])
    return [g.op("TANH", x), x], {"x": _normal([1, n])}


def output_twice(g: Graph, n: int) -> Fault:
    y = g.op("TANH", g.input("x", [1, n]))
    return [y, g.op("NEG", y), y], {"x": _normal([1, n])}


def padding_before_a_broadcast(g: Graph, n: int) -> Fault:
    x, shape = g.input("x", [1, 2, 3, 8]), [1, 2, 3, 8 + n]
    padded = g.op("PAD", x, [[0, 0], [0, 0], [0, 0], [0, n]], shape=shape)
    total = g.op("ADD", padded, g.input("row", [1, 1, 1, 8 + n]))
    return [total], {"x": _normal([1, 2, 3, 8]), "row": _normal([1, 1, 1, 8 + n])}


def features_and_their_average(g: Graph, n: int) -> Fault:
    shape = [1, n, n, 8]
    window: dict[str, Any] = {"filter_height": n, "filter_width": n, "padding": 1}
    total = g.op("ADD", g.input("x", shape), g.input("skip", shape))
    mean = g.op("AVERAGE_POOL_2D", total, shape=[1, 1, 1, 8], stride_h=n, stride_w=n, **window)
    return [mean, total], {"x": _normal(shape), "skip": _normal(shape) + 1}


def float_token_ids(g: Graph, n: int) -> Fault:
    ids = g.op("CAST", g.input("x", [1, n]), dtype=np.int32)
    rows = g.op("GATHER", g.random([5000, 4]), ids, shape=[1, n, 4])
    return [g.op("TANH", rows)], {"x": (4099 + 2 * np.arange(n, dtype=F32))[None]}


def returned_float16_constant(g: Graph, n: int) -> Fault:
    bias = g.op("DEQUANTIZE", g.random([1, n], np.float16), dtype=F32, version=3)
    return [g.op("ADD", g.input("x", [1, n]), bias), bias], {"x": _normal([1, n])}


def returned_float16_weights(g: Graph, n: int) -> Fault:
    weights, bias = (
        g.op("DEQUANTIZE", g.random(shape, np.float16), dtype=F32, version=3)
        for shape in ([n, 1, 1, 4], [n])
    )
    x = g.input("x", [1, 2, 2, 4])
    y = g.op("CONV_2D", x, weights, bias, shape=[1, 2, 2, n], stride_h=1, stride_w=1)
    return [y, weights, bias], {"x": _normal([1, 2, 2, 4])}


def narrowing_cast(g: Graph, n: int) -> Fault:
    small = g.op("CAST", g.input("x", [1, n], np.int32), dtype=np.int8)
    feed = {"x": 100 + 50 * np.arange(n, dtype=np.int32)[None]}
    return [g.op("CAST", small, dtype=F32)], feed


def reduction_along_long_channels(g: Graph, n: int) -> Fault:
    shape = [1, 1, 2, 512 + n]
    total = g.op("MEAN", g.input("x", shape), [1, 2, 3], shape=[1, 1, 1, 1], keep_dims=True)
    return [total], {"x": _normal(shape) + 1}


def many_matrices(g: Graph, n: int) -> Fault:
    shapes = {"a": [1, 400 + n, 2, 128], "b": [1, 400 + n, 128, 4]}
    a, b = (g.input(name, shape) for name, shape in shapes.items())
    product = g.op("BATCH_MATMUL", a, b, shape=[1, 400 + n, 2, 4])
    return [product], {name: _normal(shape) for name, shape in shapes.items()}


# These must also end wholly on the accelerator.
MENDED = [
    log_softmax_of_low_logits,
    log_sum_exp_of_low_logits,
    softmax_of_a_logarithm,
    gated_unit,
    power_of_negative,
    angle_of_zeros,
    empty_operand,
    input_is_output,
    output_twice,
    features_and_their_average,
    padding_before_a_broadcast,
    reduction_along_long_channels,
    many_matrices,
]
LEFT_TO_THE_CPU = [
    nan_test,
    float_token_ids,
    narrowing_cast,
    returned_float16_constant,
    returned_float16_weights,
]
