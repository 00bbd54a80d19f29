"""Rewrites a case, and holds the result to the six promises on the real runtimes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from litefit.verify.tolerance import distance
from tests.kit import Accelerator, Arrays, Call, CpuModel, GpuRun, Litefit, Rewritten, assessment
from tests.kit.accelerator import BUILDS, TARGET_OF, VERDICTS, BuildName, gpu_call, worst
from tests.kit.builder import operator_code, pack
from tests.kit.cli import Refused
from tests.kit.interpreter import REFUSALS, operators
from tests.kit.same_outputs import fitted, losses, unmerged
from tests.sweep.case import Case
from tests.sweep.envelope import Envelope

_RIGHT = ("full", "partial")
_ANALYSIS_FLAGS = ("--target", "--precision", "--deny-op")
# These ask for a change, which may leave more to the CPU.
_TRANSFORM_FLAGS = {"--float16-weights", "--narrow-io", "--max-batch", "--gather-strategy"}


class Fault(NamedTuple):
    # The same for faults that a smaller model can stand for.
    kind: str
    detail: str
    # What it takes to see it again.
    builds: Sequence[BuildName] = ()


@dataclass
class Outcome:
    faults: list[Fault] = field(default_factory=list)
    changed: bool = False
    # The report's verdict and the worse build's, where the runtimes were asked.
    before: tuple[str, str] | None = None
    after: tuple[str, str] | None = None


def _feeds(case: Case, cpu: CpuModel) -> list[Arrays]:
    return [fitted(feed, cpu.inputs(cpu.entries[0])) for feed in case.feeds]


def _android_target(case: Case) -> str | None:
    return next((word for word in case.words if word.startswith("classic-android")), None)


class _Trial:
    def __init__(
        self, case: Case, folder: Path, accelerator: Accelerator, builds: Sequence[BuildName]
    ) -> None:
        self._builds = builds
        self.target = TARGET_OF[builds[0]] if builds else "mldrift"
        if self.target.startswith("classic@"):
            self.target = _android_target(case) or self.target
        self._case, self._folder, self._accelerator = case, folder, accelerator
        self._litefit = Litefit(folder)
        self._original = folder / "original.tflite"
        self._original.write_bytes(case.model)
        self._envelope = cache(lambda precision: Envelope(case, precision))
        self.result: Rewritten = self._litefit.rewrite(self._original, *case.words)
        self.data = self.result.path.read_bytes()
        self._fidelities = {entry["fidelity"] for entry in self.result.report["rewrites"]}
        self._lossy = "FIDELITY_LOSSY" in self._fidelities
        self.on_gpu = cache(self._on_gpu)

    def same_answers(self) -> Iterator[Fault]:
        if self.data == self._case.model:
            return
        envelope = self._envelope("fp16" if self._lossy else "fp32")
        for kernels in ("builtin", "xnnpack"):
            try:
                cpu = CpuModel(self.data, xnnpack=kernels == "xnnpack")
                results = [cpu.run(feed) for feed in _feeds(self._case, cpu)]
                miss = envelope.miss(results)
            except REFUSALS as error:
                results, miss = [], f"it does not run: {error}"
            if miss and (kernels == "builtin" or self._xnnpack_runs_the_original()):
                yield Fault(f"changed answer, {kernels}", miss)
            elif kernels == "builtin" and self._keeps_every_bit():
                gap = max(
                    distance(want, unmerged(got[f"output_{n}"], want.shape))
                    for truth, got in zip(envelope.truth, results, strict=True)
                    for n, want in enumerate(truth)
                )
                if gap:
                    yield Fault("called exact", f"{self.result.rewrites} differ by {gap:g}")

    def _keeps_every_bit(self) -> bool:
        """A kernel may round the last few elements of a tensor in a way of their own, and a chunk
        has other last elements."""
        return self._fidelities <= {"FIDELITY_EXACT"} and "split-batch" not in self.result.rewrites

    def same_at_another_size(self) -> Iterator[Fault]:
        grown = self._case.grown()
        if grown is None or self.data == self._case.model or "--pin-shapes" in self._case.words:
            return
        try:
            envelope = Envelope(grown, "fp16" if self._lossy else "fp32")
        except REFUSALS:
            return  # Shrinking has left a model that takes only one size.
        try:
            cpu = CpuModel(self.data)
            miss = envelope.miss([cpu.run(feed) for feed in _feeds(grown, cpu)])
        except REFUSALS as error:
            miss = f"it does not run: {error}"
        if miss:
            yield Fault("changed answer, another size", miss)

    def _xnnpack_runs_the_original(self) -> bool:
        try:
            cpu = CpuModel(self._case.model, xnnpack=True)
            return not self._envelope("fp32").miss([cpu.run(feed) for feed in self._case.feeds])
        except REFUSALS:
            return False

    def drop_in(self) -> Iterator[Fault]:
        listed = bool(self.result.report["interface_changes"])
        if listed and not {"--narrow-io", "--pin-shapes"} & set(self._case.words):
            yield Fault("not a drop-in", "the interface changed with no flag")
        models = CpuModel(self._case.model), CpuModel(self.data)
        for loss in losses(*models, "changed" if listed else "same"):
            yield Fault("not a drop-in", loss)

    def never_worse(self) -> Iterator[Fault]:
        """By the report. `true_verdicts` holds that to the runtimes."""
        entries = self.result.report["targets"]
        targets = [entry["target"] for entry in entries]
        pairs = [(self.result.verdict(t, "before"), self.result.verdict(t)) for t in targets]
        fallbacks = [
            (self.result.verdict(name, "before"), self.result.verdict(name))
            for name in (e["fallback"]["target"] for e in entries if "fallback" in e)
        ]
        mends = any(
            was not in _RIGHT and VERDICTS.index(now) < VERDICTS.index(was)
            for was, now in pairs + fallbacks
        )
        asked = bool(_TRANSFORM_FLAGS & set(self._case.words))
        asked |= "--pin-shapes" in self._case.words and self._case.grown() is not None
        for target, (was, now) in zip(targets, pairs, strict=True):
            excused = now == "partial" and (mends or asked)
            if VERDICTS.index(now) > VERDICTS.index(was) and not excused:
                yield Fault("worse verdict", f"{target}: {was} to {now}")
        findings = (
            f for t in targets for f in assessment(self.result.report, t, "before")["findings"]
        )
        asked |= any(
            f["certainty"] == "CERTAINTY_POSSIBLE" or f["id"] == "norm-flat-rows" for f in findings
        )
        asked |= mends or "--optimize" in self._case.words
        if not asked and {was for was, _ in pairs} == {"full"} and self.data != self._case.model:
            yield Fault("needless change", str(self.result.rewrites))

    def nothing_dropped(self) -> Iterator[Fault]:
        """With an op in the middle made a custom one, which nothing can run."""
        model = self._case.unpacked()
        ops = model.subgraphs[0].operators
        op = ops[len(ops) // 2]
        op.opcodeIndex, op.customOptions = len(model.operatorCodes), np.arange(7, dtype=np.uint8)
        op.builtinOptionsType, op.builtinOptions = schema.BuiltinOptions.NONE, None
        model.operatorCodes.append(operator_code("Mystery", 1))
        custom = self._folder / "custom.tflite"
        custom.write_bytes(pack(model))
        flags = [word for flag in self._case.flags if flag[0] != "--max-batch" for word in flag]
        data = self._litefit.rewrite(custom, *flags).path.read_bytes()
        kept = [op.CustomOptionsAsNumpy() for name, _, op in operators(data) if name == "CUSTOM"]
        if [options.tolist() for options in kept] != [op.customOptions.tolist()]:
            yield Fault("dropped", "a custom op or its options")

    def repeatable(self) -> Iterator[Fault]:
        twin = self._litefit.rewrite(self._original, *self._case.words)
        if twin.path.read_bytes() != self.data or twin.report != self.result.report:
            yield Fault("not deterministic", "two runs differ")
        try:
            again = self._litefit.rewrite(self.result.path, *self._case.words)
            if again.path.read_bytes() != self.data:
                yield Fault("second run", str(again.rewrites))
        except Refused as error:
            yield Fault("second run", str(error))
        flags = [word for flag in self._case.flags if flag[0] in _ANALYSIS_FLAGS for word in flag]
        fresh = self._litefit.analyze(self.result.path, *flags)
        for target in (entry["target"] for entry in fresh["targets"]):
            said, found = assessment(self.result.report, target), assessment(fresh, target)
            if any(said[key] != found[key] for key in ("verdict", "gpu_ops", "placement")):
                yield Fault(
                    "fresh analysis", f"{target}: {found['placement']}, not {said['placement']}"
                )

    def explained(self) -> Iterator[Fault]:
        for entry in self.result.report["targets"]:
            findings = [
                f for f in entry["after"]["findings"] if f["severity"] != "SEVERITY_WARNING"
            ]
            if bool(findings) != (entry["after"]["verdict"] != "VERDICT_FULL") or not all(
                finding["cause"] and finding["remedy"] for finding in findings
            ):
                yield Fault("unexplained", entry["target"])
        for entry in self.result.report["skipped_rewrites"]:
            if "failed its check" in entry["reason"]:
                yield Fault("failed check", f"{entry['name']}: {entry['reason']}")

    def true_verdict(self, when: str) -> Iterator[Fault]:
        """A hazard may spare a run by luck, so the report may be too wary, but not too trusting."""
        said = self.result.verdict(self.target, when)
        if said not in _RIGHT or self._counts_on_a_denial(when):
            return
        gpu_ops = assessment(self.result.report, self.target, when)["gpu_ops"]
        for run in self.on_gpu(self._case.model if when == "before" else self.data):
            if run.verdict not in _RIGHT or (said == "full" and run.verdict != said):
                yield Fault(f"false {said.upper()} {when}, {run.build}", str(run), [run.build])
            elif run.gpu_ops < gpu_ops:
                yield Fault(f"miscounted {when}, {run.build}", f"not {gpu_ops}: {run}", [run.build])

    def still_right(self) -> Iterator[Fault]:
        """Where the report owns up to a result that does not work."""
        if self.result.verdict(self.target) in _RIGHT or self.data == self._case.model:
            return
        before, after = worst(self.on_gpu(self._case.model)), worst(self.on_gpu(self.data))
        if before.verdict in _RIGHT and after.verdict not in _RIGHT:
            yield Fault("made wrong", str(after), self._builds)

    def _counts_on_a_denial(self, when: str) -> bool:
        """The verdict is then for an older runtime: today's do not refuse the op."""
        findings = assessment(self.result.report, self.target, when)["findings"]
        return any(finding["id"] == "denied-op" for finding in findings)

    def _on_gpu(self, data: bytes) -> list[GpuRun]:
        cpu, precision = CpuModel(data), self._case.precision
        calls = [gpu_call(cpu, Call(feed)) for feed in _feeds(self._case, cpu)]
        runs = [self._accelerator.execute(data, build, precision, calls) for build in self._builds]
        envelope = self._envelope("fp16" if self._lossy and data == self.data else precision)
        for run in runs:
            # The old wheel's wrapper lacks some types, so there only the placement is judged.
            is_excused = run.build == "native@2.1"
            if miss := envelope.miss(run.outputs) or ("" if is_excused else run.unchecked):
                run.verdict, run.error = "wrong", miss
        return runs


