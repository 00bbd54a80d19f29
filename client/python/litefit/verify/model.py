"""A model file, with its graphs as the analyzer lists them."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from litefit.api import analyze
from litefit.errors import BadInput
from litefit.verify.cpu import by_name

# The accelerator's build in ai-edge-litert.
TARGET = "mldrift-native"

_DTYPES = {
    "bool": "bool",
    "string": "S",
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
}
# In the details of a listed tensor.
_QUANTISED = re.compile(r"scale \S+, zero point|scales on axis|custom quantisation")
# Other ops depend on these through variables, not through tensors.
_STATEFUL = {"CALL_ONCE", "ASSIGN_VARIABLE"}


@dataclass(frozen=True)
class Entry:
    """A signature, or the main graph of a model that has none. Its ports are tensor indices."""

    subgraph: int
    inputs: dict[str, int]
    outputs: dict[str, int]


class Graph:
    def __init__(self, index: int, listed: dict[str, Any]) -> None:
        self.index, self.ops, self.tensors = index, listed["ops"], listed["tensors"]
        self.makers = {t: n for n, op in enumerate(self.ops) for t in op["outputs"]}

    def name(self, tensor: int) -> str:
        return str(self.tensors[tensor]["info"]["name"])

    def shape(self, tensor: int) -> tuple[int, ...]:
        """-1 is dynamic."""
        return tuple(self.tensors[tensor]["info"]["shape"])

    def dtype(self, tensor: int) -> np.dtype[Any]:
        return np.dtype(_DTYPES.get(self.tensors[tensor]["info"]["type"], "O"))

    def is_constant(self, tensor: int) -> bool:
        return bool(self.tensors[tensor]["info"]["constant"])

    def is_quantised(self, tensor: int) -> bool:
        return _QUANTISED.search(self.tensors[tensor]["details"]) is not None

    def keys(self, tensors: list[int]) -> dict[str, int]:
        return by_name(tensors, self.name)

    def type(self, tensor: int) -> str:
        sizes = ",".join("?" if size < 0 else str(size) for size in self.shape(tensor))
        return f"{self.tensors[tensor]['info']['type']}[{sizes}]"

    def place(self, op: int) -> str:
        subgraph = f"subgraph {self.index}, " if self.index else ""
        return f"{subgraph}op {op}, {self.ops[op]['op']}"

    def is_fixed(self, op: int) -> bool:
        """As the DEQUANTIZE of a weight is."""
        return all(tensor < 0 or self.is_constant(tensor) for tensor in self.ops[op]["inputs"])

    def feeders(self, op: int) -> list[int]:
        return [self.makers[t] for t in self.ops[op]["inputs"] if t in self.makers]

    def ancestors(self, ops: Iterable[int]) -> set[int]:
        """With `ops` themselves."""
        found, work = set(), list(ops)
        while work:
            if (op := work.pop()) not in found:
                found.add(op)
                work += self.feeders(op)
        return found

    def needed_for(self, op: int) -> list[int]:
        """In order."""
        stateful = [n for n in range(op) if self.ops[n]["op"] in _STATEFUL]
        return sorted(self.ancestors([op, *stateful]))

    @cached_property
    def identities(self) -> dict[int, tuple[str, int, int]]:
        """What tells each op's results apart, in this model and in a rewritten one."""
        totals, seen = Counter(map(self.name, self.makers)), Counter[str]()
        identities = {}
        for tensor in self.makers:
            name = self.name(tensor)
            seen[name] += 1
            identities[tensor] = (name, seen[name], totals[name])
        return identities


class Model:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.report = analyze(path, [TARGET], verbose=True, server="").report
        if self.report.parts:
            raise BadInput(f"'{path}' is a container; verify takes the .tflite files in it")
        self.data = path.read_bytes()
        listing = self.report["input"]["listing"]
        self.graphs = [Graph(*each) for each in enumerate(listing["subgraphs"])]
        self.byte_uses = Counter({u["use"]: int(u["bytes"]) for u in listing["byte_uses"]})
        self.entries: dict[str | None, Entry] = {
            signature["key"]: Entry(
                signature["subgraph"],
                {port["name"]: port["tensor"] for port in signature["inputs"]},
                {port["name"]: port["tensor"] for port in signature["outputs"]},
            )
            for signature in listing["signatures"]
        }
        if not self.entries:
            main, keys = listing["subgraphs"][0], self.graphs[0].keys
            self.entries[None] = Entry(0, keys(main["inputs"]), keys(main["outputs"]))

    def graph(self, entry: str | None) -> Graph:
        return self.graphs[self.entries[entry].subgraph]

    def stored_shapes(self, entry: str | None) -> dict[str, tuple[int, ...]]:
        """Of the inputs."""
        graph = schema.Model.GetRootAs(self.data, 0).Subgraphs(self.entries[entry].subgraph)
        tensors = {key: graph.Tensors(index) for key, index in self.entries[entry].inputs.items()}
        return {key: tuple(map(t.Shape, range(t.ShapeLength()))) for key, t in tensors.items()}

    @cached_property
    def quantised_results(self) -> int:
        return sum(graph.is_quantised(tensor) for graph in self.graphs for tensor in graph.makers)

    @cached_property
    def is_quantised(self) -> bool:
        return any(g.is_quantised(tensor) for g in self.graphs for tensor in range(len(g.tensors)))
