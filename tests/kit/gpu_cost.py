"""What a model costs on the real GPU runtimes. Needs no GPU: kernels are counted, not run.

python -m tests.kit.gpu_cost MODEL... [--build B] [--kernels]
"""

import argparse
import ctypes
import os
import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, get_args

import ai_edge_litert
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from litefit.verify.cpu import Arrays
from litefit.verify.edits import at_stored_sizes
from litefit.verify.gpu import DEVICE_ERROR, GpuModel
from litefit.verify.isolation import isolated
from tests.kit import android_build
from tests.kit.gpu_job import TIMEOUT_SECONDS, GpuCall
from tests.kit.native_build import use_lavapipe
from tests.kit.paths import LAVAPIPE

CountedBuild = Literal["native", "android-opencl"]
# Readies a call of a started model. What it gives runs one inference.
_Bind = Callable[[GpuCall], Callable[[], object]]

_COUNTING_DRIVER = LAVAPIPE / "libvk_count.so"
_TYPE_NAMES = {
    code: name.lower() for name, code in vars(schema.TensorType).items() if name.isupper()
}
# A row of the accelerator's report.
_KERNEL = re.compile(r"^  (.+?); ([\d.]+) ms(?:; ([\d.]+) GB/s)?(?:; [\d.]+ Gflops)?$", re.M)


@dataclass(frozen=True)
class GpuCost:
    # In one inference of the first signature, with those that convert inputs and outputs.
    dispatches: int
    # Those that the driver compiles, for every signature.
    shaders: int
    # Buffers and textures: weights, intermediates, inputs and outputs.
    gpu_bytes: int


@dataclass(frozen=True)
class Kernel:
    # Fused ops are joined by " -> ".
    name: str
    # Read and written. A lookup counts its whole table.
    bytes: int


def _use_counting_driver() -> None:
    use_lavapipe()
    os.environ["VK_ICD_FILENAMES"] = str(_COUNTING_DRIVER.with_suffix(".json"))
    os.environ["VK_COUNT_DRIVER"] = str(LAVAPIPE / "lib" / "libvulkan_lvp.so")


@contextmanager
def _on_native(data: bytes) -> Iterator[_Bind]:
    _use_counting_driver()
    with closing(GpuModel(data, "fp16")) as model:
        yield lambda call: model.bind(call.feed, call.entry, call.like)


@contextmanager
def _on_opencl(data: bytes) -> Iterator[_Bind]:
    os.environ["CL_COUNT"] = "1"
    with android_build.started("opencl", data, "fp16") as run:
        yield lambda call: partial(run, call)


# How each build starts a model, and the library that counts for it.
_BUILDS = {
    "native": (_on_native, _COUNTING_DRIVER),
    "android-opencl": (_on_opencl, android_build.shim()),
}


def _counters(library: Path) -> "ctypes.Array[ctypes.c_uint64]":
    """Call it outside the child, where a missing library would pass for a refused model."""
    try:
        array = ctypes.c_uint64 * len(fields(GpuCost))
        return array.in_dll(ctypes.CDLL(str(library)), "counters")
    except (OSError, ValueError) as error:
        raise FileNotFoundError(f"no current {library}: run tests/run.sh") from error


def count_native_calls() -> Callable[[], GpuCost]:
    """From now on this process runs no kernel. What it gives tells the totals so far."""
    _use_counting_driver()
    counters = _counters(_COUNTING_DRIVER)
    return lambda: GpuCost(*counters)


def _call_on_zeros(data: bytes) -> GpuCall:
    """From the file alone, since the CPU lacks some ops that a GPU has."""
    root = schema.Model.GetRootAs(data, 0)
    signature = root.SignatureDefs(0) if root.SignatureDefsLength() else None
    graph = root.Subgraphs(signature.SubgraphIndex() if signature else 0)

    def zeros(port_at: Callable[[int], Any], count: int) -> Arrays:
        arrays = {}
        for place, port in enumerate(map(port_at, range(count))):
            tensor = graph.Tensors(port.TensorIndex() if signature else port)
            shape = [*map(tensor.Shape, range(tensor.ShapeLength()))]
            key = port.Name().decode() if signature else str(place)
            arrays[key] = np.zeros(shape, _TYPE_NAMES[tensor.Type()])
        return arrays

    ports = signature or graph
    return GpuCall(
        signature.SignatureKey().decode() if signature else None,
        zeros(ports.Inputs, ports.InputsLength()),
        zeros(ports.Outputs, ports.OutputsLength()),
    )


