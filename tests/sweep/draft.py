"""A random graph under construction."""

import random
from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from tests.kit import Graph
from tests.kit.builder import Operand, Tensor

# The GPU packs channels in fours, so sizes on both sides of 4 and 8 matter. So does 1.
SIZES = [1, 1, 1, 2, 3, 4, 5, 6, 8, 9]
# Larger tensors get other kernels.
LARGE_SIZES = [16, 17, 32, 33, 64]
QUANTIZATION = (0.05, 0)


class Unfit(Exception):
    """The op does not apply to this tensor."""


def need(condition: object) -> None:
    if not condition:
        raise Unfit


def is_float(x: Tensor) -> bool:
    return bool(x.dtype == np.float32)


def is_number(x: Tensor) -> bool:
    return x.dtype in (np.float32, np.int32)


def resized(shape: Sequence[int], axis: int, size: int) -> list[int]:
    return [size if n == axis % len(shape) else old for n, old in enumerate(shape)]


def without(shape: Sequence[int], *axes: int) -> list[int]:
    dropped = {axis % len(shape) for axis in axes}
    return [size for n, size in enumerate(shape) if n not in dropped]


def ints(values: npt.ArrayLike) -> npt.NDArray[np.int32]:
    return np.array(values, np.int32)


class Draft(random.Random):
    """A graph, the tensors computed so far, and the seeded choices that extend it."""

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.graph = Graph(seed=seed)
        self.values: list[Tensor] = []
        # For each input of indices, by name: their exclusive bound, or one for each coordinate.
        self.bounds: dict[str, int | Sequence[int]] = {}

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def size(self) -> int:
        return self.choice(LARGE_SIZES if self.chance(0.06) else SIZES)

    def shape(self, rank: int) -> list[int]:
        return [1 if n == 0 and self.chance(0.3) else self.size() for n in range(rank)]

    def axis(self, rank: int) -> int:
        need(rank > 0)
        return self.randrange(rank) - (rank if self.chance(0.2) else 0)

    def activation(self) -> int:
        return self.choice([0, 0, 0, 0, 1, 2, 3])

    def op(self, code: str, *operands: Operand, **options: Any) -> Tensor:
        return self.graph.op(code, *operands, **options)

    def input(self, shape: Sequence[int], dtype: npt.DTypeLike = np.float32) -> Tensor:
        """Computed from a float input, so that its values vary whatever its type."""
        x = self.graph.input(self._next_name(), shape)
        if dtype == np.int32:
            return self.op("CAST", self.op("MUL", x, 9.0), dtype=np.int32)
        if dtype == np.int8:
            return self.op("QUANTIZE", x, dtype=np.int8, quantization=QUANTIZATION)
        return self.op("GREATER", x, 0.0, dtype=bool) if np.dtype(dtype).kind == "b" else x

    def _next_name(self) -> str:
        return f"x{len(self.graph.table.inputs)}"

    def floats(self, shape: Sequence[int], spread: float = 1) -> npt.NDArray[np.float32]:
        rng = np.random.default_rng(self.getrandbits(32))
        return np.asarray(rng.standard_normal(shape) * spread, np.float32)

    def constant(
        self, shape: Sequence[int], dtype: npt.DTypeLike = np.float32, spread: float = 1
    ) -> Tensor:
        """A float one is sometimes stored as float16 or int8."""
        if dtype != np.float32:
            return self.graph.random(shape, dtype, QUANTIZATION if dtype == np.int8 else None)
        if self.chance(0.1):
            halves = self.floats(shape, spread).astype(np.float16)
            return self.op("DEQUANTIZE", halves, dtype=np.float32, version=3)
        if self.chance(0.04):
            return self.op("DEQUANTIZE", self.int8(shape, spread), dtype=np.float32, version=2)
        return self.graph.constant(self.floats(shape, spread))

    def int8(self, shape: Sequence[int], spread: float, axis: int | None = None) -> Tensor:
        """A symmetric constant, with one scale or one for each index of `axis`."""
        if axis is None:
            return self.graph.random(shape, np.int8, (spread / 58, 0))
        scales = [spread / self.uniform(40, 80) for _ in range(shape[axis])]
        return self.graph.random(shape, np.int8, (scales, [0] * len(scales), axis))

    def operand(self, shape: Sequence[int], dtype: npt.DTypeLike = np.float32) -> Tensor:
        """A constant, a new input, or a tensor that is already there."""
        known = [x for x in self.values if x.shape == tuple(shape) and x.dtype == dtype]
        if known and self.chance(0.4):
            return self.choice(known)
        return self.constant(shape, dtype) if self.chance(0.5) else self.input(shape, dtype)

    def indices(
        self, shape: Sequence[int], bounds: int | Sequence[int], wide: bool = False
    ) -> Operand:
        """If `wide`, they may be int64."""
        dtype = np.int64 if wide and self.chance(0.15) else np.int32
        if self.chance(0.3):
            rng = np.random.default_rng(self.getrandbits(32))
            return np.asarray(rng.integers(0, bounds, shape), dtype)
        self.bounds[self._next_name()] = bounds
        return self.graph.input(self._next_name(), shape, dtype)

    def positive(self, x: Tensor) -> Tensor:
        return self.op("ADD", self.op("ABS", x), np.ones((), x.dtype))

    def partner(self, shape: Sequence[int]) -> list[int]:
        """A shape that broadcasts with `shape`."""
        if self.chance(0.3):
            return list(shape)
        sizes = [self.size(), *shape] if len(shape) < 4 else list(shape)
        rank = len(shape) if self.chance(0.5) else self.randint(0, len(sizes))
        grown = [self.size() if size == 1 and self.chance(0.3) else size for size in sizes]
        return [1 if self.chance(0.3) else size for size in grown[len(sizes) - rank :]]
