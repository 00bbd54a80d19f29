"""Random ops that compute. Each takes a tensor, or raises Unfit before it adds anything."""

import math

import numpy as np

from tests.kit.builder import Tensor
from tests.sweep.draft import Draft, ints, is_float, is_number, need, resized, without

_UNARY = ["ABS", "NEG", "SQUARE", "TANH", "LOGISTIC", "RELU", "RELU6", "RELU_N1_TO_1", "ELU"]
_UNARY += ["GELU", "HARD_SWISH", "SIGN", "RELU_0_TO_1", "LOG_SOFTMAX", "SIN", "COS"]
_UNARY += ["FLOOR", "CEIL", "ROUND", "L2_NORMALIZATION"]
_BINARY = ["ADD", "ADD", "SUB", "MUL", "MUL", "MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE"]
_COMPARISONS = ["LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL", "EQUAL", "NOT_EQUAL"]
_SAME, _VALID = 0, 1


def unary(d: Draft, x: Tensor) -> Tensor:
    need(is_number(x) and x.shape)
    return d.op(d.choice(_UNARY if is_float(x) else ["ABS", "NEG"]), x)


def unary_of_positive(d: Draft, x: Tensor) -> Tensor:
    need(is_float(x))
    return d.op(d.choice(["LOG", "SQRT", "RSQRT"]), d.positive(x))


def leaky(d: Draft, x: Tensor) -> Tensor:
    need(is_float(x))
    return d.op("LEAKY_RELU", x, alpha=d.choice([0.01, 0.2, 0.2, 1.5, -0.5]))


def power(d: Draft, x: Tensor) -> Tensor:
    need(is_float(x))
    if d.chance(0.5):
        return d.op("POW", x, d.choice([2.0, 3.0]))
    return d.op("POW", d.positive(x), d.choice([0.5, -1.0, 1.5]))


def exponential(d: Draft, x: Tensor) -> Tensor:
    need(is_float(x))
    return d.op("EXP", d.op("RELU_N1_TO_1", x))


def binary(d: Draft, x: Tensor) -> Tensor:
    need(x.dtype != bool)
    code = d.choice(_BINARY)
    operands = d.sample([x, d.operand(d.partner(x.shape), x.dtype)], 2)
    if code in ("ADD", "SUB", "MUL") and is_float(x):
        return d.op(code, *operands, fused_activation_function=d.activation())
    return d.op(code, *operands)


def rejoin(d: Draft, x: Tensor) -> Tensor:
    """With a tensor that is already there, as a residual connection does."""

    def fits(y: Tensor) -> bool:
        sizes = zip(x.shape[::-1], y.shape[::-1], strict=False)
        return y.dtype == x.dtype and all(a == b or 1 in (a, b) for a, b in sizes)

    need(x.dtype != bool)
    return d.op(
        d.choice(["ADD", "ADD", *_BINARY]), *d.sample([x, d.choice([*filter(fits, d.values)])], 2)
    )


def add_several(d: Draft, x: Tensor) -> Tensor:
    need(is_float(x))
    return d.op("ADD_N", x, *(d.operand(x.shape) for _ in range(d.randint(1, 3))))


def normalize(d: Draft, x: Tensor) -> Tensor:
    """A layer norm or an RMS norm, which runtimes fuse."""
    need(is_float(x) and x.shape and x.shape[-1] > 1)

    def mean(y: Tensor) -> Tensor:
        return d.op("MEAN", y, [len(x.shape) - 1], shape=resized(x.shape, -1, 1), keep_dims=True)

    centred = d.op("SUB", x, mean(x)) if d.chance(0.6) else x
    variance = mean(d.op("MUL", centred, centred) if d.chance(0.7) else d.op("SQUARE", centred))
    d.values += [centred, variance]
    return d.op("MUL", centred, d.op("RSQRT", d.op("ADD", variance, 1e-2)))


def divide(d: Draft, x: Tensor) -> Tensor:
    need(is_number(x))
    code = "DIV" if is_float(x) else d.choice(["DIV", "FLOOR_DIV", "FLOOR_MOD"])
    shape = d.partner(x.shape)
    if d.chance(0.5):
        return d.op(code, d.operand(shape, x.dtype), d.positive(x))
    divisors = [d.randint(1, 9) for _ in range(math.prod(shape))]
    return d.op(code, x, np.array(divisors, x.dtype).reshape(shape))


def compare(d: Draft, x: Tensor) -> Tensor:
    need(is_number(x))
    operands = d.sample([x, d.operand(d.partner(x.shape), x.dtype)], 2)
    return d.op(d.choice(_COMPARISONS), *operands, dtype=bool)


