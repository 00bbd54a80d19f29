"""Every chain and diamond of some steps, with channels in fours and not."""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tests.kit import Graph, Tensor, build
from tests.sweep.detours import DETOURS
from tests.sweep.steps import JOINS, OPS, join

CHANNELS = (8, 6)
STEPS = OPS | DETOURS


class Shape(NamedTuple):
    """One branch is a chain. Two start from the same input and meet in `meeting`."""

    channels: int
    branches: tuple[tuple[str, ...], ...]
    meeting: str = ""

    def __str__(self) -> str:
        sides = ",".join(">".join(["x", *branch]) for branch in self.branches)
        return f"{self.meeting}({sides}) of {self.channels} channels"

    def model(self) -> bytes | None:
        """Nothing if a step does not suit what comes before it."""
        g = Graph()
        x, ends = g.input("x", [1, 4, 2, self.channels]), list[Tensor]()
        for branch in self.branches:
            ends.append(x)
            for step in branch:
                if (end := STEPS[step](g, ends[-1])) is None:
                    return None
                ends[-1] = end
        last = join(g, self.meeting, *ends) if self.meeting else ends[0]
        return build(g.output(last)) if last else None


def shapes(count: int, steps: Iterable[str]) -> Iterator[Shape]:
    """Of exactly so many steps, the meeting included. Neighbours differ in their first step, so
    they share most of their shaders."""
    names = list(steps)
    for backwards in itertools.product(names, repeat=count):
        yield from (Shape(channels, (backwards[::-1],)) for channels in CHANNELS)
    for meeting, cut in itertools.product(JOINS, range(count)):
        for backwards in itertools.product(names, repeat=count - 1):
            sides = (backwards[::-1][:cut], backwards[::-1][cut:])
            yield from (Shape(channels, sides, meeting) for channels in CHANNELS)
