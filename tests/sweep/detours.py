"""Steps beyond those of steps.py: other forms of its ops, and the ops that change a tensor's type
or rank, each with what it takes to get there and back."""

from collections.abc import Callable

import numpy as np

from tests.kit import Graph, Tensor
from tests.sweep.steps import Step, plain, reduced, reshape, with_size

F32, I32 = np.float32, np.int32
_COMPARISONS = ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL")

Test = Callable[[Graph, Tensor], Tensor]


def _compared(code: str, number: float = 0.0) -> Test:
    return lambda g, x: g.op(code, x, number, dtype=bool)


def _counted(test: Test) -> Step:
    return lambda g, x: g.op("CAST", test(g, x), dtype=F32)


def _both(code: str) -> Test:
    return lambda g, x: g.op(code, _compared("GREATER")(g, x), _compared("LESS", 1.0)(g, x))


def _over_channels(code: str) -> Test:
    return lambda g, x: g.op(
        code, _compared("GREATER")(g, x), [3], shape=with_size(x, 3, 1), keep_dims=True
    )


def _select(code: str) -> Step:
    return lambda g, x: g.op(code, _compared("GREATER", 0.25)(g, x), x, g.op("NEG", x), dtype=F32)


def _largest(g: Graph, x: Tensor) -> Tensor:
    return g.op("ARG_MAX", x, 3, shape=x.shape[:3], dtype=I32, output_type=2)


def _one_hot(g: Graph, x: Tensor) -> Tensor:
    return g.op("ONE_HOT", _largest(g, x), x.shape[3], 1.0, 0.0, shape=x.shape, dtype=F32, axis=-1)


def _looked_up(g: Graph, x: Tensor) -> Tensor:
    count, channels = x.shape[1] * x.shape[2], x.shape[3]
    ids = g.op("RESHAPE", _largest(g, x), [-1], shape=[count])
    table = g.random([channels, channels])
    rows = g.op("EMBEDDING_LOOKUP", ids, table, shape=[count, channels], dtype=F32)
    return reshape(g, rows, x.shape[1:])


def _in_integers(code: str, *constants: int) -> Step:
    def step(g: Graph, x: Tensor) -> Tensor:
        whole = g.op("CAST", x, dtype=I32)
        return g.op("CAST", g.op(code, whole, *constants), dtype=F32)

    return step


def _quantised(g: Graph, x: Tensor) -> Tensor:
    stored = g.op("QUANTIZE", x, dtype=np.int8, quantization=(0.05, 3))
    return g.op("DEQUANTIZE", stored, dtype=F32, version=2)


def _repacked(g: Graph, x: Tensor) -> Tensor:
    rows = [g.tensor([1, *x.shape[2:]]) for _ in range(x.shape[1])]
    g.add("UNPACK", [x], rows, num=len(rows), axis=1)
    return g.op("PACK", *rows[::-1], shape=x.shape, values_count=len(rows), axis=1)


DETOURS: dict[str, Step] = {
    **{code: _counted(_compared(code)) for code in _COMPARISONS},
    **{code: _counted(_both(code)) for code in ("LOGICAL_AND", "LOGICAL_OR")},
    **{code: _counted(_over_channels(code)) for code in ("REDUCE_ALL", "REDUCE_ANY")},
    **{code: _select(code) for code in ("SELECT", "SELECT_V2")},
    "LOGICAL_NOT": _counted(lambda g, x: g.op("LOGICAL_NOT", _compared("LESS")(g, x))),
    "ARG_MAX": lambda g, x: reshape(g, g.op("CAST", _largest(g, x), dtype=F32), [*x.shape[1:3], 1]),
    "ONE_HOT": _one_hot,
    "EMBEDDING_LOOKUP": _looked_up,
    "CAST": _in_integers("ADD", 1),
    "RIGHT_SHIFT": _in_integers("RIGHT_SHIFT", 1),
    "QUANTIZE": _quantised,
    "PACK": _repacked,
    "MEAN.width": reduced("MEAN", 2),
    "POW.square": plain("POW", 2.0),
    "DIV.reciprocal": lambda g, x: g.op("DIV", 2.0, x),
    "ATAN2.pair": lambda g, x: g.op("ATAN2", x, g.op("FLOOR", x)),
    "LOG_SOFTMAX": plain("LOG_SOFTMAX"),
}
