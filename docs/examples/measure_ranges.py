"""Writes a ranges file for `litefit --ranges`.

    python measure_ranges.py MODEL RANGES.json SAMPLE.npz...

Each sample has an array for each input of the model's first signature, under the input's key.
"""

import json
import sys
import zlib
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType


def main(model: str, output: str, *samples: str) -> None:
    data = Path(model).read_bytes()
    root = schema.Model.GetRootAs(data, 0)
    signature = root.SignatureDefs(0)
    graph = root.Subgraphs(signature.SubgraphIndex())
    ops = map(graph.Operators, range(graph.OperatorsLength()))
    computed = [*graph.InputsAsNumpy(), *(index for op in ops for index in op.OutputsAsNumpy())]
    interpreter = Interpreter(
        model_content=data,
        experimental_preserve_all_tensors=True,
        experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    )
    seen: dict[str, list[float]] = {}
    for sample in samples:
        interpreter.get_signature_runner(signature.SignatureKey().decode())(**np.load(sample))
        for index in computed:
            values = interpreter.get_tensor(index, signature.SubgraphIndex())
            if values.dtype.kind == "f" and values.size:
                name = graph.Tensors(index).Name().decode()
                seen.setdefault(name, []).extend([float(values.min()), float(values.max())])
    tensors = [
        {"name": name, "least": min(ends), "most": max(ends)}
        for name, ends in seen.items()
        if np.isfinite(ends).all()
    ]
    identity = {"model_size_bytes": len(data), "model_crc32": zlib.crc32(data)}
    Path(output).write_text(json.dumps({"version": 1, **identity, "tensors": tensors}, indent=1))


if __name__ == "__main__":
    main(*sys.argv[1:])
