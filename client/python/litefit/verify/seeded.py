"""Seeded inputs that a model accepts, whose indices span its tables, and that move its outputs."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from litefit.verify.cpu import REFUSALS, Arrays, CpuModel, operators

Shape = Sequence[int]
Distribution = Callable[[np.random.Generator, Shape], npt.ArrayLike]

_NOT_AN_INDEX = 0
_TABLE_OPERAND = {"GATHER": 0, "GATHER_ND": 0, "EMBEDDING_LOOKUP": 1}
# Tried in order. A model that clamps or takes logarithms hides its faults on the first.
_DISTRIBUTIONS: list[Distribution] = [
    lambda rng, shape: rng.standard_normal(shape),
    lambda rng, shape: rng.uniform(0.05, 1, shape),
    lambda rng, shape: rng.uniform(0.7, 1, shape),
    lambda rng, shape: rng.uniform(0, 255, shape),
]


class Call(NamedTuple):
    feed: Arrays
    # None is the model's first entry.
    entry: str | None = None


def _gathered_extents(model: CpuModel) -> list[int]:
    """Every dimension of every tensor that some op gathers from, and 2; largest first."""
    extents = {2}
    for name, graph, op in operators(model.data):
        if name in _TABLE_OPERAND:
            table = graph.Tensors(op.Inputs(_TABLE_OPERAND[name]))
            extents.update(map(table.Shape, range(table.ShapeLength())))
    return sorted(extents - {0}, reverse=True)


def _sample(
    detail: Mapping[str, Any],
    bound: int,
    rng: np.random.Generator,
    floats: Distribution = _DISTRIBUTIONS[0],
) -> npt.NDArray[Any]:
    """Values for one input. Indices lie in [0, bound) and reach both ends."""
    shape, dtype = tuple(detail["shape"]), np.dtype(detail["dtype"])
    if dtype.kind == "f" and bound == _NOT_AN_INDEX:
        return np.asarray(floats(rng, shape), dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind in "SUO":
        return np.full(shape, b"text")
    if dtype.kind in "iu" and dtype.itemsize < 4:
        return np.asarray(rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape), dtype)
    values = np.asarray(rng.integers(0, bound, shape), dtype)
    if values.size > 2:
        values.flat[0], values.flat[-1] = bound - 1, 0
    return values


def _index_bounds(model: CpuModel, entry: str | None, details: Mapping[str, Any]) -> dict[str, int]:
    """For each input, the widest range that the model accepts. Old models take float ids."""
    dtypes = {key: np.dtype(detail["dtype"]) for key, detail in details.items()}
    floats = [key for key, dtype in dtypes.items() if dtype.kind == "f"]
    integers = [key for key, dtype in dtypes.items() if dtype in (np.int32, np.int64)]
    bounds = dict.fromkeys(details, 1)

    def accepts(wider: dict[str, int]) -> bool:
        rng = np.random.default_rng(0)
        feed = {key: _sample(d, (bounds | wider)[key], rng) for key, d in details.items()}
        feed |= {key: np.full_like(feed[key], bound - 1) for key, bound in wider.items() if bound}
        try:
            model.run(feed, entry)
        except REFUSALS:
            model.reset()
            return False
        bounds.update(wider)
        return True

    all_floats_are_values = accepts(dict.fromkeys(floats, _NOT_AN_INDEX))
    searched = integers if all_floats_are_values else floats + integers
    extents = _gathered_extents(model) if searched else []
    for key in searched:
        any(accepts({key: bound}) for bound in [_NOT_AN_INDEX] * (key in floats) + extents)
    return bounds


def unvarying(results: Sequence[Arrays]) -> list[str]:
    """The outputs that hold the same values in each of several results."""
    first, *rest = results
    return [k for k in first if rest and all(first[k].tobytes() == r[k].tobytes() for r in rest)]


def _flaws(results: Sequence[Arrays]) -> int:
    floats = [array for result in results for array in result.values() if array.dtype.kind == "f"]
    return len(unvarying(results)) + any(not np.isfinite(array).all() for array in floats)


def seeded_calls(
    model: CpuModel, entry: str | None, rounds: int = 3, shapes: Mapping[str, Shape] | None = None
) -> list[Call]:
    """`rounds` calls of one entry. `shapes` overrides the sizes stored in the file.

    Raises one of REFUSALS if the model runs on nothing that was tried. Resets the model.
    """
    model.reset()
    details = model.inputs(entry)
    details = {k: {**d, "shape": (shapes or {}).get(k, d["shape"])} for k, d in details.items()}
    bounds = _index_bounds(model, entry, details)
    tried: list[tuple[int, list[Call]]] = []
    for floats in _DISTRIBUTIONS if _NOT_AN_INDEX in bounds.values() else _DISTRIBUTIONS[:1]:
        calls = [
            Call({k: _sample(d, bounds[k], rng, floats) for k, d in details.items()}, entry)
            for rng in map(np.random.default_rng, range(max(rounds, 2)))
        ]
        try:
            tried.append((_flaws([model.run(*call) for call in calls]), calls))
        except REFUSALS:
            if not tried:
                raise
        finally:
            model.reset()
        if tried[-1][0] == 0:
            break
    return min(tried, key=lambda attempt: attempt[0])[1][:rounds]
