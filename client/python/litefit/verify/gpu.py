"""A model on LiteRT's GPU accelerator, with the CPU for the ops that it refuses."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import numpy as np
import numpy.typing as npt
from ai_edge_litert.compiled_model import CompiledModel
from ai_edge_litert.environment import Environment
from ai_edge_litert.hardware_accelerator import HardwareAccelerator
from ai_edge_litert.options import GpuOptions, Options

from litefit.verify.cpu import Arrays

Precision = Literal["fp16", "fp32"]

# Those that LiteRT's wrapper can feed and read.
DTYPES = frozenset({"float32", "float16", "int32", "uint8", "bool", "int8", "int16", "int64"})
# In the runtime's log.
STARTED = re.compile(r"Initializing \S+-based API")
SPLIT = re.compile(r"(\d+) operations will run on the GPU, and the remaining (\d+)")
NO_SPLIT = re.compile(r"No operations will run on the GPU, and all (\d+)")
DEVICE_ERROR = re.compile(r"(?:Validation error|Error while parsing WGSL|Device lost).*")
# Added to it.
COMPILED = "The model compiled."

_NOISE = re.compile(
    r"INFO|VERBOSE|WARNING: (\[npu|\[compiler_plugin|Logging)|Warning: max|└ Could not load|%c"
    r"|I\d{4} |===|third_party\S+$|$"
)
_ADAPTER = re.compile(r"Selected adapter: (.+?)(?: \(|, arch=).*")
_SOFTWARE = re.compile(r"adapterType=CPU|llvmpipe|lavapipe|SwiftShader", re.I)

_environment = cache(Environment.create)


@dataclass(frozen=True)
class Adapter:
    name: str
    is_software: bool


def adapter(log: str) -> Adapter | None:
    """The device that the runtime chose, if its log names one."""
    line = _ADAPTER.search(log)
    return Adapter(line[1], _SOFTWARE.search(line[0]) is not None) if line else None


def say_compiled() -> None:
    os.write(2, f"\n{COMPILED}\n".encode())


def complaints(log: list[str]) -> list[str]:
    """A failed compile throws only source locations; its reason is among these lines."""
    lines = (line.removeprefix("ERROR: ").strip() for line in log)
    return [re.sub(r"^[WEF]\d{4} .*?\] ", "", line) for line in lines if not _NOISE.match(line)]


def _portable(array: npt.NDArray[Any]) -> npt.NDArray[Any]:
    """The wrapper has no int16, but only copies bytes."""
    array = np.ascontiguousarray(array)
    return array.view(np.float16) if array.dtype == np.int16 else array


class GpuModel:
    def __init__(self, data: bytes, precision: Precision) -> None:
        hardware = HardwareAccelerator.GPU | HardwareAccelerator.CPU
        options = Options(hardware, gpu_options=GpuOptions(enforce_f32=precision == "fp32"))
        self._model = CompiledModel.from_buffer(data, environment=_environment(), options=options)

    def close(self) -> None:
        self._model.close()

    def run(self, feed: Arrays, entry: str | None, like: Arrays) -> Arrays:
        """`like` gives the outputs' types and shapes. Without an entry, both are in file order."""
        return self.bind(feed, entry, like)()

    def bind(self, feed: Arrays, entry: str | None, like: Arrays) -> Callable[[], Arrays]:
        """A run() that can be repeated in the same buffers, as in an app."""
        model = self._model
        index = 0 if entry is None else model.get_signature_index(entry)
        ports = model.get_signature_by_index(index)
        inputs, outputs = model.create_input_buffers(index), model.create_output_buffers(index)
        by_key = dict(zip(ports["outputs"] if entry else like, outputs, strict=True))
        if missing := like.keys() - by_key.keys():
            raise RuntimeError(f"the runtime writes no output '{min(missing)}'")

        def run() -> Arrays:
            for key, buffer in zip(ports["inputs"] if entry else feed, inputs, strict=True):
                buffer.write(_portable(feed[key]))
            model.run_by_index(index, inputs, outputs)
            return {
                key: np.asarray(by_key[key].read(array.size, _portable(array).dtype.type))
                .view(array.dtype)
                .reshape(array.shape)
                for key, array in like.items()
            }

        return run
