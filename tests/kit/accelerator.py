"""What the real GPU runtimes do with a model. Needs no GPU."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self, get_args

import numpy as np
import numpy.typing as npt
from ai_edge_litert import schema_py_generated as schema

from litefit.verify.edits import at_stored_sizes
from litefit.verify.gpu import NO_SPLIT, SPLIT, STARTED, complaints
from litefit.verify.seeded import Call, seeded_calls
from litefit.verify.tolerance import distance, magnitude
from tests.kit.android_build import AndroidBuild
from tests.kit.gpu_job import Build, GpuCall, Precision
from tests.kit.interpreter import REFUSALS, Arrays, CpuModel, operators
from tests.kit.mediapipe_build import MediaPipeBuild
from tests.kit.native_build import NativeBuild, OldNativeBuild
from tests.kit.web_build import WebBuild

Verdict = Literal["full", "partial", "fails", "wrong"]
BuildName = Literal[
    "native",
    "web",
    "native@2.1",
    "mediapipe",
    "mediapipe-linux",
    "android-opencl",
    "android-mali",
    "android-mali@2.12",
    "android-opengl",
    "android-opencl@2.12",
    "android-opengl@2.12",
]

# Best first.
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
# Those of LiteRT's accelerator.
BUILDS: tuple[BuildName, ...] = ("native", "web")
# The target that speaks for each build.
TARGET_OF: dict[BuildName, str] = {
    "native": "mldrift",
    "web": "mldrift",
    "native@2.1": "mldrift-native@2.1",
    "mediapipe": "mediapipe-android",
    "mediapipe-linux": "classic-opengl",
    "android-opencl": "classic@2.16",
    "android-mali": "classic@2.16",
    "android-mali@2.12": "classic@2.12",
    "android-opengl": "classic-opengl@2.16",
    "android-opencl@2.12": "classic@2.12",
    "android-opengl@2.12": "classic-opengl@2.12",
}
PRECISIONS: tuple[Precision, ...] = get_args(Precision)

_DELEGATED = re.compile(r"Created [1-9]\d* GPU delegate kernels")
# As a relative error.
TOLERANCES = {"fp32": 1e-4, "fp16": 2e-2}
# The GPU computes quantised ops in float, without the CPU's rounding after each.
_QUANTISED_TOLERANCE = 5e-2


@dataclass
class GpuRun:
    build: BuildName
    precision: Precision
    verdict: Verdict = "fails"
    # Over every subgraph, apart from the decomposition of an accepted composite op.
    gpu_ops: int = 0
    total_ops: int = 0
    # The runtime's own "OP: reason" for each distinct refusal.
    refusals: list[str] = field(default_factory=list)
    # Why the verdict is "fails" or "wrong".
    error: str = ""
    # Why values were not compared, if they were not. The verdict then rests on the compile alone.
    unchecked: str = ""
    max_abs_error: float = 0.0
    # Of each call.
    outputs: list[Arrays] = field(default_factory=list, repr=False)
    log: list[str] = field(default_factory=list, repr=False)

    @property
    def ok(self) -> bool:
        """Wholly on the GPU, and seen to give the CPU's answers."""
        return self.verdict == "full" and not self.unchecked

    def __str__(self) -> str:
        unchecked = self.unchecked and f"values unchecked: {self.unchecked}"
        notes = filter(None, [self.error, unchecked, *self.refusals[:3]])
        summary = f"{self.build} {self.precision}: {self.verdict} {self.gpu_ops}/{self.total_ops}"
        return "; ".join([summary, *notes])


def _count_ops(data: bytes) -> int:
    """Without the decompositions of composite ops."""
    root = schema.Model.GetRootAs(data, 0)
    decompositions = set()
    for name, _, op in operators(data):
        if name == "STABLEHLO_COMPOSITE":
            options = schema.StableHLOCompositeOptions()
            options.Init(op.BuiltinOptions2().Bytes, op.BuiltinOptions2().Pos)
            decompositions.add(options.DecompositionSubgraphIndex())
    graphs = set(range(root.SubgraphsLength())) - decompositions
    return sum(root.Subgraphs(n).OperatorsLength() for n in graphs)


def _read_placement(run: GpuRun) -> None:
    """For a subgraph that it cannot take whole, the runtime logs its refusals, then the split.

    Its own flag for full acceleration is no use: that is also true when XNNPACK takes the rest.
    """
    listing, logged_ops, cpu_ops = False, 0, 0
    for line in run.log:
        if "operations are not supported by GPU" in line:
            listing = True
        elif split := SPLIT.search(line) or NO_SPLIT.search(line):
            listing = False
            logged_ops += sum(map(int, split.groups()))
            cpu_ops += int(split.groups()[-1])
        elif listing and line and line not in run.refusals:
            run.refusals.append(line)
    started = any(STARTED.search(line) or _DELEGATED.search(line) for line in run.log)
    run.total_ops = max(run.total_ops, logged_ops)
    run.gpu_ops = run.total_ops - cpu_ops if started else 0
    run.verdict = "full" if started and not logged_ops else "partial"


def _has_quantised_activations(model: CpuModel) -> bool:
    results = (
        graph.Tensors(op.Outputs(0)) for _, graph, op in operators(model.data) if op.OutputsLength()
    )
    return any(t.Quantization() and t.Quantization().ScaleLength() for t in results)


def worst(runs: Sequence[GpuRun]) -> GpuRun:
    """Of equal verdicts, one whose values were compared."""
    return max(runs, key=lambda run: (VERDICTS.index(run.verdict), not run.unchecked, -run.gpu_ops))


