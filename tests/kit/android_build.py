"""The GPU delegate and interpreter that Android apps get from Maven, on PoCL and on llvmpipe.

PoCL has no half precision, so OpenCL computes in fp32 whatever it is asked for.
"""

import ctypes
import os
import resource
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal

from litefit.verify.gpu import DTYPES, say_compiled
from tests.kit.gpu_job import MOST_MEMORY, GpuCall, Precision
from tests.kit.paths import ANDROID, OPENCL, SHADER_CACHE
from tests.kit.worker_build import WorkerBuild

# On "mali", OpenCL poses as that GPU.
BackEnd = Literal["opencl", "mali", "opengl"]
Release = Literal["2.16", "2.12"]

_TAKES_QUANTISED = 1
_ONLY = {"opencl": 2, "mali": 2, "opengl": 4}
# As the Java API asks by default: latency, then memory, then precision.
_FP16_PRIORITIES = (2, 3, 1)


def shim(release: Release = "2.16") -> Path:
    return ANDROID / release / "libbionic.so"


class _Options(ctypes.Structure):
    """TfLiteGpuDelegateOptionsV2."""

    _fields_ = (
        ("precision_loss_allowed", ctypes.c_int32),
        ("preference", ctypes.c_int32),
        ("priorities", ctypes.c_int32 * 3),
        ("flags", ctypes.c_int64),
        ("partitions", ctypes.c_int32),
        ("serialization", ctypes.c_void_p * 2),
    )


class _Api:
    """A C library whose functions take and give pointers, or integers that are no wider."""

    def __init__(self, release: Release, name: str) -> None:
        self.library = ctypes.CDLL(str(ANDROID / release / name))

    def __call__(self, name: str, *arguments: Any) -> int:
        function = self.library[f"TfLite{name}"]
        function.restype = ctypes.c_void_p
        return function(*(ctypes.c_void_p(a) if isinstance(a, int) else a for a in arguments)) or 0

    def make(self, name: str, *arguments: Any) -> int:
        if not (made := self(name, *arguments)):
            raise RuntimeError(f"{name} failed")
        return made

    def do(self, name: str, *arguments: Any) -> None:
        if ctypes.c_int32(self(name, *arguments)).value:
            raise RuntimeError(f"{name} failed")


@cache
def _libraries(release: Release) -> tuple[_Api, _Api]:
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
    os.environ |= {
        "EGL_PLATFORM": "surfaceless",
        "MESA_SHADER_CACHE_DIR": str(SHADER_CACHE),
        "OCL_ICD_VENDORS": str(OPENCL / "etc" / "OpenCL" / "vendors"),
        "OPENCL_LIBRARY": str(OPENCL / "lib" / "libOpenCL.so.1"),
        "POCL_CACHE_DIR": str(OPENCL / "cache"),
    }
    return _Api(release, "libtensorflowlite_jni.so"), _Api(release, "libtensorflowlite_gpu_jni.so")


def _delegate(gpu: _Api, back_end: BackEnd, precision: Precision) -> int:
    defaults = gpu.library.TfLiteGpuDelegateOptionsV2Default
    defaults.restype = _Options
    options = defaults()
    options.flags = _TAKES_QUANTISED | _ONLY[back_end]
    if precision == "fp16":
        options.precision_loss_allowed, options.priorities = True, _FP16_PRIORITIES
    return gpu.make("GpuDelegateV2Create", ctypes.byref(options))


def _run(lite: _Api, interpreter: int, call: GpuCall) -> list[bytes]:
    """The interpreter finds its tensors by position, and a signature's runner by name."""

    def port(place: int, name: str) -> int | bytes:
        return place if call.entry is None else name.encode()

    kind, runner = "Interpreter", interpreter
    if call.entry is not None:
        kind = "SignatureRunner"
        runner = lite.make("InterpreterGetSignatureRunner", interpreter, call.entry.encode())
    lite.do(f"{kind}AllocateTensors", runner)
    for place, (name, array) in enumerate(call.feed.items()):
        tensor = lite.make(f"{kind}GetInputTensor", runner, port(place, name))
        if array.size:
            lite.do("TensorCopyFromBuffer", tensor, array.tobytes(), array.nbytes)
    lite.do(f"{kind}Invoke", runner)
    tensors = [lite.make(f"{kind}GetOutputTensor", runner, port(*p)) for p in enumerate(call.like)]
    return [ctypes.string_at(lite("TensorData", t), lite("TensorByteSize", t)) for t in tensors]


@contextmanager
def started(
    back_end: BackEnd, data: bytes, precision: Precision, release: Release = "2.16"
) -> Iterator[Callable[[GpuCall], list[bytes]]]:
    """Gives what runs a call. It loads the runtime into this process, which may then abort."""
    lite, gpu = _libraries(release)
    os.environ["OPENCL_VENDOR"] = "Mali" if back_end == "mali" else "CPU"
    with ExitStack() as made:
        made.callback(gpu, "GpuDelegateV2Delete", delegate := _delegate(gpu, back_end, precision))
        made.callback(lite, "ModelDelete", model := lite.make("ModelCreate", data, len(data)))
        made.callback(lite, "InterpreterOptionsDelete", options := lite("InterpreterOptionsCreate"))
        lite("InterpreterOptionsAddDelegate", options, delegate)
        interpreter = lite.make("InterpreterCreate", model, options)
        made.callback(lite, "InterpreterDelete", interpreter)
        lite.do("InterpreterAllocateTensors", interpreter)
        yield partial(_run, lite, interpreter)


def _serve(
    back_end: BackEnd, release: Release, data: bytes, precision: Precision, calls: list[GpuCall]
) -> list[bytes]:
    with started(back_end, data, precision, release) as run:
        say_compiled()
        return [blob for call in calls for blob in run(call)]


class AndroidBuild(WorkerBuild):
    dtypes = DTYPES

    def __init__(self, back_end: BackEnd, release: Release = "2.16") -> None:
        serve = partial(_serve, back_end, release)
        super().__init__(serve, needs=shim(release), survives_refusals=True)
