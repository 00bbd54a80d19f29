"""One step for each float op that the accelerator takes. Each keeps a tensor at rank 4."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tests.kit import Graph, Tensor

Step = Callable[[Graph, Tensor], Tensor]

_UNARY = (
    "ABS CEIL COS ELU EXP FLOOR GELU HARD_SWISH LOG LOGISTIC NEG RELU RELU6 RELU_0_TO_1 "
    "RELU_N1_TO_1 ROUND RSQRT SIGN SIN SQRT SQUARE TANH"
)
# What the two sides of a diamond may meet in.
JOINS = ("ADD", "SUB", "MUL", "DIV", "MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE", "CONCATENATION")
_WINDOW: dict[str, Any] = {"stride_h": 1, "stride_w": 1}


def _with(x: Tensor, axis: int, size: int) -> list[int]:
    return [size if n == axis else old for n, old in enumerate(x.shape)]


def _plain(code: str, *constants: Any, **options: Any) -> Step:
    return lambda g, x: g.op(code, x, *constants, shape=x.shape, **options)


def _by_channel(code: str) -> Step:
    return lambda g, x: g.op(code, x, g.random([x.shape[3]]))


def _reduced(code: str, axis: int) -> Step:
    return lambda g, x: g.op(code, x, [axis], shape=_with(x, axis, 1), keep_dims=True)


def _padded(code: str, axis: int, *value: float) -> Step:
    pairs = [[0, int(n == axis)] for n in range(4)]
    return lambda g, x: g.op(code, x, pairs, *value, shape=_with(x, axis, x.shape[axis] + 1))


def _pool(code: str) -> Step:
    return _plain(code, filter_height=2, filter_width=2, **_WINDOW)


def _convolution(g: Graph, x: Tensor) -> Tensor:
    channels = x.shape[3]
    weights, bias = g.random([channels, 1, 2, channels]), g.random([channels])
    return g.op("CONV_2D", x, weights, bias, shape=x.shape, **_WINDOW)


def _depthwise(g: Graph, x: Tensor) -> Tensor:
    weights, bias = g.random([1, 2, 2, x.shape[3]]), g.random([x.shape[3]])
    return g.op("DEPTHWISE_CONV_2D", x, weights, bias, shape=x.shape, depth_multiplier=1, **_WINDOW)


def _dense(g: Graph, x: Tensor) -> Tensor:
    weights = g.random([x.shape[3]] * 2)
    return g.op("FULLY_CONNECTED", x, weights, None, shape=x.shape, keep_num_dims=True, version=5)


def _product(g: Graph, x: Tensor) -> Tensor:
    return g.op("BATCH_MATMUL", x, x, shape=_with(x, 3, x.shape[2]), adj_y=True)


def _half(which: int) -> Step:
    def step(g: Graph, x: Tensor) -> Tensor:
        parts = 2 - x.shape[3] % 2
        results = [g.tensor(_with(x, 3, x.shape[3] // parts)) for _ in range(parts)]
        return g.add("SPLIT", [3, x], results, num_splits=parts)[which]

    return step


def _slice(g: Graph, x: Tensor) -> Tensor:
    start = x.shape[3] // 2
    sizes = [*x.shape[1:3], x.shape[3] - start]
    return g.op("SLICE", x, [0, 0, 0, start], [-1, *sizes], shape=[x.shape[0], *sizes])


def _transpose(g: Graph, x: Tensor) -> Tensor:
    return g.op("TRANSPOSE", x, [0, 1, 3, 2], shape=[x.shape[n] for n in (0, 1, 3, 2)])


def _resized(code: str) -> Step:
    def step(g: Graph, x: Tensor) -> Tensor:
        shape = _with(x, 2, 2 * x.shape[2])
        return g.op(code, x, shape[1:3], shape=shape)

    return step


def _select(g: Graph, x: Tensor) -> Tensor:
    return g.op("SELECT_V2", g.op("GREATER", x, 0.25, dtype=bool), x, -1.0, dtype=np.float32)


def join(g: Graph, code: str, a: Tensor, b: Tensor) -> Tensor:
    if code == "CONCATENATION":
        return g.op(code, a, b, shape=_with(a, 3, a.shape[3] + b.shape[3]), axis=3)
    return g.op(code, a, b)


STEPS: dict[str, Step] = {
    **{code: _plain(code) for code in _UNARY.split()},
    **{f"{code}.c": _by_channel(code) for code in (*JOINS[:-1], "PRELU")},
    **{f"{code}.c": _reduced(code, 3) for code in ("SUM", "MEAN", "REDUCE_MAX", "REDUCE_MIN")},
    "MEAN.w": _reduced("MEAN", 2),
    "POW.2": _plain("POW", 2.0),
    "POW.5": _plain("POW", 5.0),
    "RDIV": lambda g, x: g.op("DIV", 2.0, x),
    "LEAKY_RELU": _plain("LEAKY_RELU", alpha=0.2),
    "SOFTMAX": _plain("SOFTMAX", beta=1.0),
    "CUMSUM": _plain("CUMSUM", 3),
    "REVERSE_V2": _plain("REVERSE_V2", [2]),
    "SELECT_V2": _select,
    "MAX_POOL_2D": _pool("MAX_POOL_2D"),
    "AVERAGE_POOL_2D": _pool("AVERAGE_POOL_2D"),
    "CONV_2D": _convolution,
    "DEPTHWISE_CONV_2D": _depthwise,
    "FULLY_CONNECTED": _dense,
    "BATCH_MATMUL": _product,
    "PAD.c": _padded("PAD", 3),
    "PADV2.w": _padded("PADV2", 2, 1.5),
    "SPLIT.0": _half(0),
    "SPLIT.1": _half(-1),
    "SLICE": _slice,
    "TRANSPOSE": _transpose,
    "RESHAPE": lambda g, x: g.reshape(x, [x.shape[0], 1, x.shape[1] * x.shape[3], x.shape[2]]),
    "TILE": lambda g, x: g.op("TILE", x, [1, 1, 1, 2], shape=_with(x, 3, 2 * x.shape[3])),
    "CONCATENATION": lambda g, x: join(g, "CONCATENATION", x, x),
    "RESIZE_BILINEAR": _resized("RESIZE_BILINEAR"),
    "RESIZE_NEAREST_NEIGHBOR": _resized("RESIZE_NEAREST_NEIGHBOR"),
}
