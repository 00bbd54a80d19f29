"""Variants of a model file for the runtimes to try. Each patches a copy, whatever else it holds."""

import struct
from collections.abc import Sequence
from typing import Any

from ai_edge_litert import schema_py_generated as schema

# Places in the vtables of Model and SubGraph.
_SUBGRAPHS, _SIGNATURES = 8, 18
_INPUTS, _OUTPUTS, _OPERATORS = 6, 8, 10
# No offset in a flatbuffer reaches further.
MAX_CUT_BYTES = (1 << 31) - (1 << 20)


def _graphs(data: bytes | bytearray) -> list[Any]:
    root = schema.Model.GetRootAs(data, 0)
    return list(map(root.Subgraphs, range(root.SubgraphsLength())))


def at_stored_sizes(data: bytes) -> bytes:
    """The model without dynamic inputs, which LiteRT's wrapper can compile but not feed."""
    inputs = [g.Tensors(g.Inputs(n)) for g in _graphs(data) for n in range(g.InputsLength())]
    if not any(t.ShapeSignatureLength() and -1 in t.ShapeSignatureAsNumpy() for t in inputs):
        return data
    copy = bytearray(data)
    for graph in _graphs(copy):
        for tensor in map(graph.Tensors, range(graph.TensorsLength())):
            if tensor.ShapeSignatureLength() == tensor.ShapeLength() > 0:
                tensor.ShapeSignatureAsNumpy()[:] = tensor.ShapeAsNumpy()
    return bytes(copy)


def _keep(copy: bytearray, table: Any, field: int, order: Sequence[int]) -> None:
    """Makes a vector of tables hold those of its entries."""
    if not (offset := table._tab.Offset(field)):
        return
    start = table._tab.Vector(offset)
    targets = [table._tab.Indirect(start + 4 * index) for index in order]
    entries = [target - (start + 4 * place) for place, target in enumerate(targets)]
    struct.pack_into(f"<{len(order) + 1}I", copy, start - 4, len(order), *entries)


def _replace(copy: bytearray, table: Any, field: int, numbers: Sequence[int]) -> None:
    if not (offset := table._tab.Offset(field)):
        return
    copy += bytes(-len(copy) % 4)
    struct.pack_into("<I", copy, table._tab.Pos + offset, len(copy) - table._tab.Pos - offset)
    copy += struct.pack(f"<I{len(numbers)}i", len(numbers), *numbers)


def cut(
    data: bytes, subgraph: int, ops: Sequence[int], inputs: Sequence[int], outputs: Sequence[int]
) -> bytes:
    """A model without signatures, whose main graph is those ops and tensors of `subgraph`."""
    copy = bytearray(data)
    root, graphs = schema.Model.GetRootAs(data, 0), _graphs(data)
    order = list(range(len(graphs)))
    order[0], order[subgraph] = subgraph, 0
    _keep(copy, root, _SUBGRAPHS, order)
    _keep(copy, root, _SIGNATURES, [])
    _keep(copy, graphs[subgraph], _OPERATORS, ops)
    _replace(copy, graphs[subgraph], _INPUTS, inputs)
    _replace(copy, graphs[subgraph], _OUTPUTS, outputs)
    return bytes(copy)
