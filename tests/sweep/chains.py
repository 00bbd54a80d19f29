"""Every chain and diamond of the steps, with channels in fours and not."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tests.kit import Graph, Tensor, build
from tests.sweep.steps import JOINS, STEPS, join

CHANNELS = (8, 6)


class Shape(NamedTuple):
    """One branch is a chain. Two start from the same input and meet in `meeting`."""

    channels: int
    branches: tuple[tuple[str, ...], ...]
    meeting: str = ""

    def __str__(self) -> str:
        sides = ", ".join(">".join(["x", *branch]) for branch in self.branches)
        return f"{self.meeting}({sides}) of {self.channels} channels"

    def emit(self, g: Graph, name: str, batch: int) -> Tensor | None:
        """Nothing if the sides do not fit together."""
        x = g.input(name, [batch, 2, 3, self.channels])
        ends = []
        for branch in self.branches:
            ends.append(x)
            for step in branch:
                ends[-1] = STEPS[step](g, ends[-1])
        if not self.meeting:
            return ends[0]
        pairs = list(zip(ends[0].shape, ends[1].shape, strict=True))
        if self.meeting == "CONCATENATION":
            fits = all(a == b for a, b in pairs[:3])
        else:
            fits = all(a == b or 1 in (a, b) for a, b in pairs)
        return join(g, self.meeting, *ends) if fits else None


def shapes(ops: int) -> Iterator[Shape]:
    """Of exactly so many steps, the meeting included."""
    for channels in CHANNELS:
        for steps in itertools.product(STEPS, repeat=ops):
            yield Shape(channels, (steps,))
        for steps, meeting in itertools.product(itertools.product(STEPS, repeat=ops - 1), JOINS):
            for cut in range(ops):
                yield Shape(channels, (steps[:cut], steps[cut:]), meeting)


def is_valid(shape: Shape) -> bool:
    return shape.emit(Graph(), "x", 1) is not None


def model_of(group: Sequence[Shape], batch: int = 1) -> bytes:
    """Side by side, each with an input and an output of its own."""
    g = Graph()
    for n, shape in enumerate(group):
        g.output(*filter(None, [shape.emit(g, f"x{n}", batch)]))
    return build(g)
