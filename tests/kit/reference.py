"""The calls that a model file is judged on, and how far a run is from the answers to them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from litefit.verify.seeded import Call, seeded_calls
from tests.kit.accelerator import TOLERANCES, Accelerator, BuildName, gpu_call
from tests.kit.builder import pack
from tests.kit.gpu_job import GpuCall, Precision
from tests.kit.interpreter import Arrays, CpuModel
from tests.kit.same_outputs import relative_error


def saved_call(model: Path, cpu: CpuModel) -> Call | None:
    """From NAME.npz, whose arrays go by the inputs' names or else by position."""
    if not (saved := model.with_suffix(".npz")).exists():
        return None
    details = cpu.inputs(cpu.entries[0])
    arrays = {key.rpartition("/")[2]: array for key, array in np.load(saved).items()}
    if arrays.keys() != details.keys():
        arrays = dict(zip(details, arrays.values(), strict=True))
    return Call({key: array.astype(details[key]["dtype"]) for key, array in arrays.items()})


def reference(model: Path, seeded: int = 2) -> list[GpuCall]:
    """The saved call and `seeded` ones of each entry, at least one, with the CPU's outputs.

    Raises one of REFUSALS if the CPU does not run the model.
    """
    cpu = CpuModel.on_any_kernels(model)
    saved = saved_call(model, cpu)
    count = seeded if saved else max(seeded, 1)
    calls = [call for entry in cpu.entries if count for call in seeded_calls(cpu, entry, count)]
    return [gpu_call(cpu, call) for call in [*calls, *filter(None, [saved])]]


def worst_error(calls: Sequence[GpuCall], outputs: Sequence[Arrays]) -> float:
    """Over the elements that the CPU gives finite. Infinite for a NaN there, or for no outputs."""
    errors = [
        relative_error(want[finite], got[key][finite]) if got[key].shape == want.shape else np.inf
        for call, got in zip(calls, outputs, strict=False)
        for key, want in call.like.items()
        for finite in [np.isfinite(want)]
    ]
    return float(np.nan_to_num(np.max(errors or [np.inf]), nan=np.inf, posinf=np.inf))


def at_sizes_of(data: bytes, call: GpuCall) -> bytes:
    """The model with fixed sizes, those of the call: the GPU's wrappers cannot resize one."""
    cpu = CpuModel.on_any_kernels(data)
    if all(tuple(d["shape"]) == call.feed[k].shape for k, d in cpu.inputs(call.entry).items()):
        return data
    cpu.run(call.feed, call.entry)
    model = schema.ModelT.InitFromPackedBuf(data, 0)
    for detail in cpu.runtime.get_tensor_details():
        if detail["index"] < len(tensors := model.subgraphs[0].tensors):
            table = tensors[detail["index"]]
            table.shape, table.shapeSignature = detail["shape"], None
    return pack(model)


def is_right(
    accelerator: Accelerator,
    data: bytes,
    build: BuildName,
    precision: Precision,
    calls: list[GpuCall],
) -> bool:
    """Whether it starts, and answers the calls as the CPU does, wherever its ops run."""
    run = accelerator.execute(data, build, precision, calls)
    return worst_error(calls, run.outputs) <= TOLERANCES[precision]
