"""What LiteRT's real GPU accelerator (the `mldrift` target) does with a model. Needs no GPU."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tests.kit.browser import Browser, Message
from tests.kit.feeds import Call, seeded_calls
from tests.kit.interpreter import REFUSALS, Arrays, CpuModel, operators
from tests.kit.same_outputs import distance, magnitude

Verdict = Literal["full", "partial", "fails", "wrong"]
Precision = Literal["fp32", "fp16"]

_PAGE_DTYPES = {"float32", "int32", "uint8", "bool", "int8", "int16", "int64"}
_TOLERANCE = {"fp32": 1e-4, "fp16": 2e-2}
# The GPU computes quantised ops in float, without the CPU's rounding after each.
_QUANTISED_TOLERANCE = 5e-2
_SPLIT = re.compile(r"(\d+) operations will run on the GPU, and the remaining (\d+)")
_NO_SPLIT = re.compile(r"No operations will run on the GPU, and all (\d+)")
_NOISE = re.compile(r"INFO|VERBOSE|WARNING: \[npu|%c|I\d{4} |===|third_party\S+$|$")


@dataclass
class GpuRun:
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
        return "; ".join([f"{self.verdict} {self.gpu_ops}/{self.total_ops}", *notes])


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


def _read_placement(run: GpuRun, accelerated: bool) -> None:
    """For a subgraph that it cannot take whole, the runtime logs its refusals, then the split.

    The log must be read, since `accelerated` is also true when XNNPACK takes the refused ops.
    """
    listing, logged_ops, cpu_ops = False, 0, 0
    for line in run.log:
        if "operations are not supported by GPU" in line:
            listing = True
        elif split := _SPLIT.search(line) or _NO_SPLIT.search(line):
            listing = False
            logged_ops += sum(map(int, split.groups()))
            cpu_ops += int(split.groups()[-1])
        elif listing and line and line not in run.refusals:
            run.refusals.append(line)
    started = any("Initializing WebGPU-based API" in line for line in run.log)
    run.total_ops = max(run.total_ops, logged_ops)
    run.gpu_ops = run.total_ops - cpu_ops if started else 0
    run.verdict = "full" if accelerated and started and not logged_ops else "partial"


def _tensors(data: bytes | bytearray) -> list[Any]:
    root = schema.Model.GetRootAs(data, 0)
    graphs = map(root.Subgraphs, range(root.SubgraphsLength()))
    return [graph.Tensors(n) for graph in graphs for n in range(graph.TensorsLength())]


def _at_stored_sizes(data: bytes) -> bytes:
    """The model without dynamic dimensions, which LiteRT's wrapper can compile but not feed."""
    copy = bytearray(data)
    for tensor in _tensors(copy):
        if tensor.ShapeSignatureLength() == tensor.ShapeLength() > 0:
            tensor.ShapeSignatureAsNumpy()[:] = tensor.ShapeAsNumpy()
    return bytes(copy)


def _has_quantised_activations(model: CpuModel) -> bool:
    results = (
        graph.Tensors(op.Outputs(0)) for _, graph, op in operators(model.data) if op.OutputsLength()
    )
    return any(t.Quantization() and t.Quantization().ScaleLength() for t in results)