def _calls_for_refusal(case: Case, error: Refused) -> bool:
    return error.status == 2 and "--max-batch" in case.words and "--max-batch" in error.message


def _for_target(case: Case, target: str) -> Case:
    """It joins the case's own targets, unless `classic-android` speaks for it."""
    named = [flag[1] for flag in case.flags if flag[0] == "--target"]
    return case if _android_target(case) else case.for_target(",".join([*named, target]))


def judge(
    case: Case,
    folder: Path,
    accelerator: Accelerator,
    builds: Sequence[BuildName] = BUILDS,
    originals: bool = False,
) -> Outcome:
    """`folder` is for scratch files. Without `originals`, the GPU is asked about the original only
    where the report calls it FULL."""
    if builds and builds[0] not in BUILDS:
        case = _for_target(case, TARGET_OF[builds[0]])
    try:
        trial = _Trial(case, folder, accelerator, builds)
    except Refused as error:
        if not _calls_for_refusal(case, error):
            return Outcome([Fault("refused", str(error))])
        flags = [flag for flag in case.flags if flag[0] != "--max-batch"]
        return judge(Case(case.model, case.feeds, flags), folder, accelerator, builds, originals)
    outcome = Outcome(
        [*trial.same_answers(), *trial.same_at_another_size()], changed=trial.data != case.model
    )
    if outcome.faults:
        return outcome
    for promise in (
        trial.drop_in,
        trial.never_worse,
        trial.nothing_dropped,
        trial.repeatable,
        trial.explained,
    ):
        outcome.faults += promise()
    if not builds:
        return outcome
    outcome.faults += [*trial.true_verdict("after"), *trial.still_right()]
    outcome.after = (trial.result.verdict(trial.target), worst(trial.on_gpu(trial.data)).verdict)
    before = trial.result.verdict(trial.target, "before")
    if originals or before == "full":
        outcome.faults += trial.true_verdict("before") if outcome.changed else []
        outcome.before = (before, worst(trial.on_gpu(case.model)).verdict)
    return outcome
