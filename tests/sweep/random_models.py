"""Seeded random models of 2 to 30 ops, each with inputs and flags."""

import contextlib
import itertools
import math
from dataclasses import replace

import numpy as np

from tests.kit import Arrays, build
from tests.kit.builder import Tensor, pack
from tests.kit.interpreter import REFUSALS, op_name
from tests.sweep.case import Case
from tests.sweep.data_ops import DATA_OPS
from tests.sweep.draft import Draft, Unfit, resized
from tests.sweep.math_ops import MATH_OPS, convert
from tests.sweep.quantised_ops import QUANTISED_OPS

_OPS = [*MATH_OPS, *DATA_OPS, *QUANTISED_OPS]
_FEWEST_OPS, _MOST_OPS = 2, 30
_MAX_ELEMENTS = 20_000
# Ordinary magnitudes in fp16: of a value whose square must fit, and of a sum.
_LARGEST_IN_FP16 = 200
_LARGEST_SUM_IN_FP16 = 3e4
_FLAGS = [
    (0.5, [["--target", "mldrift"]]),
    (0.4, [["--precision", "fp32"]]),
    (0.1, [["--exact-only"]]),
    (0.1, [["--require-full-gpu"]]),
    (0.1, [["--float16-weights"]]),
    (0.15, [["--narrow-io"]]),
    (0.1, [["--pin-shapes"]]),
    (0.03, [["--state-as-io"]]),
    (0.08, [["--max-batch", size] for size in "123"]),
    (0.06, [["--deny-op", code] for code in ("GATHER", "GATHER", "TILE", "TRANSPOSE")]),
    (0.08, [["--gather-strategy", form] for form in ("slices", "one-hot")]),
]


def _grow(d: Draft) -> list[Tensor]:
    """Gives the ends of the branches."""
    rank = d.choices(range(6), [1, 5, 10, 14, 26, 1])[0]
    x = d.input(d.shape(rank), d.choices([np.float32, np.int32, np.int8], [14, 2, 2])[0])
    d.values.append(x)
    ends, wanted = [], d.randint(_FEWEST_OPS, d.choice([8, 16, _MOST_OPS]))
    while len(d.graph.codes) < wanted:
        with contextlib.suppress(Unfit):
            branches = d.chance(0.15) or math.prod(x.shape) > _MAX_ELEMENTS / 4
            source = d.choice(d.values) if branches else x
            result = d.choice(_OPS)(d, source)
            ends += [x] * (source != x and len(d.values) > 1)
            d.values.append(x := result)
    return [*ends, x]


def _feed(d: Draft) -> Arrays:
    """Indices reach both ends of their tables."""
    rng, feed = np.random.default_rng(d.getrandbits(32)), {}
    for table in (d.graph.table.tensors[index] for index in d.graph.table.inputs):
        if table.name not in d.bounds:
            feed[table.name] = d.floats(table.shape)
            continue
        bounds = d.bounds[table.name]
        drawn = np.clip(rng.integers(-1, np.add(bounds, 1), table.shape), 0, np.subtract(bounds, 1))
        feed[table.name] = np.asarray(drawn, np.int32 if table.type == 2 else np.int64)
    return feed


def _with_dynamic_axis(d: Draft, case: Case) -> Case:
    """Frees an axis of the first input, and of those that share its size, if the graph bears it."""
    model = case.unpacked()
    graph = model.subgraphs[0]
    inputs = [graph.tensors[t] for t in graph.inputs]
    axis = 0 if d.chance(0.7) else d.randrange(4)
    if axis >= len(inputs[0].shape):
        return case
    for table in inputs:
        if list(table.shape[axis : axis + 1]) == [inputs[0].shape[axis]]:
            table.shapeSignature = resized(table.shape, axis, -1)
    try:
        grown = replace(case, model=pack(model)).grown() or case
        (trace,) = grown.traces
    except REFUSALS:
        return case
    for op in graph.operators:
        # The CPU's kernel drops a last row that is incomplete.
        if (
            op_name(model.operatorCodes[op.opcodeIndex]) == "FULLY_CONNECTED"
            and op.inputs[0] in trace
            and trace[op.inputs[0]].size % graph.tensors[op.inputs[1]].shape[-1]
        ):
            return case
    for index, values in trace.items():
        table = graph.tensors[index]
        if values.ndim != len(table.shape):
            return case
        if values.shape != tuple(table.shape):
            table.shapeSignature = np.where(np.equal(values.shape, table.shape), table.shape, -1)
    return replace(case, model=pack(model)) if grown.is_ordinary() else case


def finished(d: Draft, ends: list[Tensor]) -> Case | None:
    """Nothing if the graph is too large, the CPU refuses it, or its values are not ordinary."""
    also_read = [x for x in d.values[1:] if d.chance(0.08)]
    inputs = d.graph.table.inputs
    for y in dict.fromkeys(y for y in [*ends, *also_read] if y.index not in inputs):
        d.graph.output(y if y.dtype in (np.float32, np.int32) or d.chance(0.2) else convert(d, y))
    largest = max(math.prod(table.shape) for table in d.graph.table.tensors)
    if len(d.graph.codes) > _MOST_OPS or largest > _MAX_ELEMENTS:
        return None
    model = build(d.graph, metadata={"about": b"random"}, attachments={"labels.txt": b"a\nb\n"})
    flags = [d.choice(forms) for chance, forms in _FLAGS if d.chance(chance)]
    case = Case(model, [_feed(d), _feed(d)], flags)
    try:
        values = [np.abs(a.astype(np.float64)) for trace in case.traces for a in trace.values()]
    except REFUSALS:
        return None
    if not case.is_ordinary():
        return None
    if d.chance(0.3):
        case = _with_dynamic_axis(d, case)
    small = all(a.max() < _LARGEST_IN_FP16 and a.sum() < _LARGEST_SUM_IN_FP16 for a in values)
    if not small and case.precision != "fp32":
        flags = [*flags, ["--precision", "fp32"]]
    # Drawn last, so that it changes nothing else of a seed's case.
    return replace(case, flags=flags + [["--optimize"]] * d.chance(0.25))


def random_case(seed: int) -> Case:
    drafts = (Draft(seed << 8 | attempt) for attempt in itertools.count())
    return next(filter(None, (finished(d, _grow(d)) for d in drafts)))