class Accelerator:
    """Each build is started on first use. Where a method takes None, it tries all of BUILDS or
    PRECISIONS, and gives the worst run."""

    def __init__(self) -> None:
        self.web = WebBuild()
        self._builds: dict[BuildName, Build] = {
            "native": NativeBuild(),
            "native@2.1": OldNativeBuild(),
            "web": self.web,
            "mediapipe": MediaPipeBuild(android=True),
            "mediapipe-linux": MediaPipeBuild(android=False),
            "android-opencl": AndroidBuild("opencl"),
            "android-mali": AndroidBuild("mali"),
            "android-mali@2.12": AndroidBuild("mali", "2.12"),
            "android-opengl": AndroidBuild("opengl"),
            "android-opencl@2.12": AndroidBuild("opencl", "2.12"),
            "android-opengl@2.12": AndroidBuild("opengl", "2.12"),
        }

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for build in self._builds.values():
            build.close()

    def compile(self, model: Path | bytes, build: BuildName | None = None) -> GpuRun:
        """Placement alone."""
        data = model if isinstance(model, bytes) else model.read_bytes()
        builds = [build] if build else BUILDS
        return worst([self._unchecked(data, name, "fp32", "compiled only") for name in builds])

    def run(
        self,
        model: Path | bytes,
        precision: Precision | None = None,
        *,
        build: BuildName | None = None,
        calls: Sequence[Call] | None = None,
        tolerance: float | None = None,
    ) -> GpuRun:
        """Runs `calls`, by default two seeded ones of each signature, here and on the CPU.

        A float or quantised output may differ by tolerance * (1 + its largest magnitude).
        """
        data = model if isinstance(model, bytes) else model.read_bytes()
        try:
            cpu = CpuModel.on_any_kernels(data)
            if calls is None:
                calls = [call for entry in cpu.entries for call in seeded_calls(cpu, entry, 2)]
            jobs = [gpu_call(cpu, call) for call in calls]
        except REFUSALS as error:
            run = self.compile(data, build)
            run.unchecked = f"the CPU does not run it: {error}".splitlines()[0]
            return run
        runs = [
            self.execute(data, name, each, jobs)
            for name in ([build] if build else BUILDS)
            for each in ([precision] if precision else PRECISIONS)
        ]
        usual = _QUANTISED_TOLERANCE if _has_quantised_activations(cpu) else 0
        for run in runs:
            allowed = max(usual, TOLERANCES[run.precision]) if tolerance is None else tolerance
            _compare(run, cpu, jobs, allowed)
        return worst(runs)

    def execute(
        self, data: bytes, build: BuildName, precision: Precision, calls: list[GpuCall]
    ) -> GpuRun:
        """One run, whose outputs are left to the caller to judge."""
        dtypes = {
            a.dtype.name for call in calls for a in [*call.feed.values(), *call.like.values()]
        }
        if unknown := dtypes - self._builds[build].dtypes:
            return self._unchecked(data, build, precision, f"the wrapper has no {unknown.pop()}")
        static = at_stored_sizes(data)
        if static != data and (run := self._ask(data, build, precision, [])).error:
            return run
        return self._ask(static, build, precision, calls)

    def _unchecked(self, data: bytes, build: BuildName, precision: Precision, why: str) -> GpuRun:
        run = self._ask(data, build, precision, [])
        run.unchecked = why
        return run

    def _ask(
        self, data: bytes, build: BuildName, precision: Precision, calls: list[GpuCall]
    ) -> GpuRun:
        answer = self._builds[build].ask(data, precision, calls)
        log = [line.removeprefix("ERROR: ").strip() for line in answer.log]
        run = GpuRun(build, precision, total_ops=_count_ops(data), log=log)
        if not answer.compiled:
            lines = answer.error.splitlines()
            thrown = next((line for line in lines if "Prepare: " in line), "".join(lines[:1]))
            run.error = " | ".join([*complaints(log)[-4:], thrown])[:600]
            return run
        _read_placement(run)
        if answer.error:
            run.verdict, run.error = "wrong", " ".join(answer.error.split())[:400]
            return run
        blobs = iter(answer.outputs)
        run.outputs = [{k: _shaped(next(blobs), a) for k, a in c.like.items()} for c in calls]
        return run


def gpu_call(cpu: CpuModel, call: Call) -> GpuCall:
    """With the CPU's outputs."""
    entry = call.entry or cpu.entries[0]
    feed = {key: call.feed[key] for key in cpu.inputs(entry)}
    return GpuCall(entry, feed, cpu.run(feed, entry))


def _shaped(blob: bytes, like: npt.NDArray[Any]) -> npt.NDArray[Any]:
    array = np.frombuffer(blob, like.dtype)
    return array.reshape(like.shape) if array.size == like.size else array


def _compare(run: GpuRun, cpu: CpuModel, calls: Sequence[GpuCall], tolerance: float) -> None:
    for call, got in zip(calls, run.outputs, strict=False):
        details = cpu.outputs(call.entry)
        for key, want in call.like.items():
            gap = distance(want, got[key])
            run.max_abs_error = max(run.max_abs_error, gap)
            inexact = want.dtype.kind == "f" or details[key]["quantization"][0] != 0
            if gap > inexact * tolerance * (1 + magnitude(want)):
                run.verdict, run.error = "wrong", f"output {key} differs by {gap:g}"
