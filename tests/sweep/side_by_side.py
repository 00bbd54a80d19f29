"""Many small models as one, since a GPU runtime takes far longer to start than to run one."""

from collections.abc import Sequence
from typing import Any

from ai_edge_litert import schema_py_generated as schema

from tests.kit import Arrays
from tests.kit.builder import pack, unpack

ENTRY = "serving_default"


def _append(whole: Any, part: Any, prefix: str) -> None:
    (graph,), (own,) = whole.subgraphs, part.subgraphs
    first = len(graph.tensors)
    for tensor in own.tensors:
        tensor.name, buffer = f"t{len(graph.tensors)}", part.buffers[tensor.buffer]
        tensor.buffer = 0 if buffer.data is None else len(whole.buffers)
        whole.buffers += [buffer] * (buffer.data is not None)
        graph.tensors.append(tensor)
    known = [vars(code) for code in whole.operatorCodes]
    for op in own.operators or []:
        if vars(code := part.operatorCodes[op.opcodeIndex]) not in known:
            whole.operatorCodes.append(code)
            known.append(vars(code))
        op.opcodeIndex = known.index(vars(code))
        op.inputs, op.outputs = (
            [t + first * (t >= 0) for t in side.tolist()] for side in (op.inputs, op.outputs)
        )
        graph.operators.append(op)
    for side in ("inputs", "outputs"):
        getattr(graph, side).extend((getattr(own, side) + first).tolist())
        getattr(whole.signatureDefs[0], side).extend(
            schema.TensorMapT(prefix + port.name.decode(), port.tensorIndex + first)
            for port in getattr(part.signatureDefs[0], side)
        )


def joined_model(models: Sequence[bytes]) -> bytes:
    """Each has one subgraph and the signature ENTRY."""
    graph, signature = schema.SubGraphT([], [], [], []), schema.SignatureDefT([], [], ENTRY)
    whole = schema.ModelT(3, [], [graph], buffers=[schema.BufferT()], signatureDefs=[signature])
    for place, data in enumerate(models):
        _append(whole, unpack(data), f"{place}_")
    return pack(whole)


def joined_arrays(parts: Sequence[Arrays]) -> Arrays:
    return {f"{n}_{key}": array for n, part in enumerate(parts) for key, array in part.items()}


def part_of(joined: Arrays, place: int, like: Arrays) -> Arrays:
    return {key: joined[f"{place}_{key}"] for key in like}
