"""How long models take on a runtime, without their start-up."""

import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from litefit.verify import gpu
from litefit.verify.cpu import Arrays
from litefit.verify.runtimes import Runtime

_MOST_ROUNDS, _MOST_SECONDS = 15, 1.0


@dataclass(frozen=True)
class Workload:
    data: bytes
    # A feed of each entry to call, and outputs of the right sizes.
    calls: dict[str | None, tuple[Arrays, Arrays]]


@dataclass(frozen=True)
class Timing:
    runtime: Runtime
    # Of each model. None if it does not run there.
    seconds: list[float | None]
    adapter: gpu.Adapter | None


def in_turns(
    works: Sequence[Callable[[], object]], clock: Callable[[], float] = time.perf_counter
) -> list[float]:
    """The median time of each after a warm-up. Taking turns shares out the machine's other load."""
    for work in works:
        work()
    times: list[list[float]] = [[] for _ in works]
    deadline = clock() + _MOST_SECONDS
    for _ in range(_MOST_ROUNDS):
        for work, own in zip(works, times, strict=True):
            start = clock()
            work()
            own.append(clock() - start)
        if clock() >= deadline:
            break
    return [statistics.median(own) for own in times]


def _ready(runtime: Runtime, workload: Workload) -> Callable[[], object]:
    bind = runtime.load(workload.data)
    calls = [bind(feed, entry, like) for entry, (feed, like) in workload.calls.items()]
    return lambda: [call() for call in calls]


def time_on(runtime: Runtime, workloads: Sequence[Workload | None]) -> Timing:
    """None stands for a model that is known not to run there."""
    present = [each for each in workloads if each]
    ran = runtime.isolate(lambda: in_turns([_ready(runtime, each) for each in present]))
    if ran.value is None and len(present) > 1:
        # One may have crashed the other, or the two may not fit in memory together.
        alone = [time_on(runtime, [each]) for each in workloads]
        adapter = next((each.adapter for each in alone if each.adapter), None)
        return Timing(runtime, [each.seconds[0] for each in alone], adapter)
    times = iter(ran.value or [])
    seconds = [next(times, None) if each else None for each in workloads]
    return Timing(runtime, seconds, gpu.adapter(ran.log))
