"""The runtimes that verify uses, behind one face."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import flatbuffers
from ai_edge_litert import schema_py_generated as schema

from litefit.verify import edits, gpu
from litefit.verify.cpu import Arrays, CpuModel
from litefit.verify.interface import Run
from litefit.verify.isolation import Outcome, isolated

T = TypeVar("T")
# Readies a call of a loaded model, from a feed, an entry and outputs of the right sizes.
Bind = Callable[[Arrays, str | None, Arrays], Callable[[], Arrays]]


@dataclass(frozen=True)
class Runtime:
    # For one run of a model over all its calls.
    seconds: float
    xnnpack: bool = False
    # None for the CPU.
    precision: gpu.Precision | None = None

    def __str__(self) -> str:
        if self.precision:
            return f"GPU in {self.precision}"
        return "CPU with XNNPACK" if self.xnnpack else "CPU"

    def use(
        self,
        data: bytes,
        entries: Sequence[str | None],
        likes: Sequence[Arrays],
        work: Callable[[Run], T],
    ) -> Outcome[T]:
        """Loads a model for `work`. For each call, the GPU needs outputs of the right sizes."""

        def loaded() -> T:
            bind = self.load(data)
            return work(lambda n, feed: bind(feed, entries[n], likes[n] if likes else {})())

        return self.isolate(loaded)

    def load(self, data: bytes) -> Bind:
        """Only within isolate()."""
        if not self.precision:
            cpu = CpuModel(data, self.xnnpack)
            return lambda feed, entry, like: partial(cpu.run, feed, entry)
        model = gpu.GpuModel(data, self.precision)
        if (static := edits.at_stored_sizes(data)) is not data:
            model = gpu.GpuModel(static, self.precision)
        gpu.say_compiled()
        return model.bind

    def isolate(self, work: Callable[[], T]) -> Outcome[T]:
        """In a process of its own. A fault that the device only logs is an error too."""
        outcome = isolated(work, self.seconds)
        if fault := gpu.DEVICE_ERROR.search(outcome.log):
            outcome.value, outcome.error = None, fault.group()
        elif self.precision and outcome.error and gpu.COMPILED not in outcome.log:
            outcome.error = _reason(gpu.complaints(outcome.log.splitlines())) or outcome.error
        return outcome


def _reason(complaints: list[str]) -> str:
    """Without the source locations."""
    lines = (re.sub(r"^\[\S+:\d+\] ", "", line) for line in complaints)
    kept = [line for line in lines if not line.startswith(("at ", "└"))]
    # The last only says that the compile failed.
    return "; ".join(kept[-3:-1] or kept)


def used_gpu(outcome: Outcome[T]) -> bool:
    return gpu.COMPILED in outcome.log and gpu.STARTED.search(outcome.log) is not None


def missing_device(seconds: float) -> str:
    """Why the accelerator does not run even one ABS. Empty if it does."""
    code = schema.BuiltinOperator.ABS
    graph = schema.SubGraphT(
        tensors=[schema.TensorT(shape=[1, 1, 1, 4], name=name) for name in "xy"],
        inputs=[0],
        outputs=[1],
        operators=[schema.OperatorT(inputs=[0], outputs=[1])],
    )
    model = schema.ModelT(
        version=3,
        operatorCodes=[schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code)],
        subgraphs=[graph],
        buffers=[schema.BufferT()],
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    ran = Runtime(seconds, precision="fp32").use(bytes(builder.Output()), [], [], lambda run: None)
    return "" if used_gpu(ran) else ran.error or "the accelerator did not start"
