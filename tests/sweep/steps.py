"""The ops that the accelerator takes, as steps from one float tensor of rank 4 to another."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tests.kit import Graph, Tensor

# None if the tensor's shape does not suit it.
Step = Callable[[Graph, Tensor], Tensor | None]

UNARY = (
    "ABS", "CEIL", "COS", "ELU", "EXP", "FLOOR", "GELU", "HARD_SWISH", "LOG", "LOGISTIC", "NEG",
    "RELU", "RELU6", "RELU_0_TO_1", "RELU_N1_TO_1", "ROUND", "RSQRT", "SIGN", "SIN", "SQRT",
    "SQUARE", "TANH",
)  # fmt: skip
_REDUCTIONS = ("SUM", "MEAN", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD")
_ARITHMETIC = ("ADD", "SUB", "MUL", "DIV", "MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE")
# What the two sides of a diamond may meet in.
JOINS = (*_ARITHMETIC, "CONCATENATION")
_WINDOW: dict[str, Any] = {"stride_h": 1, "stride_w": 1}
F32, I32 = np.float32, np.int32


def with_size(x: Tensor, axis: int, size: int) -> list[int]:
    return [size if n == axis else old for n, old in enumerate(x.shape)]


def reshape(g: Graph, x: Tensor, sizes: Sequence[int]) -> Tensor:
    """It suits any batch."""
    return g.op("RESHAPE", x, [-1, *sizes], shape=[1, *sizes])


def plain(code: str, *constants: Any, **options: Any) -> Step:
    return lambda g, x: g.op(code, x, *constants, shape=x.shape, **options)


def _by_channel(code: str) -> Step:
    return lambda g, x: g.op(code, x, g.random([x.shape[3]]))


def reduced(code: str, axis: int) -> Step:
    return lambda g, x: g.op(code, x, [axis], shape=with_size(x, axis, 1), keep_dims=True)


def _padded(code: str, axis: int, *value: float, **options: Any) -> Step:
    pairs = [[0, int(n == axis)] for n in range(4)]
    return lambda g, x: g.op(
        code, x, pairs, *value, shape=with_size(x, axis, x.shape[axis] + 1), **options
    )


def _mirrored(g: Graph, x: Tensor) -> Tensor | None:
    return _padded("MIRROR_PAD", 2, mode=0)(g, x) if x.shape[2] > 1 else None


def _pool(code: str) -> Step:
    return plain(code, filter_height=2, filter_width=2, **_WINDOW)


def _convolution(g: Graph, x: Tensor) -> Tensor:
    channels = x.shape[3]
    weights, bias = g.random([channels, 1, 2, channels]), g.random([channels])
    return g.op("CONV_2D", x, weights, bias, shape=x.shape, **_WINDOW)


def _depthwise(g: Graph, x: Tensor) -> Tensor:
    weights, bias = g.random([1, 2, 2, x.shape[3]]), g.random([x.shape[3]])
    return g.op("DEPTHWISE_CONV_2D", x, weights, bias, shape=x.shape, depth_multiplier=1, **_WINDOW)


def _transposed_convolution(g: Graph, x: Tensor) -> Tensor:
    shape, weights = with_size(x, 2, 2 * x.shape[2]), g.random([x.shape[3], 1, 2, x.shape[3]])
    return g.op("TRANSPOSE_CONV", shape, weights, x, shape=shape, dtype=F32, stride_h=1, stride_w=2)


def _dense(g: Graph, x: Tensor) -> Tensor:
    weights = g.random([x.shape[3]] * 2)
    return g.op("FULLY_CONNECTED", x, weights, None, shape=x.shape, keep_num_dims=True, version=5)


def _product(g: Graph, x: Tensor) -> Tensor:
    return g.op("BATCH_MATMUL", x, x, shape=with_size(x, 3, x.shape[2]), adj_y=True)


def _first_half(g: Graph, x: Tensor) -> Tensor | None:
    if x.shape[3] % 2:
        return None
    halves = [g.tensor(with_size(x, 3, x.shape[3] // 2)) for _ in range(2)]
    return g.add("SPLIT", [3, x], halves, num_splits=2)[0]


def _second_half(g: Graph, x: Tensor) -> Tensor | None:
    sizes = [x.shape[3] // 2, x.shape[3] - x.shape[3] // 2]
    halves = [g.tensor(with_size(x, 3, size)) for size in sizes]
    return g.add("SPLIT_V", [x, sizes, 3], halves, num_splits=2)[1] if sizes[0] else None


def _slice(g: Graph, x: Tensor) -> Tensor:
    start = x.shape[3] // 2
    sizes = [*x.shape[1:3], x.shape[3] - start]
    return g.op("SLICE", x, [0, 0, 0, start], [-1, *sizes], shape=[1, *sizes])


def _every_other(g: Graph, x: Tensor) -> Tensor:
    shape = with_size(x, 3, (x.shape[3] + 1) // 2)
    return g.op("STRIDED_SLICE", x, [0] * 4, x.shape, [1, 1, 1, 2], shape=shape, end_mask=1)


def _gather(g: Graph, x: Tensor) -> Tensor:
    return g.op("GATHER", x, [x.shape[2] - 1, 0, 0], shape=with_size(x, 2, 3), axis=2)


def _update(g: Graph, x: Tensor) -> Tensor:
    return g.op("DYNAMIC_UPDATE_SLICE", x, g.random(with_size(x, 2, 1)), [0] * 4, shape=x.shape)


def _top_two(g: Graph, x: Tensor) -> Tensor:
    shape = with_size(x, 3, min(2, x.shape[3]))
    return g.add("TOPK_V2", [x, shape[3]], [g.tensor(shape), g.tensor(shape, I32)])[0]


def _transpose(g: Graph, x: Tensor) -> Tensor:
    return g.op("TRANSPOSE", x, [0, 1, 3, 2], shape=[x.shape[n] for n in (0, 1, 3, 2)])


def _to_space(g: Graph, x: Tensor) -> Tensor | None:
    _, height, width, channels = x.shape
    shape = [1, 2 * height, 2 * width, channels // 4]
    return None if channels % 4 else g.op("DEPTH_TO_SPACE", x, shape=shape, block_size=2)


def _to_depth(g: Graph, x: Tensor) -> Tensor | None:
    _, height, width, channels = x.shape
    shape = [1, height // 2, width // 2, 4 * channels]
    return None if (height | width) % 2 else g.op("SPACE_TO_DEPTH", x, shape=shape, block_size=2)


def _resized(code: str) -> Step:
    def step(g: Graph, x: Tensor) -> Tensor:
        shape = with_size(x, 2, 2 * x.shape[2])
        return g.op(code, x, shape[1:3], shape=shape)

    return step


def join(g: Graph, code: str, a: Tensor, b: Tensor) -> Tensor | None:
    """None if the two do not fit together."""
    pairs = list(zip(a.shape, b.shape, strict=True))
    if code != "CONCATENATION":
        return g.op(code, a, b) if all(m == n or 1 in (m, n) for m, n in pairs) else None
    shape = with_size(a, 3, sum(pairs[3]))
    return g.op(code, a, b, shape=shape, axis=3) if a.shape[:3] == b.shape[:3] else None


# One for each op that takes a float tensor and gives one of its rank.
OPS: dict[str, Step] = {
    **{code: plain(code) for code in UNARY},
    **{code: _by_channel(code) for code in (*_ARITHMETIC, "FLOOR_DIV", "FLOOR_MOD", "PRELU")},
    **{code: reduced(code, 3) for code in _REDUCTIONS},
    **{code: _resized(code) for code in ("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR")},
    **{code: _pool(code) for code in ("MAX_POOL_2D", "AVERAGE_POOL_2D")},
    "ADD_N": lambda g, x: g.op("ADD_N", x, x),
    "ATAN2": lambda g, x: g.op("ATAN2", x, x),
    "BATCH_MATMUL": _product,
    "CONCATENATION": lambda g, x: join(g, "CONCATENATION", x, x),
    "CONV_2D": _convolution,
    "CUMSUM": plain("CUMSUM", 3),
    "DEPTH_TO_SPACE": _to_space,
    "DEPTHWISE_CONV_2D": _depthwise,
    "DYNAMIC_UPDATE_SLICE": _update,
    "FULLY_CONNECTED": _dense,
    "GATHER": _gather,
    "LEAKY_RELU": plain("LEAKY_RELU", alpha=0.2),
    "MIRROR_PAD": _mirrored,
    "PAD": _padded("PAD", 3),
    "PADV2": _padded("PADV2", 2, 1.5),
    "POW": plain("POW", 5.0),
    "RESHAPE": lambda g, x: reshape(g, x, [1, x.shape[1] * x.shape[3], x.shape[2]]),
    "REVERSE_V2": plain("REVERSE_V2", [2]),
    "SLICE": _slice,
    "SOFTMAX": plain("SOFTMAX", beta=1.0),
    "SPACE_TO_DEPTH": _to_depth,
    "SPLIT": _first_half,
    "SPLIT_V": _second_half,
    "STRIDED_SLICE": _every_other,
    "TILE": lambda g, x: g.op("TILE", x, [1, 1, 1, 2], shape=with_size(x, 3, 2 * x.shape[3])),
    "TOPK_V2": _top_two,
    "TRANSPOSE": _transpose,
    "TRANSPOSE_CONV": _transposed_convolution,
}
