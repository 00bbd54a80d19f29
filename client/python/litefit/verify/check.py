"""Runs a result on each runtime, and compares it with the original on the CPU."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from operator import attrgetter
from typing import Literal

import numpy as np

from litefit.errors import BadInput
from litefit.verify import gpu, tolerance
from litefit.verify.cpu import Arrays
from litefit.verify.interface import Interface
from litefit.verify.isolation import Outcome, isolated
from litefit.verify.locate import Bisection, Divergence, between_models
from litefit.verify.model import Model
from litefit.verify.runtimes import Runtime, used_gpu
from litefit.verify.samples import Sample, jittered
from litefit.verify.timing import Timing, Workload, time_on
from litefit.verify.tolerance import Gap, measure

# The feed and the outputs of each call.
Calls = list[tuple[Arrays, Arrays]]

_FLOAT_CONSTANTS = ("f16 constants", "f32 constants")


@dataclass
class Mismatch:
    # An index of the samples.
    call: int
    key: str
    gap: Gap
    divergence: Divergence | None = None


@dataclass
class Run:
    runtime: Runtime
    state: Literal["same", "different", "not run"] = "same"
    # Why it did not run, or what stopped it.
    reason: str = ""
    tolerance: float = 0
    largest: Gap | None = None
    mismatch: Mismatch | None = None
    # Outputs that differ only since close scores changed places.
    ties: list[Mismatch] = field(default_factory=list)
    cpu_ops: int = 0
    # The tolerance follows from the rounding of the original.
    is_noisy: bool = False
    fails_to_start: bool = False

    @property
    def is_on_gpu(self) -> bool:
        return self.runtime.precision is not None

    @property
    def gave_outputs(self) -> bool:
        """Right or wrong."""
        return self.state != "not run" and not self.reason


class Check:
    """With one model, `result` is `original`. Raises BadInput if the original does not run."""

    def __init__(
        self,
        original: Model,
        result: Model,
        interface: Interface,
        samples: Sequence[Sample],
        seconds: float,
        allowed: float | None = None,
    ) -> None:
        self._original, self._result, self._interface = original, result, interface
        self._samples, self._seconds, self._allowed = samples, seconds, allowed
        self._entries = [sample.entry for sample in samples]
        cpus = [Runtime(seconds), Runtime(seconds, xnnpack=True)]
        self._originals = {cpu: self._play(original, cpu) for cpu in cpus}
        # XNNPACK alone has some custom ops.
        runs = [(cpu, ran.value) for cpu, ran in self._originals.items() if ran.value is not None]
        if not runs:
            raise BadInput(f"'{original.path}' does not run: {self._originals[cpus[0]].error}")
        self._reference, self._expected = runs[0]
        self._on_cpu = self._expected

    def runs(self, precisions: Sequence[gpu.Precision]) -> Iterator[Run]:
        """Where the CPU differs, a GPU could tell nothing more."""
        for cpu in self._originals if self._result is not self._original else ():
            run = self._check_cpu(cpu)
            yield run
            if run.state == "different":
                return
        yield from (self._check_gpu(Runtime(self._seconds, precision=p)) for p in precisions)

    def original_on(self, runtime: Runtime) -> Run:
        """On a GPU, without a search for the cause."""
        if reason := self._unfeedable(self._original, self._expected):
            return Run(runtime, "not run", reason)
        alone = Interface(self._original, self._original)
        ran = self._play(self._original, runtime, self._expected)
        run = self._started(runtime, ran)
        if ran.value is not None and run.state == "same":
            self._compare(run, self._expected, ran.value, alone)
        return run

    def timings(self, runs: Sequence[Run], originals: dict[Runtime, Run]) -> Iterator[Timing]:
        """One for each processor that ran the result, and none if the CPU differs.

        `runs` are those of runs(), and `originals` those of original_on().
        """
        if any(run.state == "different" and not run.is_on_gpu for run in runs):
            return
        old = self._workload(self._original, self._expected)
        new = self._workload(self._result, self._on_cpu)
        is_pair = self._result is not self._original
        # The last of each is what an app gets by default: XNNPACK, and fp16.
        cpus = [cpu for cpu, ran in self._originals.items() if ran.value is not None]
        gpus = [run.runtime for run in runs if run.is_on_gpu and run.gave_outputs]
        for runtime in cpus[-1:] + gpus[-1:]:
            fails = runtime in originals and not originals[runtime].gave_outputs
            yield time_on(runtime, [None if fails else old, new] if is_pair else [new])

    def _workload(self, model: Model, calls: Calls) -> Workload:
        """The first call of each entry."""
        entries = self._entries
        return Workload(model.data, {e: calls[entries.index(e)] for e in dict.fromkeys(entries)})

    def _play(self, model: Model, runtime: Runtime, like: Calls | None = None) -> Outcome[Calls]:
        interface = self._interface if model is self._result else Interface(model, model)
        likes = [outputs for _, outputs in like or []]
        return runtime.use(
            model.data, self._entries, likes, lambda run: interface.play(self._samples, run)
        )

    def _tolerance(self, runtime: Runtime) -> float:
        if self._allowed is not None:
            return self._allowed
        old, new = self._original, self._result
        allowed = [tolerance.GPU[runtime.precision] if runtime.precision else tolerance.CPU]
        halves, floats = (new.byte_uses[use] - old.byte_uses[use] for use in _FLOAT_CONSTANTS)
        if 0 < halves <= -floats:
            allowed.append(tolerance.FLOAT16_WEIGHTS)
        # A rewrite changes which ops XNNPACK takes, and it quantises otherwise than LiteRT's own.
        other_kernels = runtime.precision or runtime.xnnpack
        if new.quantised_results < old.quantised_results or (other_kernels and old.is_quantised):
            allowed += [tolerance.QUANTISED, tolerance.SPREADS * self._spread]
        return max(allowed)

    @cached_property
    def _spread(self) -> float:
        """How far its own rounding moves the outputs of a model with quantised activations."""
        if not self._original.quantised_results:
            return 0
        rng, alone = np.random.default_rng(0), Interface(self._original, self._original)
        noisy = [jittered(sample, rng) for sample in self._samples]
        play = partial(alone.play, noisy)
        calls = self._reference.use(self._original.data, self._entries, [], play).value or []
        shares = (
            measure(want, got[key], 0, quantised=True).share
            for (_, wanted), (_, got) in zip(self._expected, calls, strict=False)
            for key, want in wanted.items()
            if want.dtype.kind == "f" or want.itemsize <= 2
        )
        return max(filter(np.isfinite, shares), default=0.0)

    def _compare(self, run: Run, want: Calls, got: Calls, interface: Interface) -> list[Mismatch]:
        run.tolerance = self._tolerance(run.runtime)
        run.is_noisy = self._allowed is None and run.tolerance > tolerance.QUANTISED
        gaps = []
        for call, entry in enumerate(self._entries):
            graph, ports = self._original.graph(entry), self._original.entries[entry].outputs
            for key, expected in want[call][1].items():
                actual = interface.restore(got[call][1][key], expected, entry, key)
                gap = measure(expected, actual, run.tolerance, graph.is_quantised(ports[key]))
                gaps.append(Mismatch(call, key, gap))
        run.largest = max(
            (m.gap for m in gaps if m.gap.tolerable), key=attrgetter("share"), default=None
        )
        mismatches = [each for each in gaps if not each.gap.tolerable]
        if mismatches:
            run.state, run.mismatch = "different", mismatches[0]
        return mismatches

    def _at_output(self, mismatch: Mismatch) -> Divergence | None:
        entry = self._entries[mismatch.call]
        tensor = self._result.entries[entry].outputs[mismatch.key]
        op = self._result.graph(entry).makers.get(tensor)
        return None if op is None else Divergence(op, tensor, mismatch.gap)

    def _check_cpu(self, cpu: Runtime) -> Run:
        if (want := self._originals[cpu].value) is None:
            return Run(cpu, "not run", f"the original does not run: {self._originals[cpu].error}")
        ran = self._play(self._result, cpu)
        if ran.value is None:
            return Run(cpu, "different", f"the result does not run: {ran.error}")
        if cpu == self._reference:
            self._on_cpu = ran.value
        run = Run(cpu)
        mismatches = self._compare(run, want, ran.value, self._interface)
        if cpu != self._reference:
            self._bisect(run, mismatches)
        elif run.mismatch and (start := self._at_output(run.mismatch)):
            pair, samples = (self._original, self._result), self._samples[: run.mismatch.call + 1]
            run.mismatch.divergence = isolated(
                lambda: between_models(*pair, self._interface, samples, start, run.tolerance),
                self._seconds,
            ).value
        return run

    def _started(self, runtime: Runtime, ran: Outcome[Calls]) -> Run:
        if gpu.COMPILED not in ran.log:
            reason = f"the accelerator gives up on the model: {ran.error}"
            return Run(runtime, "not run", reason, fails_to_start=True)
        if not used_gpu(ran):
            return Run(runtime, "not run", "the accelerator takes none of the ops")
        if ran.value is None:
            return Run(runtime, "different", ran.error)
        return Run(runtime, cpu_ops=sum(int(rest) for _, rest in gpu.SPLIT.findall(ran.log)))

    def _unfeedable(self, model: Model, calls: Calls) -> str:
        """What LiteRT's Python wrapper cannot pass to the accelerator."""
        for entry, (feed, outputs) in zip(self._entries, calls, strict=True):
            if odd := {a.dtype.name for a in [*feed.values(), *outputs.values()]} - gpu.DTYPES:
                return f"LiteRT's wrapper passes no {min(odd)} to the accelerator"
            stored = model.stored_shapes(entry)
            if any(array.shape != stored[key] for key, array in feed.items()):
                return "LiteRT's wrapper cannot resize an input; rewrite with --input-shape"
        return ""

    def _check_gpu(self, runtime: Runtime) -> Run:
        if reason := self._unfeedable(self._result, self._on_cpu):
            return Run(runtime, "not run", reason)
        ran = self._play(self._result, runtime, self._on_cpu)
        run = self._started(runtime, ran)
        if ran.value is not None and run.state == "same":
            self._bisect(run, self._compare(run, self._expected, ran.value, self._interface))
        return run

    def _bisect(self, run: Run, mismatches: list[Mismatch]) -> None:
        run.state, run.mismatch = "same", None
        for mismatch in mismatches:
            entry, runtimes = self._entries[mismatch.call], (self._reference, run.runtime)
            calls = list(zip(self._entries, self._on_cpu, strict=True))[: mismatch.call + 1]
            feeds = [feed for called, (feed, _) in calls if called == entry]
            if start := self._at_output(mismatch):
                search = Bisection(self._result, entry, feeds, runtimes, run.tolerance)
                mismatch.divergence = search.run(start)
            if not (mismatch.divergence and mismatch.divergence.is_tie):
                run.state, run.mismatch = "different", mismatch
                return
            run.ties.append(mismatch)
