"""Measures the ranges file that `--ranges` reads."""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from litefit.verify.cpu import CpuModel
from litefit.verify.model import Model
from litefit.verify.samples import Sample


def measure_ranges(model: Model, samples: Sequence[Sample]) -> dict[str, Any]:
    """Of the float tensors in each entry's own subgraph. It runs the model on the CPU."""
    cpu = CpuModel(model.data, keep_tensors=True)
    seen: dict[str, list[float]] = {}
    for sample in samples:
        cpu.run(sample.feed, sample.entry)
        graph = model.graph(sample.entry)
        for tensor in [*model.entries[sample.entry].inputs.values(), *graph.makers]:
            # The listing escapes an odd name, and cuts a very long one.
            name = graph.name(tensor)
            if graph.dtype(tensor).kind != "f" or "\\x" in name or name.endswith("..."):
                continue
            if (values := cpu.runtime.get_tensor(tensor, graph.index)).size:
                ends = seen.setdefault(name, [])
                ends += [float(values.min()), float(values.max())]
    return {
        "version": 1,
        "model_size_bytes": len(model.data),
        "model_crc32": zlib.crc32(model.data),
        "tensors": [
            {"name": name, "least": min(ends), "most": max(ends)}
            for name, ends in seen.items()
            if np.isfinite(ends).all()
        ],
    }
