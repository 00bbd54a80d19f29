"""Shape inference and op versions, held against the interpreter and against converters' files.

LITEFIT_KERNEL_PYTHON names another Python to run the models in, such as one with TensorFlow 2.19.
"""

import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from tests.kernels.one_op_models import one_op_graphs
from tests.kit import CASES, build, program


class Probed(NamedTuple):
    path: str
    op: str
    version: str
    required: str
    recorded: str
    inferred: str


def probe(paths):
    lines = subprocess.check_output([program("kernel_probe"), *paths], text=True).splitlines()
    return [Probed(*line.split("\t")) for line in lines]


def agree(a, b):
    """Whether two lists of types and shapes can be the same at run time."""
    left, right = (re.split(r"[\[\], ]", text) for text in (a, b))
    return len(left) == len(right) and all(
        x == y or "?" in (x, y) for x, y in zip(left, right, strict=True)
    )


def test_every_op_that_the_builder_allows_runs_and_has_the_inferred_shape(tmp_path):
    graphs = {str(tmp_path / name): graph for name, graph in one_op_graphs()}
    for path, graph in graphs.items():
        Path(path).write_bytes(build(graph))
    allowed = [p for p in probe(graphs) if p.required != "0" and ":" not in p.inferred]
    for p in allowed:
        graph = graphs[p.path]
        graph.codes[0] = (p.op, int(p.required))
        # Some kernels insist on the rank. The sizes are left for the kernel to find.
        for output, inferred in zip(graph.table.outputs, p.inferred.split(), strict=True):
            rank = 0 if inferred.endswith("[]") else inferred.count(",") + 1
            graph.table.tensors[output].shape = [1] * rank
            graph.table.tensors[output].shapeSignature = [-1] * rank
        Path(p.path).write_bytes(build(graph))

    python = os.environ.get("LITEFIT_KERNEL_PYTHON", sys.executable)
    results = subprocess.check_output(
        [python, Path(__file__).with_name("run_each.py")],
        input="\n".join(p.path for p in allowed),
        text=True,
    ).splitlines()
    wrong = [
        f"{Path(p.path).name} v{p.required} {p.inferred}: {result}"
        for p, result in zip(allowed, results, strict=True)
        if not agree(re.sub(r"\w+\[", "[", p.inferred), result)
    ]
    assert len(allowed) > 2000
    assert not wrong, "\n".join(wrong)


def assert_inferred_as_recorded(paths):
    decided = [p for p in probe(paths) if not p.inferred.startswith("UNIMPLEMENTED")]
    assert len(decided) > 100
    assert [p for p in decided if "*" not in p.recorded and not agree(p.recorded, p.inferred)] == []


def test_inference_agrees_with_the_cases():
    assert_inferred_as_recorded(sorted(CASES.glob("*/*.tflite")))


def test_inference_agrees_with_real_models(corpus):
    assert_inferred_as_recorded(sorted(corpus.glob("models/*.tflite")))
