"""A quantised model with the same weights as floats.

The CPU rounds the input of a layer with quantised weights to 8 bits, and the GPU does not. The twin
says what the GPU should give, and its distance from the model is the quantisation's own error.
"""

from typing import Any

import numpy as np
import numpy.typing as npt
from ai_edge_litert import schema_py_generated as schema

from tests.kit.builder import pack
from tests.kit.interpreter import op_name

_LAYERS = {"BATCH_MATMUL", "CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"}


def _floats(file: Any, graph: Any, tensor: Any) -> npt.NDArray[np.float32]:
    """Of symmetric weights."""
    whole = file.buffers[tensor.buffer].data.view(np.int8)
    if tensor.type == schema.TensorType.INT4:
        whole = np.stack([whole << 4 >> 4, whole >> 4], axis=-1)
    if blocks := tensor.quantization.details:
        scales = file.buffers[graph.tensors[blocks.scales].buffer].data.view(np.float16)
        return np.asarray(whole.reshape(-1, blocks.blockSize) * scales[:, None].astype(np.float32))
    along = np.ones(len(tensor.shape), int)
    along[tensor.quantization.quantizedDimension] = -1
    return np.asarray(whole.reshape(tensor.shape) * tensor.quantization.scale.reshape(along))


def float_twin(model: bytes) -> bytes | None:
    """None if no layer has quantised weights."""
    file = schema.ModelT.InitFromPackedBuf(model, 0)
    for buffer in file.buffers:
        if buffer.offset > 1:
            buffer.data = np.frombuffer(model, np.uint8, buffer.size, buffer.offset)
    stored = len(file.buffers)
    for graph in file.subgraphs:
        for op in graph.operators:
            if op_name(file.operatorCodes[op.opcodeIndex]) not in _LAYERS:
                continue
            data, weights = (graph.tensors[index] for index in op.inputs[:2])
            if data.type != schema.TensorType.FLOAT32 or weights.type == data.type:
                continue
            values = _floats(file, graph, weights).ravel().view(np.uint8)
            op.inputs = [op.inputs[0], len(graph.tensors), *op.inputs[2:]]
            graph.tensors.append(schema.TensorT(shape=weights.shape, buffer=len(file.buffers)))
            file.buffers.append(schema.BufferT(data=values))
    return pack(file) if len(file.buffers) > stored else None
