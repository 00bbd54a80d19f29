"""The report of a call, as proto/litefit/v1 defines it.

Each part is the dict that the JSON report holds, and also has its fields as typed attributes.
"""

from __future__ import annotations

import html
import types
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal, get_args, get_origin, get_type_hints

Verdict = Literal["VERDICT_FULL", "VERDICT_PARTIAL", "VERDICT_FAILS", "VERDICT_WRONG"]


class Message(dict[str, Any]):
    """An attribute is None where its type allows that and the JSON lacks the field."""

    def __getattr__(self, name: str) -> Any:
        fields = _fields(type(self))
        if name not in fields:
            raise AttributeError(f"{type(self).__name__} has no field {name!r}")
        return _typed(self.get(name), fields[name])


_fields = cache(get_type_hints)


def _typed(value: Any, kind: Any) -> Any:
    if get_origin(kind) is list:
        return [_typed(item, get_args(kind)[0]) for item in value or []]
    if get_origin(kind) is types.UnionType:
        return None if value is None else _typed(value, get_args(kind)[0])
    # JSON has strings for 64-bit and infinite numbers.
    return value if get_origin(kind) is Literal else kind() if value is None else kind(value)


class TensorInfo(Message):
    name: str
    type: str
    shape: list[int]
    constant: bool


class Occurrence(Message):
    subgraph: int
    op_index: int
    inputs: list[TensorInfo]
    outputs: list[TensorInfo]
    value: float | None


class Finding(Message):
    id: str
    severity: str
    op: str
    cause: str
    remedy: str
    count: int
    occurrences: list[Occurrence]
    certainty: str


class Crossings(Message):
    count: int
    bytes: int


class Estimate(Message):
    kernels: int
    shaders: int
    gpu_bytes: int
    gpu_seconds: float
    cpu_seconds: float


class Assessment(Message):
    verdict: Verdict
    gpu_ops: int
    total_ops: int
    findings: list[Finding]
    placement: list[str]
    gpu_work_share: float
    work: float
    crossings: Crossings
    cost: Estimate


class TargetReport(Message):
    target: str
    runtime_version: str
    before: Assessment
    after: Assessment | None
    from_source: bool
    fallback: TargetReport | None

    @property
    def verdict(self) -> Verdict:
        """After the rewrite, if there was one."""
        return (self.after or self.before).verdict


class ModelSummary(Message):
    size_bytes: int
    subgraphs: int
    ops: int
    inputs: list[TensorInfo]
    outputs: list[TensorInfo]
    listing: dict[str, Any] | None


class Cost(Message):
    bytes_moved: int
    multiply_adds: int
    constant_bytes: int
    ops: int


class Site(Message):
    subgraph: int
    op_index: int
    op: str
    tensor: str


class AppliedRewrite(Message):
    name: str
    summary: str
    fidelity: str
    count: int
    sites: list[Site]
    cost: Cost
    check: str
    notes: list[str]


class SkippedRewrite(Message):
    name: str
    reason: str
    count: int
    sites: list[Site]
    cost: Cost | None


class InterfaceChange(Message):
    flag: str
    name: str
    before: str
    after: str
    note: str


class StateVariable(Message):
    variable: str
    input: str
    output: str
    type: str
    initial_shape: list[int]
    initial_value: list[float]


class BatchSplit(Message):
    subgraph: int
    inputs: list[str]
    loop: bool
    rows: int
    peak_activation_bytes_before: int
    peak_activation_bytes_after: int


class Promise(Message):
    target: str
    verdict: Verdict
    gpu_work_share: float
    cost: Estimate | None


class Suggestion(Message):
    flags: list[str]
    promises: list[Promise]
    lossy: bool
    effects: list[str]
    interface_changes: list[InterfaceChange]
    single_targets: list[Suggestion]


class Part(Message):
    name: str
    report: Report


class Report(Message):
    """That of a call prints as the text report, and a notebook shows it as the HTML one."""

    targets: list[TargetReport]
    rewrites: list[AppliedRewrite]
    interface_changes: list[InterfaceChange]
    skipped_rewrites: list[SkippedRewrite]
    warnings: list[str]
    input: ModelSummary
    output: ModelSummary | None
    litefit_version: str
    state_variables: list[StateVariable]
    batch_splits: list[BatchSplit]
    parts: list[Part]
    suggestion: Suggestion | None
    failed_targets: list[str]
    faster: Suggestion | None
    results: list[Part]
    own_results: list[Promise]

    def __init__(self, fields: Any = (), text: str = "", page: str = "") -> None:
        super().__init__(fields)
        self._text, self._page = text, page

    def __repr__(self) -> str:
        return self._text.rstrip() or super().__repr__()

    def _repr_html_(self) -> str | None:
        # A frame keeps the page's style sheet from the rest of the notebook.
        frame = '<iframe sandbox srcdoc="{}" style="width:100%;height:36em;border:0"></iframe>'
        return frame.format(html.escape(self._page)) if self._page else None


@dataclass(frozen=True, repr=False)
class Analysis:
    report: Report

    def __repr__(self) -> str:
        return repr(self.report)

    def _repr_html_(self) -> str | None:
        return self.report._repr_html_()


@dataclass(frozen=True, repr=False)
class Rewritten(Analysis):
    # The input itself, if there was nothing to gain.
    model: bytes = field(default=b"")
    # In its place under `each_target`, by the target's name.
    models: dict[str, bytes] = field(default_factory=dict)
