"""The classic delegate's OpenGL back end, as MediaPipe 0.10.21 ships it, on Mesa's llvmpipe.

MediaPipe's own calculator feeds only floats, and gives wrong values if an op stays on the CPU. So
the delegate is made from MediaPipe's library, with that calculator's options, and given to LiteRT's
interpreter.
"""

import ctypes
import os
import resource
import subprocess
from collections.abc import Callable
from functools import cache

from litefit.verify.gpu import DTYPES, say_compiled
from tests.kit.gpu_job import MOST_MEMORY, GpuCall, Precision
from tests.kit.interpreter import CpuModel, operators
from tests.kit.paths import MEDIAPIPE, SHADER_CACHE
from tests.kit.worker_build import WorkerBuild

_EXPORTED = "PyInit__framework_bindings"


class _Options(ctypes.Structure):
    _fields_ = (
        ("metadata", ctypes.c_void_p),
        ("precision_loss_allowed", ctypes.c_int32),
        ("preferred_object_type", ctypes.c_int32),
        ("dynamic_batch", ctypes.c_int32),
        ("inline_parameters", ctypes.c_int32),
    )


@cache
def _delegate_maker() -> Callable[[object], int]:
    """The library lists the function, but exports only its module."""
    os.environ |= {"EGL_PLATFORM": "surfaceless", "MESA_SHADER_CACHE_DIR": str(SHADER_CACHE)}
    path = next(MEDIAPIPE.glob("mediapipe/python/_framework_bindings*.so"))
    listed = subprocess.check_output(["nm", "--defined-only", path], text=True).splitlines()
    offsets = {name: int(offset, 16) for offset, _, name in map(str.split, listed)}
    known = ctypes.cast(ctypes.CDLL(str(path))[_EXPORTED], ctypes.c_void_p).value or 0
    address = known - offsets[_EXPORTED] + offsets["TfLiteGpuDelegateCreate"]
    return ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.POINTER(_Options))(address)


_Prepare = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)


_GetPlan = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)


class _Callbacks(ctypes.Structure):
    """TfLiteDelegate."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("prepare", _Prepare),
        ("buffer_handles", ctypes.c_void_p * 3),
        ("allows_dynamic_tensors", ctypes.c_int64),
        ("builder", ctypes.c_void_p),
    )


class _Context(ctypes.Structure):
    """The start of TfLiteContext."""

    _fields_ = (("tensors", ctypes.c_size_t), ("get_plan", _GetPlan))


def _plan(context: int) -> set[int]:
    """The nodes that the interpreter will run."""
    sized = ctypes.POINTER(ctypes.c_int)()
    _Context.from_address(context).get_plan(context, ctypes.byref(sized))
    return set(sized[1 : sized[0] + 1])


class _Delegate:
    """MediaPipe's holds one graph, so each subgraph gets its own, as in TfLiteGpuDelegateV2.
    It logs the split in the accelerator's words."""

    def __init__(self, precision: Precision, before_the_cpu: bool) -> None:
        options = _Options(precision_loss_allowed=precision == "fp16", inline_parameters=True)

        def prepare(context: int, _: int) -> int:
            real, ops = _delegate_maker()(ctypes.byref(options)), _plan(context)
            status = int(_Callbacks.from_address(real).prepare(context, real))
            if left := len(ops & _plan(context)):
                split = (
                    f"{len(ops) - left} operations will run on the GPU, and the remaining {left}"
                )
                os.write(2, f"\n{split}\n".encode())
            return status

        self._callbacks = _Callbacks(
            prepare=_Prepare(prepare), allows_dynamic_tensors=before_the_cpu
        )

    def _get_native_delegate_pointer(self) -> int:
        return ctypes.addressof(self._callbacks)


def _serve(data: bytes, precision: Precision, calls: list[GpuCall]) -> list[bytes]:
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
    # The interpreter would first prepare every op, and lacks those that MediaPipe registers.
    has_custom_op = any(name == "CUSTOM" for name, _, _ in operators(data))
    model = CpuModel(data, delegates=[_Delegate(precision, before_the_cpu=has_custom_op)])
    os.write(2, b"\nInitializing OpenGL-based API\n")
    say_compiled()
    results = [(call, model.run(call.feed, call.entry)) for call in calls]
    return [outputs[key].tobytes() for call, outputs in results for key in call.like]


class OpenGlBuild(WorkerBuild):
    dtypes = DTYPES

    def __init__(self) -> None:
        super().__init__(_serve, needs=MEDIAPIPE / "mediapipe", survives_refusals=True)
