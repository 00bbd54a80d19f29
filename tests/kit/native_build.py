"""The accelerator in the ai-edge-litert wheel, on Mesa's lavapipe, which has real fp16."""

import ctypes
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import cache
from pathlib import Path

import ai_edge_litert

from litefit.verify.gpu import DTYPES, GpuModel, say_compiled
from tests.kit.gpu_job import GpuCall, Precision
from tests.kit.paths import LAVAPIPE, OLD_LITERT, SHADER_CACHE
from tests.kit.worker_build import WorkerBuild


def lavapipe_variables() -> dict[str, str]:
    return {
        "VK_ICD_FILENAMES": str(next(LAVAPIPE.glob("share/vulkan/icd.d/lvp_*.json"))),
        "MESA_SHADER_CACHE_DIR": str(SHADER_CACHE),
        "LD_PRELOAD": str(LAVAPIPE / "lib" / "libvulkan.so.1"),
    }


@cache
def use_lavapipe() -> None:
    variables = lavapipe_variables()
    ctypes.CDLL(variables.pop("LD_PRELOAD"), ctypes.RTLD_GLOBAL)
    os.environ.update(variables)


def _serve(data: bytes, precision: Precision, calls: list[GpuCall]) -> list[bytes]:
    use_lavapipe()
    with closing(GpuModel(data, precision)) as model:
        say_compiled()
        results = [model.run(call.feed, call.entry, call.like) for call in calls]
    return [array.tobytes() for outputs in results for array in outputs.values()]


class NativeBuild(WorkerBuild):
    dtypes = DTYPES

    def __init__(self) -> None:
        super().__init__(_serve, needs=LAVAPIPE / "lib" / "libvulkan.so.1")


def _serve_in_old_wheel(data: bytes, precision: Precision, calls: list[GpuCall]) -> list[bytes]:
    assert OLD_LITERT in Path(ai_edge_litert.__file__).parents, "the main module imports LiteRT"
    return _serve(data, precision, calls)


class OldNativeBuild(WorkerBuild):
    """Release 2.1, in a process that finds its wheel first."""

    dtypes = DTYPES - {"bool", "int64"}

    def __init__(self) -> None:
        super().__init__(_serve_in_old_wheel, needs=OLD_LITERT / "ai_edge_litert")

    def _new_worker(self, max_tasks_per_child: int) -> ProcessPoolExecutor:
        code = f"import sys; sys.path.insert(0, {str(OLD_LITERT)!r})"
        context = multiprocessing.get_context("spawn")
        return ProcessPoolExecutor(
            1, context, exec, (code,), max_tasks_per_child=max_tasks_per_child
        )
