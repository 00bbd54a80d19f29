"""Small models that make a call take memory other than for weights."""

from collections.abc import Callable
from pathlib import Path

from tests.kit import Graph, Tensor

_LONG = 100_000


def _chain(g: Graph, codes: list[str], name: str = "") -> list[Tensor]:
    x = g.input("x", [1, 6, 8])
    for n, code in enumerate(codes):
        x = g.op(code, x)
        g.table.tensors[x.index].name = f"{n}{name}"
    return [x]


def _one_name_in_every_finding(g: Graph) -> list[Tensor]:
    x = g.input("\x01" * 20 * _LONG, [1, 6, 8])
    return [g.op(f"Custom{n}", x) for n in range(200)]


KINDS: dict[str, Callable[[Graph], list[Tensor]]] = {
    "long_names": lambda g: _chain(g, ["LOG_SOFTMAX"] * 100, "n" * _LONG),
    "long_op_names": lambda g: _chain(g, [f"C{n}" + "c" * _LONG for n in range(60)]),
    "one_name_in_every_finding": _one_name_in_every_finding,
    "a_finding_for_each_op": lambda g: _chain(g, [f"Custom{n}" for n in range(5000)]),
    "growth": lambda g: _chain(g, ["LOG_SOFTMAX"] * 3000),
}


def make(kind: str, path: Path) -> Path:
    g = Graph()
    return g.save(path, *KINDS[kind](g))
