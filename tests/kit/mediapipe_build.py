"""MediaPipe 0.10.21 on OpenGL, by the path that its tasks take on Android, or by that of Linux."""

import importlib.util
import os
import resource
import tempfile
from functools import cache, partial
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from litefit.verify.gpu import say_compiled
from tests.kit.gpu_job import MOST_MEMORY, GpuCall, Precision
from tests.kit.interpreter import CpuModel
from tests.kit.paths import MEDIAPIPE, SHADER_CACHE
from tests.kit.worker_build import WorkerBuild

# An input comes as one row of an image of floats, which this range leaves as they are.
_INPUT = """
input_stream: "in$n"
node { calculator: "TensorConverterCalculator"
  input_stream: "IMAGE:in$n" output_stream: "TENSORS:fed$n"
  options { [mediapipe.TensorConverterCalculatorOptions.ext] {
    output_tensor_float_range { min: 0 max: 255 } } } }
"""
_MODEL = """
node { calculator: "ConcatenateTensorVectorCalculator" $fed output_stream: "fed" }
node { calculator: "TfLiteCustomOpResolverCalculator" output_side_packet: "OP_RESOLVER:ops"
  options { [mediapipe.TfLiteCustomOpResolverCalculatorOptions.ext] { use_gpu: true } } }
node { calculator: "InferenceCalculator"
  input_stream: "TENSORS:fed" output_stream: "TENSORS:got" input_side_packet: "OP_RESOLVER:ops"
  options { [mediapipe.InferenceCalculatorOptions.ext] { model_path: "$path"
    delegate { gpu { use_advanced_gpu_api: $android allow_precision_loss: $fp16 } } } } }
node { calculator: "SplitTensorVectorCalculator" input_stream: "got" $got
  options { [mediapipe.SplitVectorCalculatorOptions.ext] { $ranges } } }
"""
_OUTPUT = """
node { calculator: "TensorsToFloatsCalculator"
  input_stream: "TENSORS:got$n" output_stream: "FLOATS:out$n" }
"""


@cache
def _bindings() -> Any:
    """The library alone, since its package needs other releases of what the tests have."""
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
    os.environ |= {"EGL_PLATFORM": "surfaceless", "MESA_SHADER_CACHE_DIR": str(SHADER_CACHE)}
    path = next(MEDIAPIPE.glob("mediapipe/python/_framework_bindings*.so"))
    spec = importlib.util.spec_from_file_location("_framework_bindings", path)
    assert spec
    return importlib.util.module_from_spec(spec)


def _config(path: str, android: bool, precision: Precision, inputs: int, outputs: int) -> str:
    model = Template(_MODEL).substitute(
        fed=" ".join(f'input_stream: "fed{n}"' for n in range(inputs)),
        got=" ".join(f'output_stream: "got{n}"' for n in range(outputs)),
        ranges=" ".join(f"ranges {{ begin: {n} end: {n + 1} }}" for n in range(outputs)),
        path=path,
        android=android,
        fp16=precision == "fp16",
    )
    return "".join(
        [
            *(Template(_INPUT).substitute(n=n) for n in range(inputs)),
            model,
            *(Template(_OUTPUT).substitute(n=n) for n in range(outputs)),
        ]
    )


def _serve(android: bool, data: bytes, precision: Precision, calls: list[GpuCall]) -> list[bytes]:
    library, cpu, blobs = _bindings(), CpuModel.on_any_kernels(data), []
    main = cpu.root.Subgraphs(0)
    inputs, outputs = main.InputsAsNumpy().tolist(), main.OutputsAsNumpy().tolist()
    results: dict[int, bytes] = {}

    def keep(stream: str, packet: Any) -> None:
        floats = np.array(library._packet_getter.get_float_list(packet), np.float32)
        results[outputs[int(stream.removeprefix("out"))]] = floats.tobytes()

    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(data)
        config = _config(file.name, android, precision, len(inputs), len(outputs))
        graph = library.calculator_graph.CalculatorGraph(graph_config=config)
        for place in range(len(outputs)):
            graph.observe_output_stream(f"out{place}", keep)
        graph.start_run()
        graph.wait_until_idle()
    os.write(2, b"\nInitializing OpenGL-based API\n")
    say_compiled()
    for time, call in enumerate(calls):
        for key, port in cpu.inputs(call.entry).items():
            packet = library._packet_creator._create_image_frame_from_pixel_data(
                library.image_frame.ImageFormat.VEC32F1, call.feed[key].reshape(1, -1), True
            )
            graph.add_packet_to_input_stream(f"in{inputs.index(port['index'])}", packet.at(time))
        graph.wait_until_idle()
        blobs += [results[cpu.outputs(call.entry)[key]["index"]] for key in call.like]
    graph.close()
    return blobs


class MediaPipeBuild(WorkerBuild):
    dtypes = frozenset({"float32"})

    def __init__(self, android: bool) -> None:
        super().__init__(
            partial(_serve, android), needs=MEDIAPIPE / "mediapipe", survives_refusals=True
        )
