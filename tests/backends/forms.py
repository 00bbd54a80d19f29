"""Small graphs that OpenGL fails on or miscomputes, each with the rewrite that mends it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tests.kit import Graph
from tests.kit.builder import Tensor

IMAGE = [1, 4, 6, 5]
_SAME, _VALID = 0, 1


class Form(NamedTuple):
    rewrite: str
    finding: str
    build: Callable[[Graph, Tensor], Tensor]
    shape: list[int] = IMAGE


def _reduced(code: str, axes: list[int]) -> Callable[[Graph, Tensor], Tensor]:
    def build(g: Graph, x: Tensor) -> Tensor:
        shape = [1 if axis in axes else size for axis, size in enumerate(x.shape)]
        return g.op(code, x, axes, shape=shape, keep_dims=True)

    return build


def _transposed(order: list[int]) -> Callable[[Graph, Tensor], Tensor]:
    return lambda g, x: g.op("TRANSPOSE", x, order, shape=[x.shape[axis] for axis in order])


def _compared(code: str) -> Callable[[Graph, Tensor], Tensor]:
    """Whole numbers, so that some are equal."""

    def build(g: Graph, x: Tensor) -> Tensor:
        flags = g.op(code, g.op("FLOOR", x), g.op("FLOOR", g.input("z", x.shape)), dtype=bool)
        return g.op("MUL", g.op("CAST", flags, dtype=np.float32), x)

    return build


def _in_batch(
    code: str, window: int, stride: int, padding: int, dilation: int = 1
) -> Callable[[Graph, Tensor], Tensor]:
    def build(g: Graph, x: Tensor) -> Tensor:
        reach = (window - 1) * dilation if padding == _VALID else 0
        sizes = [-(-(size - reach) // stride) for size in (7, 6)]
        options: dict[str, Any] = {"stride_h": stride, "stride_w": stride, "padding": padding}
        operands = [g.reshape(x, [3, 7, 6, 4])]
        if "POOL" in code:
            options |= {"filter_height": window, "filter_width": window}
        else:
            operands += [
                g.random([4 if code == "CONV_2D" else 1, window, window, 4]),
                g.random([4]),
            ]
            options |= {"dilation_h_factor": dilation, "dilation_w_factor": dilation}
            options |= {} if code == "CONV_2D" else {"depth_multiplier": 1}
        y = g.op(code, *operands, shape=[3, *sizes, 4], version=2, **options)
        return g.reshape(y, [1, 3 * sizes[0], sizes[1], 4])

    return build


def _root_of_layer(code: str) -> Callable[[Graph, Tensor], Tensor]:
    def build(g: Graph, x: Tensor) -> Tensor:
        ones = np.ones([3, 1, 1, 5], np.float32)
        y = g.op(
            "CONV_2D", g.op("ABS", x), ones, [1.0] * 3, shape=[1, 4, 6, 3], stride_h=1, stride_w=1
        )
        return g.op(code, y)

    return build


def _product(g: Graph, x: Tensor) -> Tensor:
    return g.op("BATCH_MATMUL", x, g.input("z", [1, 4, 5, 3]), shape=[1, 4, 6, 3])


def _many_parts(g: Graph, x: Tensor) -> Tensor:
    parts = [g.op("MUL", x, n / 8) for n in range(1, 21)]
    return g.op("CONCATENATION", *parts, shape=[1, 80, 6, 5], axis=1)


def _tiny_factor(g: Graph, x: Tensor) -> Tensor:
    return g.op("MUL", g.op("ABS", g.op("MUL", x, 1.2345e-7)), 1e7)


def _padded_with(g: Graph, x: Tensor) -> Tensor:
    return g.op("PADV2", x, [[0, 0], [1, 0], [0, 2], [0, 0]], 2.5, shape=[1, 5, 8, 5])


def _joined_with_constant(g: Graph, x: Tensor) -> Tensor:
    return g.op("CONCATENATION", g.random([1, 2, 6, 5]), x, shape=[1, 6, 6, 5], axis=1)


def _truncated(g: Graph, x: Tensor) -> Tensor:
    return g.op("CAST", g.op("CAST", g.op("MUL", x, 4.0), dtype=np.int32), dtype=np.float32)


def _spare_channels(g: Graph, x: Tensor) -> Tensor:
    y = g.op("DIV", g.op("EXP", x), g.op("ADD", g.op("ABS", x), [1.0] * 5))
    weights = g.random([3, 3, 3, 5])
    return g.op("CONV_2D", y, weights, [0.0] * 3, shape=[1, 4, 6, 3], stride_h=1, stride_w=1)


_STACK = [1, 21, 6, 4]
_LAYERS: list[tuple[Any, ...]] = [
    ("CONV_2D", 1, 1, _VALID),
    ("CONV_2D", 3, 1, _SAME),
    ("CONV_2D", 3, 2, _SAME),
    ("CONV_2D", 2, 3, _VALID),
    ("DEPTHWISE_CONV_2D", 3, 1, _SAME, 2),
    ("MAX_POOL_2D", 3, 2, _VALID),
    ("AVERAGE_POOL_2D", 2, 2, _VALID),
]
FORMS = {
    **{
        f"{code}{axes}": Form(rewrite, "no-shader", _reduced(code, axes))
        for code, rewrite in [
            ("SUM", "sum-by-layer"),
            ("MEAN", "sum-by-layer"),
            ("REDUCE_MAX", "extreme-by-pool"),
            ("REDUCE_MIN", "extreme-by-pool"),
        ]
        for axes in ([3], [2], [1, 3])
    },
    "large mean": Form("sum-by-layer", "tiled-mean", _reduced("MEAN", [1, 2]), [1, 8, 128, 4]),
    **{
        f"TRANSPOSE{order}": Form("transpose-by-slices", "no-shader", _transposed(order))
        for order in ([0, 2, 1, 3], [0, 3, 1, 2], [0, 3, 2, 1])
    },
    **{
        code: Form("compare-by-floor", "no-shader", _compared(code))
        for code in ("LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL", "EQUAL", "NOT_EQUAL")
    },
    "sign": Form("compare-by-floor", "no-shader", lambda g, x: g.op("SIGN", x)),
    "truncation": Form("compare-by-floor", "no-shader", _truncated),
    **{
        f"batch {layer}": Form("batch-as-pixels", "batch-sizes-differ", _in_batch(*layer), _STACK)
        for layer in _LAYERS
    },
    **{
        f"{code} of a layer": Form("copy-operand", "shader-redeclares", _root_of_layer(code))
        for code in ("RSQRT", "SQRT", "LOG")
    },
    "product": Form("matmul-by-sums", "no-shader", _product),
    "many parts": Form("join-in-groups", "too-many-buffers", _many_parts),
    "tiny factor": Form("scalar-as-row", "scalar-rounded", _tiny_factor),
    "tiny factor, one channel": Form("scalar-as-row", "scalar-rounded", _tiny_factor, [1, 1]),
    "infinite bound": Form(
        "scalar-as-row", "scalar-infinite", lambda g, x: g.op("MINIMUM", x, np.inf)
    ),
    "cube": Form("power-as-product", "negative-base", lambda g, x: g.op("POW", x, 3.0)),
    "pad value": Form("constant-by-adding", "pad-value-ignored", _padded_with),
    "joined constant": Form("constant-by-adding", "no-shader", _joined_with_constant),
    "constant image": Form(
        "constant-by-adding", "shader-broadcast", lambda g, x: g.op("SUB", x, g.random(IMAGE))
    ),
    "spare channels": Form("copy-operand", "spare-channels-nan", _spare_channels),
}