def logical(d: Draft, x: Tensor) -> Tensor:
    need(x.dtype == bool)
    if d.chance(0.3):
        return d.op("LOGICAL_NOT", x)
    return d.op(d.choice(["LOGICAL_AND", "LOGICAL_OR"]), x, d.operand(d.partner(x.shape), bool))


def select(d: Draft, x: Tensor) -> Tensor:
    need(is_number(x))
    condition = d.operand(d.partner(x.shape), bool)
    other = d.operand(d.choice([x.shape, x.shape, (), (1,)]), x.dtype)
    return d.op("SELECT_V2", condition, *d.sample([x, other], 2), dtype=x.dtype)


def convert(d: Draft, x: Tensor) -> Tensor:
    need(not is_float(x))
    return d.op("DEQUANTIZE" if x.quantization else "CAST", x, dtype=np.float32)


def truncate(d: Draft, x: Tensor) -> Tensor:
    need(is_float(x))
    return d.op("CAST", x, dtype=np.int32)


def prelu(d: Draft, x: Tensor) -> Tensor:
    need(is_float(x) and x.shape)
    return d.op("PRELU", x, d.constant(x.shape[d.randrange(len(x.shape)) :]))


def softmax(d: Draft, x: Tensor) -> Tensor:
    need(is_float(x) and x.shape)
    return d.op("SOFTMAX", x, beta=d.choice([1.0, 1.0, 1.0, 2.0]))


def reduce(d: Draft, x: Tensor) -> Tensor:
    need(x.shape)
    codes = ["SUM", "MEAN", "REDUCE_MAX", "REDUCE_MIN"]
    code = d.choice(["REDUCE_ANY", "REDUCE_ALL"] if x.dtype == bool else codes)
    axes = [d.axis(len(x.shape)) for _ in range(d.randint(1, 2))]
    keep = d.chance(0.5)
    kept = list(x.shape)
    for axis in axes:
        kept = resized(kept, axis, 1)
    return d.op(code, x, axes, shape=kept if keep else without(x.shape, *axes), keep_dims=keep)


def arg_max(d: Draft, x: Tensor) -> Tensor:
    need(is_float(x))
    axis = d.axis(len(x.shape))
    code = d.choice(["ARG_MAX", "ARG_MAX", "ARG_MIN"])
    return d.op(code, x, axis, shape=without(x.shape, axis), dtype=np.int32, output_type=2)


def top_k(d: Draft, x: Tensor) -> Tensor:
    need(is_float(x) and x.shape)
    shape = resized(x.shape, -1, d.randint(1, x.shape[-1]))
    results = [d.graph.tensor(shape), d.graph.tensor(shape, np.int32)]
    return d.choice(d.graph.add("TOPK_V2", [x, shape[-1]], results))


def cumsum(d: Draft, x: Tensor) -> Tensor:
    need(is_number(x))
    axis = d.axis(len(x.shape))
    return d.op("CUMSUM", x, axis, exclusive=d.chance(0.1), reverse=d.chance(0.1))


def _weights(d: Draft, shape: list[int], axis: int | None = None) -> Tensor:
    """They may be int8 if the op takes scales along `axis`."""
    if d.chance(0.12):
        return d.input(shape)
    spread = (shape[axis or 0] / math.prod(shape)) ** 0.5
    if axis is None or d.chance(0.7):
        return d.constant(shape, spread=spread)
    stored = d.int8(shape, spread, axis if axis or d.chance(0.5) else None)
    return stored if d.chance(0.6) else d.op("DEQUANTIZE", stored, dtype=np.float32, version=5)


def _bias(d: Draft, size: int, weights: Tensor) -> Tensor:
    """XNNPACK does not start on int8 weights with a bias that is stored as anything but float32."""
    if weights.quantization:
        return d.graph.constant(d.floats([size]))
    return d.input([size]) if d.chance(0.05) else d.constant([size])


