"""What is asked of a build of LiteRT's GPU accelerator, and what it answers."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from tests.kit.interpreter import Arrays

Precision = Literal["fp32", "fp16"]

TIMEOUT_SECONDS = 300
# A very long shader makes llvmpipe take all that the machine has.
MOST_MEMORY = 6 << 30


class GpuCall(NamedTuple):
    # None for a model without signatures, whose ports go by position.
    entry: str | None
    feed: Arrays
    # Gives the outputs' names, types and sizes.
    like: Arrays


@dataclass
class Answer:
    compiled: bool = False
    # Why it did not compile, crashed, or left its outputs unwritten.
    error: str = ""
    log: list[str] = field(default_factory=list)
    # Of every call, in order.
    outputs: list[bytes] = field(default_factory=list)


class Build(Protocol):
    # The types of input and output that its wrapper can carry.
    dtypes: frozenset[str]

    def ask(self, model: bytes, precision: Precision, calls: list[GpuCall]) -> Answer: ...

    def close(self) -> None: ...
