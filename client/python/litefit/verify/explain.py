"""What a run has shown, in words."""

from collections.abc import Iterator, Sequence

from litefit.api import analyze
from litefit.report import Report
from litefit.verify.check import Mismatch, Run
from litefit.verify.locate import Divergence
from litefit.verify.model import TARGET, Graph, Model
from litefit.verify.samples import Sample
from litefit.verify.timing import Timing
from litefit.verify.tolerance import SPREADS, percent

_MAX_LISTED_OPS = 4
_FORMULA_OPS = 3


def summary(run: Run) -> str:
    if run.reason:
        return run.reason
    parts = []
    if run.state == "same" and run.largest:
        share, allowed = run.largest.share, percent(run.tolerance)
        parts.append(f"within {percent(share)}, where {allowed} is allowed" if share else "equal")
    if run.cpu_ops:
        parts.append(f"{run.cpu_ops} of the ops ran on the CPU")
    return "; ".join(parts)


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return "none"
    rounded = float(f"{seconds:.3g}")
    return f"{rounded:g} s" if rounded >= 1 else f"{rounded * 1e3:g} ms"


def times(timing: Timing) -> str:
    durations, adapter = [*map(_duration, timing.seconds)], timing.adapter
    text = "{} before, {} after".format(*durations) if durations[1:] else durations[0]
    if adapter and adapter.is_software:
        text += " (software driver: times mean nothing)"
    elif adapter:
        text += f", on {adapter.name}"
    return f"Time on the {timing.runtime}: {text}."


class Explainer:
    def __init__(
        self, original: Model, result: Model, samples: Sequence[Sample], report: Report | None
    ) -> None:
        self._original, self._result = original, result
        self._samples, self._report = samples, report

    def sentences(self, run: Run) -> Iterator[str]:
        if run.is_noisy:
            yield (
                f"One step of noise in its inputs moves the quantised original by "
                f"{percent(run.tolerance / SPREADS)}, so only a larger fault would show."
            )
        for place, ties in self._ties(run).items():
            keys = ", ".join(sorted({f"'{tie.key}'" for tie in ties}))
            yield f"Close scores change places at {place}, so {keys} may differ."
        if (mismatch := run.mismatch) is None:
            return
        sample = self._samples[mismatch.call]
        where = f" of signature '{sample.entry}'" * (len(self._original.entries) > 1)
        yield f"On {sample.label}, output '{mismatch.key}'{where} {mismatch.gap.words}."
        if (found := mismatch.divergence) is None:
            return
        graph = self._result.graph(sample.entry)
        yield (
            f"The first tensor to differ is '{graph.name(found.tensor)}', made by "
            f"{graph.place(found.op)}. It {found.gap.words}."
        )
        if found.unseen:
            more = len(found.unseen) - _MAX_LISTED_OPS
            places = "; ".join(map(graph.place, found.unseen[-_MAX_LISTED_OPS:]))
            places += f"; or {more} more" * (more > 0)
            yield f"The cause may lie just before it, in {places}."
        if run.runtime.precision:
            yield from self._findings(run, graph, found)
        if self._result is not self._original:
            yield self._rewrites(run, self._original.graph(sample.entry), graph, found)

    def _ties(self, run: Run) -> dict[str, list[Mismatch]]:
        ties: dict[str, list[Mismatch]] = {}
        for tie in run.ties:
            assert tie.divergence
            graph = self._result.graph(self._samples[tie.call].entry)
            ties.setdefault(graph.place(tie.divergence.op), []).append(tie)
        return ties

    def _findings(self, run: Run, graph: Graph, found: Divergence) -> Iterator[str]:
        """The analyzer's, which it gives for a formula at its last op."""
        path, precision = self._result.path, run.runtime.precision
        report = analyze(path, [TARGET], precision=precision, verbose=True, server="").report
        ops = report["input"]["listing"]["subgraphs"][graph.index]["ops"]
        near = {found.op}
        for _ in range(_FORMULA_OPS):
            near |= {op for op in range(len(ops)) if near.intersection(graph.feeders(op))}
        near.update(found.unseen)
        ids = {finding["id"] for op in near for finding in ops[op]["findings"]}
        causes = {f.id: f.cause for f in report.targets[0].before.findings if f.id in ids}
        yield from (f"{name}: {cause}" for name, cause in causes.items())
        if causes and self._result is self._original:
            yield "`litefit rewrite` tries its repairs on that."
        elif not causes and precision == "fp16":
            yield "If values there grow beyond fp16, --save-ranges and `rewrite --ranges` may help."

    def _rewrites(self, run: Run, old: Graph, new: Graph, found: Divergence) -> str:
        if self._report is None:
            return "With --report, verify names the rewrite that made it."
        origins = found.origins or self._origins(old, new, found)
        kinds = {old.ops[op]["op"] for op in origins}
        sure, likely = [], []
        for rewrite in self._report.rewrites:
            if any(s.subgraph == old.index and s.op_index in origins for s in rewrite.sites):
                sure.append(f"--disable {rewrite.name}")
            # A report lists only the first few sites.
            elif rewrite.count > len(rewrite.sites) and kinds & {s.op for s in rewrite.sites}:
                likely.append(f"--disable {rewrite.name}")
        if sure + likely:
            lead = "If the original is right there, rewrite" if run.is_on_gpu else "Rewrite"
            return f"{lead} again with {' or '.join(sure + likely)}."
        return "The report lists no rewrite of that op."

    def _origins(self, old: Graph, new: Graph, found: Divergence) -> list[int]:
        """A rewrite's last result keeps the name of what it replaces."""
        known = {identity: old.makers[tensor] for tensor, identity in old.identities.items()}
        fresh = {found.op}
        for op in range(found.op, len(new.ops)):
            if op != found.op and fresh.isdisjoint(new.feeders(op)):
                continue
            identities = (new.identities[tensor] for tensor in new.ops[op]["outputs"])
            if kept := [known[identity] for identity in identities if identity in known]:
                return kept
            fresh.add(op)
        return []
