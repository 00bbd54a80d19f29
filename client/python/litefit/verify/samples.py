"""The calls to make: the user's own, or seeded ones."""

import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from litefit.errors import BadInput
from litefit.verify.cpu import Arrays, CpuModel
from litefit.verify.model import Model
from litefit.verify.seeded import seeded_calls
from litefit.verify.tolerance import Array, magnitude


@dataclass(frozen=True)
class Sample:
    """A call of the original."""

    entry: str | None
    feed: Arrays
    # Such as "cat.npz" or "seeded input 2".
    label: str


def seeded(original: Model, result: Model, entry: str | None) -> list[Sample]:
    """At the sizes that `result` takes. It runs the original."""
    old, new = original.graph(entry), result.graph(entry)
    cpu = CpuModel.on_any_kernels(original.data)
    shapes = {}
    for key, detail in cpu.inputs(entry).items():
        declared = old.shape(original.entries[entry].inputs[key])
        tensor = result.entries[entry].inputs.get(key)
        pinned = () if tensor is None else new.shape(tensor)
        if len(pinned) == len(declared):
            sizes = zip(declared, pinned, detail["shape"], strict=False)
            shapes[key] = [now if was < 0 <= now else stored for was, now, stored in sizes]
    calls = seeded_calls(cpu, entry, shapes=shapes)
    return [Sample(entry, call.feed, f"seeded input {n}") for n, call in enumerate(calls, 1)]


def _files(paths: Sequence[Path]) -> list[Path]:
    files = []
    for path in paths:
        listed = path.iterdir() if path.is_dir() else None
        found = sorted(p for p in listed if p.suffix.lower() == ".npz") if listed else [path]
        if not found:
            raise BadInput(f"--inputs: the folder '{path}' holds no .npz file")
        files += found
    return files


def _load(path: Path) -> Arrays:
    with path.open("rb") as file:
        if not zipfile.is_zipfile(file):
            raise BadInput(f"--inputs: '{path}' is no .npz file; numpy.savez writes one")
    try:
        with np.load(path) as archive:
            return {name: np.asarray(archive[name]) for name in archive}
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile) as error:
        raise BadInput(f"--inputs: cannot read '{path}': {error}") from error


def _by_key(arrays: Arrays, model: Model, entry: str | None) -> Arrays | None:
    """An array goes by its input's key or tensor name. A lone one needs neither."""
    inputs, graph = model.entries[entry].inputs, model.graph(entry)
    if len(inputs) == len(arrays) == len(model.entries) == 1:
        return dict(zip(inputs, arrays.values(), strict=True))
    names = {key: key if key in arrays else graph.name(t) for key, t in inputs.items()}
    if not all(name in arrays for name in names.values()):
        return None
    return {key: arrays[name] for key, name in names.items()}


def _converted(array: Array, model: Model, entry: str | None, key: str) -> Array | None:
    """Nothing if it has another shape, or its values would change by more than float rounding."""
    graph, tensor = model.graph(entry), model.entries[entry].inputs[key]
    dtype, shape = graph.dtype(tensor), graph.shape(tensor)
    if shape and len(shape) != array.ndim:
        return None
    if any(0 <= want != got for want, got in zip(shape, array.shape, strict=False)):
        return None
    if dtype.kind in "SO" or array.dtype.kind in "SUV":
        return array if dtype.kind in "SO" else None
    with np.errstate(all="ignore"):
        converted = array.astype(dtype)
    return converted if dtype.kind == "f" or np.array_equal(converted, array) else None


def _wanted(model: Model, entry: str | None) -> str:
    ports = model.entries[entry].inputs.items()
    listed = ", ".join(f"'{key}' {model.graph(entry).type(tensor)}" for key, tensor in ports)
    return f"signature '{entry}' takes {listed}" if entry else f"the model takes {listed}"


def from_files(paths: Sequence[Path], model: Model, entries: Sequence[str | None]) -> list[Sample]:
    """Each file is one call of every entry whose inputs it holds."""
    samples: list[Sample] = []
    for path in _files(paths):
        arrays, count = _load(path), len(samples)
        for entry in entries:
            if (named := _by_key(arrays, model, entry)) is None:
                continue
            feed = {key: _converted(array, model, entry, key) for key, array in named.items()}
            if len(sound := {k: a for k, a in feed.items() if a is not None}) == len(feed):
                samples.append(Sample(entry, sound, path.name))
        if len(samples) == count:
            held = ", ".join(f"'{k}' {a.dtype}{list(a.shape)}" for k, a in arrays.items())
            wanted = "; ".join(_wanted(model, entry) for entry in entries)
            raise BadInput(f"--inputs: '{path}' holds {held or 'no array'}, but {wanted}")
    return samples


def jittered(sample: Sample, rng: np.random.Generator) -> Sample:
    """With one 8-bit step of noise, which makes a quantised model round otherwise throughout."""

    def jitter(array: Array) -> Array:
        steps = rng.integers(-1, 2, array.shape)
        if array.dtype.kind == "f":
            return np.asarray(array + steps * magnitude(array) / 128, array.dtype)
        if array.dtype.kind in "iu" and array.itemsize <= 2:
            limits = np.iinfo(array.dtype)
            return np.asarray(np.clip(array + steps, limits.min, limits.max), array.dtype)
        return array

    return replace(sample, feed={key: jitter(array) for key, array in sample.feed.items()})
