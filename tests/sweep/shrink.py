"""Cuts a failing case down to a small one that fails in the same way."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from ai_edge_litert import schema_py_generated as schema

from tests.kit.builder import pack
from tests.kit.interpreter import REFUSALS
from tests.sweep.case import Case


def _pruned(case: Case, model: Any) -> Case:
    """Without what no output needs. A tensor that has lost its op becomes an input."""
    graph = model.subgraphs[0]
    needed = set(graph.outputs)
    kept: list[Any] = []
    for op in reversed(graph.operators):
        if needed & set(op.outputs):
            kept.insert(0, op)
            needed |= set(op.inputs)
    made = {t for op in kept for t in op.outputs}
    graph.operators = kept
    graph.inputs = sorted((needed - made) & case.traces[0].keys())
    names = {t: graph.tensors[t].name.decode() for t in graph.inputs}
    for index, tensor in enumerate(graph.tensors):
        if index not in needed | made and tensor.buffer:
            model.buffers[tensor.buffer].data = None
    signature = model.signatureDefs[0]
    signature.inputs = [schema.TensorMapT(name, t) for t, name in names.items()]
    signature.outputs = [schema.TensorMapT(f"output_{n}", t) for n, t in enumerate(graph.outputs)]
    feeds = [{name: trace[t] for t, name in names.items()} for trace in case.traces]
    return Case(pack(model), feeds, case.flags)


def _edited(case: Case, outputs: list[int] | None = None, cut: int | None = None) -> Case:
    model = case.unpacked()
    graph = model.subgraphs[0]
    graph.outputs = list(graph.outputs if outputs is None else outputs)
    if cut is not None:
        del graph.operators[cut]
    return _pruned(case, model)


def _bypassed(case: Case, index: int) -> Iterator[Case]:
    """The op's readers read an operand of its result's shape and type."""
    op = case.unpacked().subgraphs[0].operators[index]
    trace, result = case.traces[0], op.outputs[0]
    for source in (t for t in op.inputs if t in trace):
        if (trace[source].shape, trace[source].dtype) == (trace[result].shape, trace[result].dtype):
            model = case.unpacked()
            graph = model.subgraphs[0]
            for reader in graph.operators:
                reader.inputs = [source if t == result else t for t in reader.inputs]
            graph.outputs = [*dict.fromkeys(source if t == result else t for t in graph.outputs)]
            yield _pruned(case, model)


def _smaller(case: Case) -> Iterator[Case]:
    """The boldest first."""
    graph = case.unpacked().subgraphs[0]
    outputs, ops = list(graph.outputs), graph.operators
    if len(outputs) > 1:
        yield from (_edited(case, [t]) for t in outputs)
        yield from (_edited(case, [t for t in outputs if t != gone]) for gone in outputs)
    for op in ops:
        if op.outputs[0] not in outputs:
            yield _edited(case, [*outputs[:-1], op.outputs[0]])
    yield from (_edited(case, cut=n) for n in reversed(range(len(ops))))
    for index in range(len(ops)):
        yield from _bypassed(case, index)
    for flag in case.flags:
        if flag[0] != "--precision":
            yield replace(case, flags=[other for other in case.flags if other != flag])


def size(case: Case) -> tuple[int, int, int]:
    """Ops, outputs and flags."""
    graph = case.unpacked().subgraphs[0]
    return len(graph.operators), len(graph.outputs), len(case.flags)


def _is_sound(case: Case) -> bool:
    graph = case.unpacked().subgraphs[0]
    if not case.feeds[0] or set(graph.inputs) & set(graph.outputs):
        return False
    with contextlib.suppress(*REFUSALS):
        return case.is_ordinary()
    return False


def shrink(case: Case, fails: Callable[[Case], bool]) -> Case:
    while True:
        candidates = (c for c in _smaller(case) if size(c) < size(case) and _is_sound(c))
        smaller = next(filter(fails, candidates), None)
        if smaller is None:
            return case
        case = smaller
