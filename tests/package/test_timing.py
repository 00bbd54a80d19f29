"""How `litefit verify` takes and words its times. The clock is the tests' own."""

import itertools
import os
import signal

import pytest

from litefit.verify.explain import times
from litefit.verify.gpu import Adapter, adapter
from litefit.verify.runtimes import Runtime
from litefit.verify.timing import Timing, Workload, in_turns, time_on


def played(**durations):
    """The medians of works that take those times in a cycle, and the order in which they ran."""
    order, spent = [], []

    def work(name):
        cycle = itertools.cycle(durations[name])
        return lambda: (order.append(name), spent.append(next(cycle)))

    return in_turns([*map(work, durations)], lambda: sum(spent)), "".join(order)


def test_models_take_turns_and_an_outlier_does_not_count():
    medians, order = played(a=[0.001, 0.001, 0.1], b=[0.002])
    assert medians == pytest.approx([0.001, 0.002])
    assert order == "ab" * 16


def test_a_slow_model_is_warmed_up_and_timed_once():
    assert played(a=[60, 5], b=[70, 3]) == ([5, 3], "abab")


class Crashing(Runtime):
    def load(self, data):
        if data == b"crashes":
            os.kill(os.getpid(), signal.SIGKILL)
        return lambda feed, entry, like: dict


def test_a_crash_takes_only_its_own_model_s_time():
    workloads = [Workload(data, {None: ({}, {})}) for data in (b"crashes", b"runs")]
    before, after = time_on(Crashing(60), workloads).seconds
    assert before is None and after is not None


@pytest.mark.parametrize(
    ("line", "found"),
    [
        (
            "SwiftShader Device (Subzero), arch=swiftshader, adapterType=CPU / Software",
            Adapter("SwiftShader Device", True),
        ),
        ("llvmpipe (LLVM 15, 256 bits), arch=, adapterType=Unknown", Adapter("llvmpipe", True)),
        ("Another, arch=, adapterType=CPU / Software", Adapter("Another", True)),
        (
            "Intel(R) Graphics (ADL GT2), arch=gen-12lp, vendor=intel, adapterType=Integrated GPU",
            Adapter("Intel(R) Graphics", False),
        ),
    ],
)
def test_the_log_tells_a_software_driver(line, found):
    other = "INFO: loading /opt/lavapipe/driver.so\n"
    assert adapter(f"{other}I0000 environment.cc:571] Selected adapter: {line}\n{other}") == found
    assert adapter(other) is None


def test_a_real_gpu_is_named_without_the_warning():
    timing = Timing(Runtime(60, precision="fp16"), [1.2345, 0.00004321], Adapter("Mali", False))
    assert times(timing) == "Time on the GPU in fp16: 1.23 s before, 0.0432 ms after, on Mali."
