"""What a file may have beside its ops. Each edits a model of one subgraph in place."""

from collections.abc import Callable
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tests.kit import CpuModel
from tests.kit.builder import operator_code, pack, unpack

OTHER_BATCH = 3
# The ids of external buffers have the top bit set.
_EXTERNAL = 1 << 31


def _also_return(model: Any, tensors: list[int]) -> None:
    graph, ports = model.subgraphs[0], model.signatureDefs[0].outputs
    graph.outputs = [*graph.outputs, *tensors]
    ports += [schema.TensorMapT(f"output_{n}", t) for n, t in enumerate(tensors, len(ports))]


def _input_is_output(model: Any) -> None:
    _also_return(model, [model.subgraphs[0].inputs[0]])


def _all_returned(model: Any) -> None:
    """Each float result, so an output is now returned twice."""
    graph = model.subgraphs[0]
    results = (t for op in graph.operators for t in op.outputs)
    _also_return(model, [t for t in results if graph.tensors[t].type == schema.TensorType.FLOAT32])


def _empty_tensor(model: Any) -> None:
    """The first input is joined with nothing before it is read."""
    graph = model.subgraphs[0]
    source, joined = graph.inputs[0], len(graph.tensors)
    shape = list(graph.tensors[source].shape)
    if not shape:
        return
    model.buffers.append(schema.BufferT(np.zeros(0, np.uint8)))
    graph.tensors.append(schema.TensorT(shape, name="joined"))
    graph.tensors.append(
        schema.TensorT([*shape[:-1], 0], buffer=len(model.buffers) - 1, name="none")
    )
    for op in graph.operators:
        op.inputs = [joined if t == source else t for t in op.inputs]
    join = schema.OperatorT(len(model.operatorCodes), [source, joined + 1], [joined])
    join.builtinOptionsType = schema.BuiltinOptions.ConcatenationOptions
    join.builtinOptions = schema.ConcatenationOptionsT(axis=len(shape) - 1)
    model.operatorCodes.append(operator_code("CONCATENATION", 1))
    graph.operators.insert(0, join)


def _open_batch(model: Any) -> None:
    """Each size that follows from the inputs' first becomes dynamic. Raises one of REFUSALS if the
    ops hold the batch fixed."""
    cpu, tensors = CpuModel(pack(model)), model.subgraphs[0].tensors
    for port in cpu.runtime.get_input_details():
        if list(port["shape"][:1]) != [1]:
            raise ValueError("an input has no batch of 1")
        cpu.runtime.resize_tensor_input(port["index"], [OTHER_BATCH, *port["shape"][1:]])
    cpu.runtime.allocate_tensors()
    cpu.runtime.invoke()
    for found in cpu.runtime.get_tensor_details():
        if found["index"] < len(tensors) and found["shape"].size:
            tensor = tensors[found["index"]]
            if (changed := found["shape"] != tensor.shape).any():
                tensor.shapeSignature = np.where(changed, -1, tensor.shape).astype(np.int32)


FEATURES: dict[str, Callable[[Any], None]] = {
    "input is output": _input_is_output,
    "empty tensor": _empty_tensor,
    "open batch": _open_batch,
    "all returned": _all_returned,
}


def with_feature(data: bytes, name: str) -> bytes:
    model = unpack(data)
    FEATURES[name](model)
    return pack(model)


def with_external_weights(data: bytes, file: str = "weights.bin") -> tuple[bytes, bytes]:
    """The model without the values of its weights, and what `file` must hold."""
    model, weights = unpack(data), b""
    model.externalBufferGroups, model.externalBuffers = [schema.ExternalBufferGroupT(file)], []
    for tensor in model.subgraphs[0].tensors:
        values = model.buffers[tensor.buffer].data
        if values is not None and len(values) > 4 and tensor.type != schema.TensorType.INT32:
            model.buffers[tensor.buffer] = schema.BufferT()
            tensor.buffer, tensor.externalBuffer = 0, _EXTERNAL + len(model.externalBuffers) + 1
            place = schema.ExternalBufferT(tensor.externalBuffer, 0, len(weights), len(values))
            model.externalBuffers.append(place)
            weights += values.tobytes() + bytes(-len(values) % 64)
    return pack(model), weights


def with_weights_inside(data: bytes, weights: bytes) -> bytes:
    """What a loader makes of a model and its file of weights."""
    model = unpack(data)
    places = {place.id: place for place in model.externalBuffers or []}
    for tensor in (t for graph in model.subgraphs for t in graph.tensors if t.externalBuffer):
        place = places[tensor.externalBuffer]
        tensor.buffer, tensor.externalBuffer = len(model.buffers), 0
        values = np.frombuffer(weights, np.uint8, place.length, place.offset)
        model.buffers.append(schema.BufferT(values))
    model.externalBufferGroups = model.externalBuffers = None
    return pack(model)