def fully_connected(d: Draft, x: Tensor) -> Tensor:
    need(is_float(x) and x.shape)
    keep, units = d.chance(0.6), d.size()
    width = x.shape[-1] if keep or d.chance(0.5) else math.prod(x.shape[d.axis(len(x.shape)) :])
    shape = resized(x.shape, -1, units) if keep else [math.prod(x.shape) // width, units]
    weights = _weights(d, [units, width], axis=0)
    operands = [x, weights, _bias(d, units, weights) if d.chance(0.6) else None]
    version = 12 if len(weights.quantization or ()) == 3 else 6
    options = {"keep_num_dims": keep, "fused_activation_function": d.activation()}
    return d.op("FULLY_CONNECTED", *operands, shape=shape, version=version, **options)


def batch_matmul(d: Draft, x: Tensor) -> Tensor:
    need(is_float(x) and 2 <= len(x.shape) <= 4)
    adj_x, adj_y, columns = d.chance(0.15), d.chance(0.25), d.size()
    rows, depth = x.shape[-2:][:: -1 if adj_x else 1]
    batch = x.shape[:-2] if d.chance(0.5) else d.partner(x.shape[:-2])[-2:]
    right = d.operand([*batch, *[depth, columns][:: -1 if adj_y else 1]])
    shape = [*np.broadcast_shapes(x.shape[:-2], tuple(batch)), rows, columns]
    return d.op("BATCH_MATMUL", x, right, shape=shape, adj_x=adj_x, adj_y=adj_y)


def window(d: Draft, x: Tensor) -> tuple[int, list[int], dict[str, int]]:
    """A window's size, the result's first three dimensions, and the options."""
    need(len(x.shape) == 4)
    size, stride = d.randint(1, 3), d.randint(1, 2)
    padding = _VALID if min(x.shape[1:3]) >= size and d.chance(0.5) else _SAME
    sizes = [-(-(extent - padding * (size - 1)) // stride) for extent in x.shape[1:3]]
    options = {"padding": padding, "stride_h": stride, "stride_w": stride}
    return size, [x.shape[0], *sizes], options | {"fused_activation_function": d.activation()}


def convolution(d: Draft, x: Tensor) -> Tensor:
    need(is_float(x))
    size, shape, options = window(d, x)
    groups = d.choice([n for n in (1, 1, 1, 2, 3, x.shape[3]) if x.shape[3] % n == 0])
    units = groups * d.randint(1, 5)
    weights = _weights(d, [units, size, size, x.shape[3] // groups], axis=0)
    if options["padding"] == _SAME and options["stride_h"] == 1 and d.chance(0.2):
        options |= {"dilation_h_factor": 2, "dilation_w_factor": 2}
    bias = _bias(d, units, weights)
    return d.op("CONV_2D", x, weights, bias, shape=[*shape, units], version=6, **options)


def depthwise(d: Draft, x: Tensor) -> Tensor:
    need(is_float(x))
    size, shape, options = window(d, x)
    options["depth_multiplier"] = d.choice([1, 1, 2, 3])
    units = x.shape[3] * options["depth_multiplier"]
    weights = _weights(d, [1, size, size, units], axis=3)
    operands = [x, weights, _bias(d, units, weights)]
    return d.op("DEPTHWISE_CONV_2D", *operands, shape=[*shape, units], version=1, **options)


def pool(d: Draft, x: Tensor) -> Tensor:
    need(is_float(x) or x.quantization)
    size, shape, options = window(d, x)
    options |= {"filter_height": size, "filter_width": size}
    code = d.choice(["MAX_POOL_2D", "AVERAGE_POOL_2D"])
    return d.op(code, x, shape=[*shape, x.shape[3]], **options)


def transpose_convolution(d: Draft, x: Tensor) -> Tensor:
    need(is_float(x) and len(x.shape) == 4)
    size, stride = d.randint(2, 4), d.randint(1, 2)
    shape = [x.shape[0], x.shape[1] * stride, x.shape[2] * stride, d.size()]
    operands = [d.graph.constant(ints(shape)), _weights(d, [shape[3], size, size, x.shape[3]]), x]
    options = {"padding": _SAME, "stride_h": stride, "stride_w": stride}
    if d.chance(0.4):
        operands.append(_bias(d, shape[3], operands[1]))
    return d.op("TRANSPOSE_CONV", *operands, shape=shape, dtype=x.dtype, version=3, **options)


def resize(d: Draft, x: Tensor) -> Tensor:
    need(is_float(x) and len(x.shape) == 4)
    size = [d.choice([extent, 2 * extent, d.size()]) for extent in x.shape[1:3]]
    code, mode = d.choice(["RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"]), d.randrange(3)
    options = {"align_corners": mode == 1, "half_pixel_centers": mode == 2}
    return d.op(code, x, size, shape=[x.shape[0], *size, x.shape[3]], version=3, **options)


MATH_OPS = [
    *[unary, binary] * 3,
    *[unary_of_positive, exponential, divide, compare, logical, select, convert, prelu],
    *[softmax, reduce, reduce, arg_max, top_k, cumsum, fully_connected, batch_matmul],
    *[convolution, depthwise, pool, transpose_convolution, resize],
    *[leaky, power, rejoin, rejoin, rejoin, add_several, normalize, truncate],
    *[fully_connected, convolution],
]