def measure(model: Path, build: CountedBuild = "native") -> GpuCost | None:
    """None if the runtime does not start the model, or cannot run it on zeros at its stored sizes.

    A model that is left to the CPU has no dispatches. "native" is in fp16. PoCL has only fp32, so
    the floats of "android-opencl" take twice the bytes that they would in fp16.
    """
    start, library = _BUILDS[build]
    counters, data = _counters(library), model.read_bytes()
    static = at_stored_sizes(data)

    def starts() -> bool:
        with start(data):
            return True

    def count() -> GpuCost:
        with start(static) as bind:
            infer = bind(_call_on_zeros(static))
            # The first may also upload weights.
            infer()
            before = GpuCost(*counters)
            infer()
            after = GpuCost(*counters)
        return replace(after, dispatches=after.dispatches - before.dispatches)

    if static is not data and not isolated(starts, TIMEOUT_SECONDS).value:
        return None
    counted = isolated(count, TIMEOUT_SECONDS)
    return None if DEVICE_ERROR.search(counted.log) else counted.value


def _log_report(model: Path) -> None:
    """Only the C API has the option. The creation fails once the report is printed."""
    _use_counting_driver()
    folder = Path(ai_edge_litert.__file__).parent
    api = ctypes.CDLL(str(folder / "libLiteRt.so"))

    def create(kind: str, *arguments: Any) -> ctypes.c_void_p:
        handle = ctypes.c_void_p()
        api[f"LiteRtCreate{kind}"](*arguments, ctypes.byref(handle))
        return handle

    library_dir_tag, string_type, gpu_and_cpu = 22, 8, 3
    path = ctypes.create_string_buffer(bytes(folder))
    option = (ctypes.c_uint64 * 3)(library_dir_tag, string_type, ctypes.addressof(path))
    environment, options = create("Environment", 1, option), create("Options")
    api.LiteRtSetOptionsHardwareAccelerators(options, gpu_and_cpu)
    text = b"precision = 1\nenable_op_profiling_detailed_report = true\n"
    keep_text = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: None)
    api.LiteRtAddOpaqueOptions(options, create("OpaqueOptions", b"gpu_options", text, keep_text))
    create(
        "CompiledModel", environment, create("ModelFromFile", environment, bytes(model)), options
    )


def kernels(model: Path) -> list[Kernel]:
    """The native accelerator's own report, in fp16. It covers the first part on the GPU alone,
    without the conversions of inputs and outputs, and is empty if there is no such part."""
    _counters(_COUNTING_DRIVER)
    log = isolated(partial(_log_report, model), TIMEOUT_SECONDS).log
    rows = _KERNEL.findall(log.partition("Accumulated time")[0])
    return [Kernel(name, round(float(ms) * float(rate or 0) * 1e6)) for name, ms, rate in rows]


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m tests.kit.gpu_cost", description=__doc__.partition("\n")[0]
    )
    parser.add_argument("models", metavar="MODEL", type=Path, nargs="+")
    parser.add_argument("--build", choices=get_args(CountedBuild), default="native")
    parser.add_argument("--kernels", action="store_true", help="list each with the bytes it moves")
    args = parser.parse_args()
    if args.kernels and args.build != "native":
        parser.error("only the native build lists its kernels")
    for model in args.models:
        cost = measure(model, args.build)
        figures = cost and "{dispatches} dispatches, {shaders} shaders, {gpu_bytes} bytes".format(
            **vars(cost)
        )
        print(f"{model}: {figures or 'does not start or run'}", flush=True)
        for kernel in kernels(model) if args.kernels else []:
            print(f"{kernel.bytes:>12}  {kernel.name}")


if __name__ == "__main__":
    main()
