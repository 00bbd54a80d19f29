"""Hard inputs for a model of one subgraph, and which of its answers to them are defined."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
from ai_edge_litert import schema_py_generated as schema

from tests.kit import Arrays, CpuModel
from tests.kit.gpu_job import GpuCall

Array = npt.NDArray[Any]


def _first(value: float) -> Callable[[Array], Array]:
    return lambda x: np.where(np.arange(x.size).reshape(x.shape) == 0, value, abs(x) + 0.5)


# Each from normal numbers.
_FINITE: dict[str, Callable[[Array], Array]] = {
    "normal": lambda x: x,
    "positive": lambda x: abs(x) + 0.5,
    "negative": lambda x: -abs(x) - 0.5,
    "shifted": lambda x: x - 100,
    "zero": lambda x: np.maximum(x, 0),
}
_SPECIAL = {"infinite": np.inf, "nan": np.nan}
# Of the largest output. A GPU's sine and power are good to about 1e-4.
_TOLERANCE = 2e-3
_NUDGE = 4e-6
_LEAST, _LARGEST = np.finfo(np.float32).smallest_normal, 1e4


class Trial(NamedTuple):
    name: str
    call: GpuCall
    # How far each element may be off. Infinite where the answer is undefined.
    slack: Arrays

    def misses(self, got: Arrays) -> list[str]:
        """The outputs that are off."""
        with np.errstate(all="ignore"):
            return [
                key
                for key, want in self.call.like.items()
                if got[key].shape != want.shape
                or (np.isfinite(self.slack[key]) & ~(_gap(want, got[key]) <= self.slack[key])).any()
            ]


def _gap(a: Array, b: Array) -> Array:
    return np.abs(a.astype(np.float64) - b)


def _singles(feed: Arrays) -> Arrays:
    return {key: np.asarray(array, np.float32) for key, array in feed.items()}


class _Reference:
    def __init__(self, data: bytes) -> None:
        self._cpu = CpuModel(data, keep_tensors=True)
        self._graph = schema.ModelT.InitFromPackedBuf(data, 0).subgraphs[0]
        self.entry = self._cpu.entries[0]
        self.ports = self._cpu.inputs(self.entry)

    def run(self, feed: Arrays) -> Arrays:
        return self._cpu.run(_singles(feed))

    def outputs_past(self, is_odd: Callable[[Array], bool]) -> set[str]:
        """Those that the last run made from a tensor with such values."""
        odd: set[int] = set()
        for op in self._graph.operators:
            for t in op.outputs:
                if odd & set(op.inputs) or is_odd(self._cpu.runtime.get_tensor(t)):
                    odd.add(t)
        return {key for key, port in self._cpu.outputs(self.entry).items() if port["index"] in odd}


def _is_undefined(values: Array) -> bool:
    """NaN, a subnormal number, which GPUs take for 0, or so large that one rounding changes all."""
    size = abs(values * 1.0)
    is_extreme = np.isfinite(size) & ((size > _LARGEST) | ((size > 0) & (size < _LEAST)))
    return bool((np.isnan(size) | is_extreme).any())


def _trial(cpu: _Reference, name: str, feed: Arrays, rng: np.random.Generator) -> Trial:
    """An element may move as far as a nudge of the inputs moves it on the CPU, several times."""
    want = cpu.run(feed)
    undefined = cpu.outputs_past(_is_undefined)
    nudged = [
        cpu.run({k: x * (1 + _NUDGE * sign * turn[k]) for k, x in feed.items()})
        for turn in [{k: rng.choice([-1, 1], x.shape) for k, x in feed.items()} for _ in range(2)]
        for sign in (1, -1)
    ]
    slack = {}
    for key, values in want.items():
        scale = 1 + np.abs(values[np.isfinite(values)] * 1.0).max(initial=0)
        moved = np.max([_gap(values, other[key]) for other in nudged], axis=0)
        is_defined = np.isfinite(values) & np.isfinite(moved) & (key not in undefined)
        slack[key] = np.where(is_defined, _TOLERANCE * scale + 8 * moved, np.inf)
    feed = _singles(feed)
    return Trial(name, GpuCall(cpu.entry, feed, want), slack)


def trials(data: bytes, batch: int = 0, seed: int = 0) -> list[Trial]:
    """An infinity or NaN is in one element of each input. GPUs promise nothing of what is made from
    it, so it is held to spoil no element that it leaves alone on the CPU."""
    cpu, rng = _Reference(data), np.random.default_rng(seed)
    normal = {
        key: rng.standard_normal([batch, *port["shape"][1:]] if batch else port["shape"])
        for key, port in cpu.ports.items()
    }

    def feed(make: Callable[[Array], Array]) -> Arrays:
        return {key: make(x) for key, x in normal.items()}

    with np.errstate(all="ignore"):
        found = [_trial(cpu, name, feed(make), rng) for name, make in _FINITE.items()]
        plain = _trial(cpu, "", feed(_first(1)), rng)
        others = [cpu.run(feed(_first(value))) for value in (-1e3, 0, 1e3, np.inf, np.nan)]
        slack = {
            key: np.where(np.all([o[key] == want for o in others], 0), plain.slack[key], np.inf)
            for key, want in plain.call.like.items()
        }
    for name, value in _SPECIAL.items():
        special = _singles(feed(_first(value)))
        found.append(Trial(name, plain.call._replace(feed=special), slack))
    return found
