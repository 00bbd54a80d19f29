"""Random ops on int8 activations. Each takes a tensor, or raises Unfit before it adds anything."""

import math

import numpy as np

from tests.kit.builder import Tensor
from tests.sweep.draft import QUANTIZATION, Draft, is_float, need, resized, without
from tests.sweep.math_ops import window

# The kernels of these accept no other scale for their results.
_FIXED_RESULTS = {"LOGISTIC": (1 / 256, -128), "SOFTMAX": (1 / 256, -128), "TANH": (1 / 128, 0)}


def quantize(d: Draft, x: Tensor) -> Tensor:
    need(is_float(x))
    return d.op("QUANTIZE", x, dtype=np.int8, quantization=QUANTIZATION)


def activation(d: Draft, x: Tensor) -> Tensor:
    need(x.quantization and x.shape)
    code = d.choice([*_FIXED_RESULTS, "RELU", "RELU6", "HARD_SWISH"])
    options = {"beta": 1.0} if code == "SOFTMAX" else {}
    y = d.op(code, x, quantization=_FIXED_RESULTS.get(code), **options)
    return y if y.quantization == x.quantization else d.op("QUANTIZE", y, quantization=QUANTIZATION)


def _parameters(d: Draft, shape: list[int], per_channel: bool) -> list[Tensor]:
    weights = d.int8(shape, math.prod(shape[1:]) ** -0.5, 0 if per_channel else None)
    scales = np.atleast_1d((weights.quantization or QUANTIZATION)[0]) * QUANTIZATION[0]
    return [weights, d.graph.random(shape[:1], np.int32, (scales.tolist(), [0] * len(scales), 0))]


def fully_connected(d: Draft, x: Tensor) -> Tensor:
    need(x.quantization and x.shape)
    keep, units = d.chance(0.5), d.size()
    width = x.shape[-1] if keep or d.chance(0.5) else math.prod(x.shape[d.axis(len(x.shape)) :])
    shape = resized(x.shape, -1, units) if keep else [math.prod(x.shape) // width, units]
    options = {"keep_num_dims": keep, "fused_activation_function": d.activation()}
    parameters = _parameters(d, [units, width], per_channel=d.chance(0.2))
    return d.op("FULLY_CONNECTED", x, *parameters, shape=shape, version=5, **options)


def convolution(d: Draft, x: Tensor) -> Tensor:
    need(x.quantization)
    size, shape, options = window(d, x)
    units = d.size()
    parameters = _parameters(d, [units, size, size, x.shape[3]], per_channel=True)
    return d.op("CONV_2D", x, *parameters, shape=[*shape, units], version=3, **options)


def arg_extreme(d: Draft, x: Tensor) -> Tensor:
    need(x.quantization)
    axis, code = d.axis(len(x.shape)), d.choice(["ARG_MAX", "ARG_MIN"])
    shape = without(x.shape, axis)
    return d.op(code, x, axis, shape=shape, dtype=np.int32, output_type=2, version=2)


QUANTISED_OPS = [quantize, activation, fully_connected, convolution, arg_extreme]
