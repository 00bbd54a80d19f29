"""Finds the op at which two runs part."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from litefit.verify import edits
from litefit.verify.cpu import Arrays, CpuModel
from litefit.verify.interface import Interface
from litefit.verify.model import Graph, Model
from litefit.verify.runtimes import Runtime
from litefit.verify.samples import Sample
from litefit.verify.tolerance import Array, Gap, measure

# Halving needs far fewer, unless the runtime refuses most of the parts.
_MAX_PROBES = 48
_CHOICES = {"ARG_MAX", "ARG_MIN", "TOPK_V2"}


@dataclass
class Divergence:
    op: int
    tensor: int
    gap: Gap
    # Earlier ops whose results could not be compared, and which may be the cause as well.
    unseen: list[int] = field(default_factory=list)
    # The ops of the original that these stand for, if two models were compared.
    origins: list[int] = field(default_factory=list)
    # The op chose otherwise among scores that are the same within the tolerance.
    is_tie: bool = False


def _unmatched_before(graph: Graph, op: int, matched: set[int]) -> tuple[list[int], list[int]]:
    """The ops that lead to `op` from the nearest matched tensors, and those tensors."""
    ops, edge, work = set(), set(), [op]
    while work:
        for tensor in graph.ops[work.pop()]["inputs"]:
            if tensor in matched:
                edge.add(tensor)
            elif (maker := graph.makers.get(tensor)) is not None and maker not in ops:
                ops.add(maker)
                work.append(maker)
    return sorted(ops), sorted(edge, key=graph.makers.__getitem__)


def between_models(
    original: Model,
    result: Model,
    interface: Interface,
    samples: Sequence[Sample],
    start: Divergence,
    tolerance: float,
) -> Divergence:
    """Walks back from an output that differs in the last sample. It runs both on the CPU."""
    before, after = (CpuModel(model.data, keep_tensors=True) for model in (original, result))
    for sample in samples:
        before.run(sample.feed, sample.entry)
    interface.play(samples, lambda number, feed: after.run(feed, samples[number].entry))
    old, new = original.graph(samples[-1].entry), result.graph(samples[-1].entry)
    known = {identity: tensor for tensor, identity in old.identities.items()}
    twins = {t: known[identity] for t, identity in new.identities.items() if identity in known}
    gaps = {}
    for tensor, twin in twins.items():
        if new.dtype(tensor).kind != old.dtype(twin).kind or new.dtype(tensor).kind == "O":
            continue
        want = before.runtime.get_tensor(twin, old.index)
        got = after.runtime.get_tensor(tensor, new.index)
        if want.size == got.size:
            gaps[tensor] = measure(want, got.reshape(want.shape), tolerance, old.is_quantised(twin))

    # A guard may change values on the way, so only an unbroken chain of differences counts.
    found = start
    while True:
        found.unseen, edge = _unmatched_before(new, found.op, set(gaps))
        if (tensor := next((t for t in edge if not gaps[t].tolerable), -1)) < 0:
            break
        found = Divergence(new.makers[tensor], tensor, gaps[tensor])
    if found.tensor in twins:
        origin = old.makers[twins[found.tensor]]
        found.origins = [*_unmatched_before(old, origin, {twins[t] for t in gaps})[0], origin]
    return found


class Bisection:
    """Runs ever smaller parts of one model on a suspect runtime and on the reference."""

    def __init__(
        self,
        model: Model,
        entry: str | None,
        feeds: Sequence[Arrays],
        runtimes: tuple[Runtime, Runtime],
        tolerance: float,
    ) -> None:
        """The last of `feeds` shows the difference. The reference is the first runtime."""
        self._model, self._graph, self._runtimes = model, model.graph(entry), runtimes
        ports = model.entries[entry].inputs
        self._feeds = [{ports[key]: array for key, array in feed.items()} for feed in feeds]
        self._tolerance = tolerance

    def run(self, start: Divergence) -> Divergence:
        graph, found = self._graph, start
        suspects = {op for op in graph.ancestors([start.op]) if not graph.is_fixed(op)}
        refused: set[int] = set()
        for _ in range(_MAX_PROBES if len(self._model.data) < edits.MAX_CUT_BYTES else 0):
            if not (open_ops := sorted(suspects - refused - {found.op})):
                break
            op = self._narrowest(open_ops, suspects)
            if (probe := self._probe(op)) is None:
                refused.add(op)
            elif probe.gap.tolerable:
                suspects -= graph.ancestors([op])
            else:
                found, suspects = probe, suspects & graph.ancestors([op])
        found.unseen = sorted(suspects - {found.op})
        found.is_tie = graph.ops[found.op]["op"] in _CHOICES and self._is_tie(found.op)
        return found

    def _narrowest(self, ops: list[int], suspects: set[int]) -> int:
        """Of the middle ones, that which the fewest values bypass: a difference there matters."""
        last_use = {maker: op for op in sorted(suspects) for maker in self._graph.feeders(op)}
        ends, alive, widths = Counter(last_use.values()), 0, {}
        for op in sorted(suspects | last_use.keys()):
            alive += (op in last_use) - ends[op]
            widths[op] = alive
        middle = range(len(ops) // 4, len(ops) - len(ops) // 4)
        return ops[min(middle, key=lambda at: (widths[ops[at]], abs(2 * at + 1 - len(ops))))]

    def _values(self, op: int, tensors: list[int]) -> list[list[Array]] | None:
        """On each runtime, with the model cut after `op`."""
        graph, ops = self._graph, self._graph.needed_for(op)
        read = {tensor for each in ops for tensor in graph.ops[each]["inputs"]}
        inputs = [tensor for tensor in self._feeds[0] if tensor in read]
        part = edits.cut(self._model.data, graph.index, ops, inputs, tensors)
        feeds = [{key: feed[t] for key, t in graph.keys(inputs).items()} for feed in self._feeds]
        runs: list[list[Arrays]] = [[]]
        for runtime in self._runtimes:
            outcome = runtime.use(
                part, [None] * len(feeds), runs[-1], lambda run: [run(*c) for c in enumerate(feeds)]
            )
            if outcome.value is None:
                return None
            runs.append(outcome.value)
        return [list(calls[-1].values()) for calls in runs[1:]]

    def _probe(self, op: int) -> Divergence | None:
        tensors = self._graph.ops[op]["outputs"]
        if (values := self._values(op, tensors)) is None:
            return None
        found = (
            Divergence(op, t, measure(want, got, self._tolerance, self._graph.is_quantised(t)))
            for t, want, got in zip(tensors, *values, strict=True)
        )
        return max(found, key=lambda one: (not one.gap.tolerable, one.gap.share))

    def _is_tie(self, op: int) -> bool:
        graph, listed = self._graph, self._graph.ops[op]
        scores, parameter = listed["inputs"]
        picked = self._values(op, listed["outputs"])
        scored = self._values(graph.makers[scores], [scores]) if scores in graph.makers else None
        table = scored[0][0] if scored else self._feeds[-1].get(scores)
        if picked is None or table is None or not graph.is_constant(parameter):
            return False
        want, got = picked[0][-1], picked[1][-1]
        if listed["op"] != "TOPK_V2":
            table = np.moveaxis(table, json.loads(graph.tensors[parameter]["details"])[0], -1)
            want, got = want[..., np.newaxis], got[..., np.newaxis]
        if got.min() < 0 or got.max() >= table.shape[-1] or not np.diff(np.sort(got)).all():
            return False
        ours, theirs = (np.take_along_axis(table, indices, -1) for indices in (want, got))
        return measure(ours, theirs, self._tolerance, graph.is_quantised(scores)).tolerable