class Accelerator:
    """Keeps one Chromium, started on first use, for any number of models."""

    def __init__(self, timeout_seconds: float = 300) -> None:
        self._timeout_seconds = timeout_seconds
        self._browser: Browser | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        if self._browser:
            self._browser.close()
        self._browser = None

    def compile(self, model: Path | bytes, precision: Precision = "fp32") -> GpuRun:
        """Placement alone."""
        data = model if isinstance(model, bytes) else model.read_bytes()
        run, _ = self._job(data, {"precision": precision, "calls": []}, [])
        run.unchecked = "compiled only"
        return run

    def run(
        self,
        model: Path | bytes,
        precision: Precision = "fp32",
        *,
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
            calls = [Call(feed, entry or cpu.entries[0]) for feed, entry in calls]
            expected = [cpu.run(*call) for call in calls]
        except REFUSALS as error:
            return self._unchecked(data, precision, f"the CPU does not run it: {error}")
        arrays = [a for ports in [c.feed for c in calls] + expected for a in ports.values()]
        if unknown := {array.dtype.name for array in arrays} - _PAGE_DTYPES:
            return self._unchecked(data, precision, f"the wrapper has no {unknown.pop()}")

        inputs = [detail for call in calls for detail in cpu.inputs(call.entry).values()]
        if any(-1 in detail["shape_signature"] for detail in inputs):
            if (placed := self.compile(data, precision)).verdict in ("fails", "wrong"):
                placed.unchecked = ""
                return placed
            data = _at_stored_sizes(data)
        run, blobs = self._job(data, *_describe(cpu, calls, expected, precision))
        if run.verdict in ("full", "partial"):
            if tolerance is None:
                quantised = _has_quantised_activations(cpu)
                tolerance = _QUANTISED_TOLERANCE if quantised else _TOLERANCE[precision]
            _compare(run, cpu, calls, expected, blobs, tolerance)
        return run

    def _unchecked(self, data: bytes, precision: Precision, reason: str) -> GpuRun:
        run = self.compile(data, precision)
        run.unchecked = reason.splitlines()[0]
        return run

    def _job(
        self, data: bytes, job: dict[str, Any], inputs: list[bytes]
    ) -> tuple[GpuRun, list[bytes]]:
        self._browser = self._browser or Browser()
        self._browser.send(job, [data, *inputs])
        answer: dict[str, Any] = {}
        outputs: list[bytes] = []
        try:
            while "done" not in answer:
                header, outputs = self._browser.receive(self._timeout_seconds)
                answer |= header
        except TimeoutError as error:
            answer["error"] = str(error)
            self.close()

        log = [line.removeprefix("ERROR: ").strip() for line in answer.get("log", [])]
        run = GpuRun(total_ops=_count_ops(data), log=log)
        error_text = answer.get("error") or ""
        if not answer.get("compiled"):
            # A failed compile throws only source locations; the reason is in the log.
            reasons = [re.sub(r"^[WEF]\d{4} .*?\] ", "", m) for m in log if not _NOISE.match(m)]
            run.error = " | ".join([*reasons[-4:], error_text.split("\n")[0]])[:600]
            return run, []
        _read_placement(run, answer["accelerated"])
        wrapper_refused = re.fullmatch(r"Element type \w+ is not supported\.", error_text)
        if failure := answer.get("deviceError") or ("" if wrapper_refused else error_text):
            run.verdict, run.error = "wrong", " ".join(failure.split())[:400]
        return run, outputs


def _describe(
    cpu: CpuModel, calls: Sequence[Call], expected: Sequence[Arrays], precision: Precision
) -> Message:
    """The job for page.js."""
    described, blobs = [], []
    for (feed, entry), want in zip(calls, expected, strict=True):
        keys = cpu.inputs(entry)
        inputs = [{"name": k, "dtype": feed[k].dtype.name, "shape": feed[k].shape} for k in keys]
        described.append({"entry": entry, "inputs": inputs, "outputs": list(want)})
        blobs += [feed[key].tobytes() for key in keys]
    return {"precision": precision, "calls": described}, blobs


def _compare(
    run: GpuRun,
    cpu: CpuModel,
    calls: Sequence[Call],
    expected: Sequence[Arrays],
    blobs: Sequence[bytes],
    tolerance: float,
) -> None:
    remaining = iter(blobs)
    for call, want in zip(calls, expected, strict=True):
        run.outputs.append({})
        details = cpu.outputs(call.entry)
        for key, array in want.items():
            got = np.frombuffer(next(remaining), array.dtype)
            got = run.outputs[-1][key] = got.reshape(array.shape) if got.size == array.size else got
            gap = distance(array, got)
            run.max_abs_error = max(run.max_abs_error, gap)
            inexact = array.dtype.kind == "f" or details[key]["quantization"][0] != 0
            if gap > inexact * tolerance * (1 + magnitude(array)):
                run.verdict, run.error = "wrong", f"output {key} differs by {gap:g}"
