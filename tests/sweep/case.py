"""A model with its inputs and flags, and the values that it computes on the way."""

import shlex
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import numpy.typing as npt
from ai_edge_litert import schema_py_generated as schema

from tests.kit import Arrays, CpuModel
from tests.kit.gpu_job import Precision

# By tensor index.
Trace = dict[int, npt.NDArray[Any]]
_LARGEST = 1e5


@dataclass(frozen=True)
class Case:
    """The model has one subgraph."""

    model: bytes
    feeds: list[Arrays]
    # Each with its value.
    flags: list[list[str]]

    @property
    def words(self) -> list[str]:
        return [word for flag in self.flags for word in flag]

    @property
    def precision(self) -> Precision:
        return "fp32" if ["--precision", "fp32"] in self.flags else "fp16"

    def for_target(self, target: str) -> Self:
        others = [flag for flag in self.flags if flag[0] != "--target"]
        return replace(self, flags=[["--target", target], *others])

    def unpacked(self) -> Any:
        return schema.ModelT.InitFromPackedBuf(self.model, 0)

    @cached_property
    def traces(self) -> list[Trace]:
        """For each feed, every input and result. Raises one of REFUSALS if the CPU refuses."""
        cpu = CpuModel(self.model, keep_tensors=True)
        graph = self.unpacked().subgraphs[0]
        tensors = [*graph.inputs, *(t for op in graph.operators for t in op.outputs)]
        traces = []
        for feed in self.feeds:
            cpu.run(feed)
            traces.append({int(t): cpu.runtime.get_tensor(t) for t in tensors})
        return traces

    def is_ordinary(self) -> bool:
        """Whether no tensor is empty, and every value is finite and of a modest size."""
        arrays = (a for trace in self.traces for a in trace.values())
        return all(a.size and (np.abs(a.astype(np.float64)) < _LARGEST).all() for a in arrays)

    def grown(self) -> Self | None:
        """With inputs of twice the size along each dynamic axis. Nothing if there is none."""
        graph = self.unpacked().subgraphs[0]
        repeats = {
            table.name.decode(): np.where(np.less(table.shapeSignature, 0), 2, 1)
            for table in (graph.tensors[t] for t in graph.inputs)
            if table.shapeSignature is not None
        }
        feed = {key: np.tile(self.feeds[0][key], repeats[key]) for key in repeats}
        return replace(self, feeds=[self.feeds[0] | feed]) if repeats else None

    def save(self, path: Path) -> None:
        """Writes PATH.tflite, PATH.npz and PATH.flags."""
        path.with_suffix(".tflite").write_bytes(self.model)
        stacked: Any = {key: np.stack([feed[key] for feed in self.feeds]) for key in self.feeds[0]}
        np.savez_compressed(path.with_suffix(".npz"), **stacked)
        path.with_suffix(".flags").write_text("".join(f"{shlex.join(f)}\n" for f in self.flags))

    @classmethod
    def load(cls, path: Path) -> Self:
        stacked = dict(np.load(path.with_suffix(".npz")))
        count = len(next(iter(stacked.values())))
        feeds = [{key: array[n, ...] for key, array in stacked.items()} for n in range(count)]
        flags = [*map(shlex.split, path.with_suffix(".flags").read_text().splitlines())]
        return cls(path.with_suffix(".tflite").read_bytes(), feeds, flags)
