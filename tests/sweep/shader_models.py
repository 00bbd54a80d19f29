"""Random models of the kind that OpenGL may take whole: floats, a batch of 1, and long chains of
elementwise ops, which it fuses. Few of random_models.py even start there."""

import contextlib
import itertools
from collections.abc import Sequence

import numpy as np

from tests.kit.builder import Tensor
from tests.sweep import data_ops, math_ops
from tests.sweep.case import Case
from tests.sweep.draft import Draft, Unfit, need
from tests.sweep.random_models import finished


class _OneImage(Draft):
    def partner(self, shape: Sequence[int]) -> list[int]:
        if self.chance(0.3):
            return self.choice([[], list(shape[-1:])])
        return [1 if self.chance(0.15) else size for size in shape]


def _root_of_layer(d: Draft, x: Tensor) -> Tensor:
    need(len(x.shape) > 2)
    units = d.size()
    weights = np.abs(d.floats([units, x.shape[-1]]))
    shape = [*x.shape[:-1], units]
    y = d.op("FULLY_CONNECTED", d.op("ABS", x), weights, None, shape=shape, keep_num_dims=True)
    return d.op(d.choice(["RSQRT", "SQRT", "LOG"]), d.op("ADD", y, 0.5))


def _tiny_factor(d: Draft, x: Tensor) -> Tensor:
    factor = d.uniform(1, 2) * 10 ** -d.randint(1, 3)
    return d.op("DIV", d.op("MUL", x, factor), factor)


def _mean_of_pixels(d: Draft, x: Tensor) -> Tensor:
    need(len(x.shape) == 4)
    return d.op("MEAN", x, [1, 2], shape=[1, 1, 1, x.shape[-1]], keep_dims=True)


_ELEMENTWISE = [
    *[math_ops.unary, math_ops.binary, math_ops.rejoin] * 2,
    *[math_ops.unary_of_positive, math_ops.leaky, math_ops.power, math_ops.exponential],
    *[math_ops.divide, math_ops.prelu, math_ops.add_several, _tiny_factor],
]
_OTHERS = [
    *[math_ops.convolution, math_ops.depthwise, math_ops.pool, math_ops.transpose_convolution],
    *[math_ops.fully_connected, math_ops.batch_matmul, math_ops.resize, math_ops.softmax],
    *[math_ops.reduce, math_ops.normalize, _root_of_layer, _mean_of_pixels],
    *[data_ops.plain_slice, data_ops.strided_slice, data_ops.concatenate, data_ops.tile],
    *[data_ops.pad, data_ops.transpose, data_ops.split, data_ops.reshape],
]


def _draw(d: Draft) -> Case | None:
    x = d.input([1, *(d.size() for _ in range(d.choice([1, 2, 3, 3, 3])))])
    d.values.append(x)
    ends, wanted = [], d.randint(3, 16)
    while len(d.graph.codes) < wanted:
        with contextlib.suppress(Unfit):
            source = d.choice(d.values) if d.chance(0.1) else x
            result = d.choice(_ELEMENTWISE if d.chance(0.6) else _OTHERS)(d, source)
            if result.shape[:1] != (1,):
                return None
            ends += [x] * (source != x and len(d.values) > 1)
            d.values.append(x := result)
    return finished(d, [*ends, x])


def shader_case(seed: int) -> Case:
    drafts = (_OneImage(seed << 8 | attempt) for attempt in itertools.count())
    return next(filter(None, map(_draw, drafts)))
