"""Seeded models with one gather each, and inputs whose indices span the table."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from tests.kit import Call, Graph, build
from tests.kit.builder import Tensor

Array = npt.NDArray[Any]
Rng = np.random.Generator
QUANTIZATION = (0.05, 3)


@dataclass(frozen=True)
class Case:
    data: bytes
    calls: list[Call]
    # The highest rank of an input or output.
    rank: int


class Draft:
    """A graph, and two feeds that grow with its inputs."""

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.g = Graph(seed=seed)
        self._feeds: list[dict[str, Array]] = [{}, {}]
        self._rank = 0

    def pick(self, *choices: Any) -> Any:
        return choices[self.rng.integers(len(choices))]

    def shape(self, least_rank: int, most_rank: int, most_size: int = 6) -> list[int]:
        rank = self.rng.integers(least_rank, most_rank + 1)
        return [int(size) for size in self.rng.integers(1, most_size + 1, rank)]

    def input(self, name: str, make: Callable[[], Array]) -> Tensor:
        for feed in self._feeds:
            feed[name] = np.asarray(make())
        values = self._feeds[0][name]
        self._rank = max(self._rank, values.ndim)
        return self.g.input(name, values.shape, values.dtype)

    def floats(self, shape: list[int]) -> Tensor:
        return self.input("x", lambda: self.rng.standard_normal(shape).astype(np.float32))

    def indices(self, shape: list[int], bounds: Any, dtype: npt.DTypeLike) -> Array:
        values = np.asarray(self.rng.integers(0, bounds, shape), dtype)
        rows = values.reshape(-1, np.size(bounds))
        if len(rows) > 2:
            rows[0], rows[-1] = np.subtract(bounds, 1), 0
        return values

    def table(self, shape: list[int], kind: str) -> Tensor:
        g = self.g
        if kind == "runtime":
            return self.floats(shape)
        if kind == "float32":
            return g.random(shape)
        if kind == "int32":
            return g.random(shape, np.int32)
        if kind in ("int8", "uint8"):
            return g.random(shape, np.dtype(kind), QUANTIZATION)
        if kind == "float16":
            return g.op("DEQUANTIZE", g.random(shape, np.float16), dtype=np.float32, version=3)
        if kind == "dequantized":
            stored = g.random(shape, np.int8, QUANTIZATION)
            return g.op("DEQUANTIZE", stored, dtype=np.float32, version=2)
        axis = int(self.rng.integers(len(shape)))
        scales = self.rng.uniform(0.01, 0.05, shape[axis]).tolist()
        stored = g.random(shape, np.int8, (scales, [0] * shape[axis], axis))
        return g.op("DEQUANTIZE", stored, dtype=np.float32, version=5)

    def finish(self, result: Tensor) -> Case:
        if result.quantization:
            result = self.g.op("DEQUANTIZE", result, dtype=np.float32, version=2)
        calls = [Call(feed) for feed in self._feeds]
        return Case(build(self.g.output(result)), calls, max(self._rank, len(result.shape)))


def _gather(d: Draft, table: Tensor, make_ids: Callable[[list[int], Any], Tensor]) -> Tensor:
    """GATHER or GATHER_ND, with any axis, batch dimensions and index rank."""
    shape = list(table.shape)
    picked = d.pick(d.shape(0, 2), d.shape(1, 2), d.shape(0, 5, 3))
    if d.rng.random() < 0.35:
        depth = int(d.rng.integers(1, len(shape) + 1))
        ids = make_ids([*picked[:4], depth], shape[:depth])
        return d.g.op("GATHER_ND", table, ids, shape=picked[:4] + shape[depth:])
    axis = int(d.rng.integers(len(shape)))
    batch_dims = d.pick(0, int(d.rng.integers(axis + 1)))
    ids = make_ids(shape[:batch_dims] + picked, shape[axis])
    return d.g.op(
        "GATHER",
        table,
        ids,
        shape=shape[:axis] + picked + shape[axis + 1 :],
        version=5 if batch_dims else 2 if table.dtype == np.int8 else 1,
        axis=d.pick(axis, axis - len(shape)),
        batch_dims=batch_dims,
    )


def runtime_indices(seed: int) -> Case:
    d = Draft(seed)
    kinds = ["float32", "int32", "int8", "uint8", "float16", "dequantized", "per_channel"]
    shape = d.shape(1, 4)
    shape[d.rng.integers(len(shape))] = d.pick(7, 13, 300, 3000)
    table = d.table(shape, d.pick("runtime", "runtime", "runtime", *kinds))
    dtype = d.pick(np.int32, np.int32, np.int64)

    def make_ids(ids_shape: list[int], bounds: Any) -> Tensor:
        return d.input("ids", lambda: d.indices(ids_shape, bounds, dtype))

    return d.finish(_gather(d, table, make_ids))


def lookup(seed: int) -> Case:
    d = Draft(seed)
    shape = [d.pick(5, 40, 3000), *d.shape(1, 3)]
    count = d.pick(1, 6, 9)
    ids = d.input("ids", lambda: d.indices([count], shape[0], np.int32))
    kind = d.pick("runtime", "float32", "float16", "per_tensor", "per_row")
    if kind == "per_tensor":
        table = d.g.random(shape, np.int8, (0.02, 0))
    elif kind == "per_row":
        scales = d.rng.uniform(0.01, 0.05, shape[0]).tolist()
        table = d.g.random(shape, np.int8, (scales, [0] * shape[0], 0))
    else:
        table = d.table(shape, kind)
    rows = d.g.op("EMBEDDING_LOOKUP", ids, table, shape=[count, *shape[1:]], dtype=np.float32)
    return d.finish(rows)


def arbitrary_constant_indices(seed: int) -> Case:
    d = Draft(seed)
    shape = d.shape(1, 4)
    shape[d.rng.integers(len(shape))] = d.pick(7, 13, 40)
    dtype = d.pick(np.int32, np.int64)

    def make_ids(ids_shape: list[int], bounds: Any) -> Tensor:
        return d.g.constant(d.indices(ids_shape, bounds, dtype))

    return d.finish(_gather(d, d.floats(shape), make_ids))


def _move(d: Draft, places: Array, axis: int) -> Array:
    """What an exporter might write as a gather, done to one axis."""
    size = places.shape[axis]
    widths = [(0, 0)] * places.ndim
    widths[axis] = (int(d.rng.integers(size)), int(d.rng.integers(size)))
    begin, stride = int(d.rng.integers(size)), d.pick(1, 2, 3)
    moves: list[Callable[[], Array]] = [
        lambda: places,
        lambda: np.flip(places, axis),
        lambda: np.roll(places, begin, axis),
        lambda: np.take(places, range(begin, size, stride), axis),
        lambda: np.repeat(places, stride, axis),
        lambda: np.concatenate([places] * stride, axis),
        lambda: np.pad(places, widths, d.pick("edge", "reflect", "symmetric", "wrap")),
    ]
    moved: Array = d.pick(*moves)()
    return moved


def patterned_indices(seed: int) -> Case:
    """A slice, pad, flip, roll, upsampling or transposition, with one coordinate row an element."""
    d = Draft(seed)
    shape = d.shape(1, 4)
    shape[d.rng.integers(len(shape))] = d.pick(4, 9, 12, 37)
    places = np.arange(np.prod(shape)).reshape(shape)
    for axis in d.rng.permutation(len(shape))[:2]:
        places = _move(d, places, int(axis))
    if d.rng.random() < 0.3:
        places = places.transpose(d.rng.permutation(len(shape)))
    x = d.floats(shape)
    if d.rng.random() < 0.4:
        x = d.g.reshape(x, [int(np.prod(shape))])
    coordinates = np.stack(np.unravel_index(places, x.shape), -1).astype(d.pick("i4", "i8"))
    return d.finish(d.g.op("GATHER_ND", x, coordinates, shape=places.shape))


FAMILIES = [runtime_indices, lookup, arbitrary_constant_indices, patterned_indices]
