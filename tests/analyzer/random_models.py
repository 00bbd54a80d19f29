"""Seeded random models of a few ops."""

import contextlib
import math

import numpy as np

from tests.analyzer.data_ops import DATA_OPS
from tests.analyzer.draft import Draft, Unfit
from tests.analyzer.math_ops import MATH_OPS, convert
from tests.kit import build

_MAX_ELEMENTS = 20_000


def random_model(seed: int) -> bytes:
    """One to six random steps from a random input. The CPU may reject the result."""
    d = Draft(seed)
    rank = d.choices(range(6), [1, 6, 10, 14, 22, 1])[0]
    d.values.append(
        d.input(d.shape(rank), d.choices([np.float32, np.int32, np.int8], [12, 3, 1])[0])
    )
    x = d.values[0]
    steps = d.choice([1, 1, 2, 2, 3, 4, 6])
    while steps and (len(d.values) == 1 or math.prod(x.shape) <= _MAX_ELEMENTS):
        with contextlib.suppress(Unfit):
            x = d.choice([*MATH_OPS, *DATA_OPS])(d, x)
            d.values.append(x)
            steps -= 1
    middle = d.values[1:-1] if d.chance(0.25) else []
    outputs = dict.fromkeys([x, *d.sample(middle, min(len(middle), 1))])
    d.graph.output(*(y if y.dtype in (np.float32, np.int32) else convert(d, y) for y in outputs))
    return build(d.graph)
