"""Holds rewritten subjects to the real runtimes: no false verdict, and no harm."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tests.kit import Accelerator, CpuModel
from tests.kit.accelerator import BuildName
from tests.kit.gpu_job import GpuCall
from tests.kit.interpreter import REFUSALS
from tests.sweep.extremes import NAMES, ORDINARY
from tests.sweep.side_by_side import ENTRY, joined_arrays, joined_model, part_of
from tests.sweep.subjects import EXTERNAL, OPENCL, OPENGL, Subject

TARGET_OF: dict[BuildName, str] = {
    "native": "mldrift",
    "web": "mldrift",
    "android-opencl": OPENCL,
}
_RIGHT = ("full", "partial")


class Outcome(NamedTuple):
    """Of one model on one runtime."""

    misses: set[str]
    is_full: bool = True
    error: str = ""

    def __str__(self) -> str:
        return self.error or ", ".join(sorted(self.misses)) or "some ops ran on the CPU"


class Fault(NamedTuple):
    subject: Subject
    what: str

    def __str__(self) -> str:
        return f"{self.subject}: {self.what}"


class Judge:
    def __init__(self, accelerator: Accelerator, build: BuildName = "native") -> None:
        self._accelerator, self._build = accelerator, build
        # The subjects, by their verdicts on the build's target.
        self.counts: Counter[str] = Counter()

    def faults(self, subjects: Sequence[Subject]) -> Iterator[Fault]:
        judged, target = [], TARGET_OF[self._build]
        for subject in subjects:
            try:
                subject.trials  # noqa: B018
            except REFUSALS:
                self.counts["not run by the CPU"] += 1
                continue
            self.counts[subject.verdicts.get(target, "refused")] += 1
            if fault := subject.error or _harm_on_cpu(subject):
                yield Fault(subject, fault)
            else:
                judged.append(subject)
        for subject in self._doubtful(judged, self._build, target):
            if fault := self._false_verdict(subject, subject.verdicts[target]):
                yield Fault(subject, fault)
        # That delegate cannot read weights from another file.
        changed = [s for s in judged if s.result != s.original and s.feature != EXTERNAL]
        for subject in self._doubtful(changed, "android-opengl", OPENGL):
            if fault := self._harm(subject, "android-opengl", subject.verdicts[OPENGL]):
                yield Fault(subject, fault)

    def _run(self, subject: Subject, model: bytes, build: BuildName) -> Outcome:
        """The GPU's wrappers cannot resize a model, so an open one is only started as it is."""
        if subject.is_open and (run := self._accelerator.compile(model, build)).error:
            return Outcome(set(NAMES), error=str(run))
        run = self._accelerator.execute(subject.sized(model), build, "fp32", subject.trials.calls)
        if run.error or run.unchecked:
            return Outcome(set(NAMES), error=str(run))
        return Outcome(subject.trials.misses(run.outputs), run.verdict == "full")

    def _misses_together(
        self, subjects: Sequence[Subject], build: BuildName
    ) -> list[set[str]] | None:
        """Of each one's result. Nothing unless all of them ran wholly on the GPU."""
        resizable = [s.result for s in subjects if s.is_open]
        if (
            resizable
            and self._accelerator.compile(joined_model(resizable), build).verdict != "full"
        ):
            return None
        models = [s.sized(s.result) for s in subjects]
        calls = [
            GpuCall(ENTRY, *(joined_arrays([call[side] for call in same]) for side in (1, 2)))
            for same in zip(*(s.trials.calls for s in subjects), strict=True)
        ]
        run = self._accelerator.execute(joined_model(models), build, "fp32", calls)
        if run.error or run.verdict != "full":
            return None
        return [
            s.trials.misses([part_of(got, n, s.trials.calls[0].like) for got in run.outputs])
            for n, s in enumerate(subjects)
        ]

    def _doubtful(
        self, subjects: Sequence[Subject], build: BuildName, target: str
    ) -> Iterator[Subject]:
        """Those that must run alone. Only models that are wholly on the GPU can share it."""
        yield from (s for s in subjects if s.verdicts[target] != "full")
        groups = [[s for s in subjects if s.verdicts[target] == "full"]]
        while groups:
            if len(group := groups.pop()) <= 1:
                yield from group
                continue
            if (misses := self._misses_together(group, build)) is None:
                groups += [group[: len(group) // 2], group[len(group) // 2 :]]
            else:
                yield from itertools.compress(group, misses)

    def _false_verdict(self, subject: Subject, said: str) -> str:
        if said not in _RIGHT:
            return self._harm(subject, self._build, said) * (subject.result != subject.original)
        outcome = self._run(subject, subject.result, self._build)
        is_false = outcome.misses or (said == "full" and not outcome.is_full)
        return f"false {said.upper()}: {outcome}" if is_false else ""

    def _harm(self, subject: Subject, build: BuildName, said: str) -> str:
        """An original that is right on the ordinary inputs loses no call. The run that is likelier
        to settle that comes first."""
        outcomes = {}
        for which in ("result", "original")[:: 1 if said in _RIGHT else -1]:
            outcomes[which] = self._run(subject, getattr(subject, which), build)
            misses = outcomes[which].misses
            if misses.intersection(ORDINARY) if which == "original" else not misses:
                return ""
        is_harm = outcomes["result"].misses - outcomes["original"].misses
        return f"harm on {build}: {outcomes['result']}" if is_harm else ""


def _harm_on_cpu(subject: Subject) -> str:
    if subject.result == subject.original:
        return ""
    try:
        cpu = CpuModel(subject.result)
        misses = subject.trials.misses([cpu.run(call.feed) for call in subject.trials.calls])
    except REFUSALS as error:
        return f"harm on the CPU: {error}"
    return f"harm on the CPU: {Outcome(misses)}" if misses else ""
