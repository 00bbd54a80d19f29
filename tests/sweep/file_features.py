"""What a file may have beside its ops. Each edits a model of one subgraph in place."""

from collections.abc import Callable
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tests.kit.builder import operator_code, pack


def _input_is_output(model: Any) -> None:
    graph, outputs = model.subgraphs[0], model.signatureDefs[0].outputs
    graph.outputs = [*graph.outputs, graph.inputs[0]]
    outputs.append(schema.TensorMapT(f"output_{len(outputs)}", graph.inputs[0]))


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


FEATURES: dict[str, Callable[[Any], None]] = {
    "input is output": _input_is_output,
    "empty tensor": _empty_tensor,
}


def with_feature(data: bytes, name: str) -> bytes:
    model = schema.ModelT.InitFromPackedBuf(data, 0)
    FEATURES[name](model)
    return pack(model)
