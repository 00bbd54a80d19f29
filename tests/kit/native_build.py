"""The accelerator in the ai-edge-litert wheel, on Mesa's lavapipe, which has real fp16."""

import ctypes
import multiprocessing
import os
import re
import signal
import tempfile
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
from ai_edge_litert.compiled_model import CompiledModel
from ai_edge_litert.environment import Environment
from ai_edge_litert.hardware_accelerator import HardwareAccelerator
from ai_edge_litert.options import GpuOptions, Options

from tests.kit.gpu_job import TIMEOUT_SECONDS, Answer, GpuCall, Precision
from tests.kit.paths import LAVAPIPE

_COMPILED = "The model compiled."
_DEVICE_ERROR = re.compile(r"Validation error|Error while parsing WGSL|Device lost")
# The runtime leaks.
_MODELS_PER_PROCESS = 200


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


def _serve(data: bytes, precision: Precision, calls: list[GpuCall], log: Path) -> list[bytes]:
    """Runs in a process of its own, since the runtime may abort, and logs to standard error."""
    with log.open("wb") as sink:
        os.dup2(sink.fileno(), 1)
        os.dup2(sink.fileno(), 2)
    signal.alarm(TIMEOUT_SECONDS)
    try:
        hardware = HardwareAccelerator.GPU | HardwareAccelerator.CPU
        options = Options(hardware, gpu_options=GpuOptions(enforce_f32=precision == "fp32"))
        with CompiledModel.from_buffer(data, environment=_environment(), options=options) as model:
            os.write(2, f"\n{_COMPILED}\n".encode())
            return [output for call in calls for output in _call(model, call)]
    finally:
        signal.alarm(0)


class NativeBuild:
    dtypes = frozenset({"float32", "float16", "int32", "uint8", "bool", "int8", "int16", "int64"})

    def __init__(self) -> None:
        self._worker: ProcessPoolExecutor | None = None

    def ask(self, model: bytes, precision: Precision, calls: list[GpuCall]) -> Answer:
        answer = Answer()
        with tempfile.NamedTemporaryFile("r", errors="replace") as log:
            job = self._started().submit(_serve, model, precision, calls, Path(log.name))
            try:
                answer.outputs = job.result()
            except BrokenProcessPool:
                answer.error = "the runtime crashed or hung"
            except (RuntimeError, ValueError) as error:
                answer.error = str(error)
            answer.log = log.read().splitlines()
        answer.compiled = _COMPILED in answer.log
        answer.error = answer.error or next(filter(_DEVICE_ERROR.search, answer.log), "")
        if answer.error:
            self.close()
        return answer

    def close(self) -> None:
        if self._worker:
            self._worker.shutdown()
        self._worker = None

    def _started(self) -> ProcessPoolExecutor:
        if not (LAVAPIPE / "lib" / "libvulkan.so.1").exists():
            raise FileNotFoundError(f"no lavapipe in {LAVAPIPE}: run tests/run.sh")
        if self._worker is None:
            context = multiprocessing.get_context("forkserver")
            context.set_forkserver_preload([__name__])
            self._worker = ProcessPoolExecutor(1, context, max_tasks_per_child=_MODELS_PER_PROCESS)
        return self._worker
