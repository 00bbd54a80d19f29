"""The accelerator in the ai-edge-litert wheel, on Mesa's lavapipe, which has real fp16."""

import ctypes
import os
from functools import cache
from typing import Any

import numpy as np
import numpy.typing as npt
from ai_edge_litert.compiled_model import CompiledModel
from ai_edge_litert.environment import Environment
from ai_edge_litert.hardware_accelerator import HardwareAccelerator
from ai_edge_litert.options import GpuOptions, Options

from tests.kit.gpu_job import GpuCall, Precision
from tests.kit.paths import LAVAPIPE
from tests.kit.worker_build import WorkerBuild, say_compiled


def use_lavapipe() -> None:
    os.environ["VK_ICD_FILENAMES"] = str(next(LAVAPIPE.glob("share/vulkan/icd.d/lvp_*.json")))
    # Shaders are compiled once each, and the cache would grow by gigabytes in a sweep.
    os.environ["MESA_SHADER_CACHE_DISABLE"] = "true"
    ctypes.CDLL(str(LAVAPIPE / "lib" / "libvulkan.so.1"), ctypes.RTLD_GLOBAL)


@cache
def _environment() -> Environment:
    use_lavapipe()
    return Environment.create()


def _portable(array: npt.NDArray[Any]) -> npt.NDArray[Any]:
    """The wrapper has no int16, but only copies bytes."""
    array = np.ascontiguousarray(array)
    return array.view(np.float16) if array.dtype == np.int16 else array


def _call(model: CompiledModel, call: GpuCall) -> list[bytes]:
    index = 0 if call.entry is None else model.get_signature_index(call.entry)
    ports = model.get_signature_by_index(index)
    inputs, outputs = model.create_input_buffers(index), model.create_output_buffers(index)
    for key, buffer in zip(ports["inputs"] if call.entry else call.feed, inputs, strict=True):
        buffer.write(_portable(call.feed[key]))
    model.run_by_index(index, inputs, outputs)
    by_key = dict(zip(ports["outputs"] if call.entry else call.like, outputs, strict=True))
    likes = {key: _portable(array) for key, array in call.like.items()}
    return [np.asarray(by_key[k].read(a.size, a.dtype.type)).tobytes() for k, a in likes.items()]


def _serve(data: bytes, precision: Precision, calls: list[GpuCall]) -> list[bytes]:
    hardware = HardwareAccelerator.GPU | HardwareAccelerator.CPU
    options = Options(hardware, gpu_options=GpuOptions(enforce_f32=precision == "fp32"))
    with CompiledModel.from_buffer(data, environment=_environment(), options=options) as model:
        say_compiled()
        return [output for call in calls for output in _call(model, call)]


class NativeBuild(WorkerBuild):
    dtypes = frozenset({"float32", "float16", "int32", "uint8", "bool", "int8", "int16", "int64"})

    def __init__(self) -> None:
        super().__init__(_serve, needs=LAVAPIPE / "lib" / "libvulkan.so.1")
