"""Runs a result of --state-as-io as its report says, beside the original."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from tests.kit import Accelerator, Arrays, Call, CpuModel, Rewritten
from tests.kit.accelerator import BuildName, gpu_call
from tests.kit.gpu_job import Precision
from tests.kit.same_outputs import relative_error


def carried(
    result: Rewritten, calls: Sequence[Call], run: Callable[[Call], Arrays]
) -> list[Arrays]:
    """The outputs of each call, which gets the state that the last one returned."""
    pairs = result.report["state_variables"]
    state = {p["input"]: np.resize(p["initial_value"], p["initial_shape"]) for p in pairs}
    model = CpuModel(result.path)
    outputs = []
    for feed, entry in calls:
        ports = model.inputs(entry or model.entries[0])
        given = {key: state[key].astype(ports[key]["dtype"]) for key in state if key in ports}
        outputs.append(got := run(Call(feed | given, entry)))
        state |= {p["input"]: got[p["output"]] for p in pairs if p["output"] in got}
    return outputs


def _worst(model: CpuModel, calls: Sequence[Call], outputs: Sequence[Arrays]) -> float:
    wanted = [model.run(*call) for call in calls]
    errors = [
        relative_error(np.stack([w[key] for w in wanted]), np.stack([g[key] for g in outputs]))
        for key in wanted[0]
    ]
    return float(np.max(errors))


def cpu_error(
    model: Path, result: Rewritten, calls: Sequence[Call], xnnpack: bool = False
) -> float:
    """In the L2 norm over all calls, of the worst output."""
    mended = CpuModel(result.path, xnnpack)
    return _worst(CpuModel(model, xnnpack), calls, carried(result, calls, lambda c: mended.run(*c)))


def gpu_error(
    model: Path,
    result: Rewritten,
    calls: Sequence[Call],
    accelerator: Accelerator,
    build: BuildName,
    precision: Precision,
) -> float:
    """The same on the accelerator, which must take every op, and carries its own state."""
    mended = CpuModel(result.path)

    def on_gpu(call: Call) -> Arrays:
        run = accelerator.execute(mended.data, build, precision, [gpu_call(mended, call)])
        assert run.ok, run
        return run.outputs[0]

    return _worst(CpuModel(model), calls, carried(result, calls, on_gpu))
