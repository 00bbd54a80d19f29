"""A model on LiteRT's CPU interpreter."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy.typing as npt
from ai_edge_litert import interpreter as litert
from ai_edge_litert import schema_py_generated as schema

T = TypeVar("T")
# By signature key or, in a model without signatures, by tensor name.
Arrays = dict[str, npt.NDArray[Any]]
# What the interpreter raises for a model or an input that it refuses.
REFUSALS = (RuntimeError, ValueError)

_OP_NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}


def op_name(code: Any) -> str:
    """Of an OperatorCodeT."""
    return str(_OP_NAMES[code.builtinCode])


def operators(data: bytes) -> Iterator[tuple[str, Any, Any]]:
    """The name, the subgraph and the table of every op of a model file."""
    root = schema.Model.GetRootAs(data, 0)
    codes = map(root.OperatorCodes, range(root.OperatorCodesLength()))
    numbers = [max(code.BuiltinCode(), code.DeprecatedBuiltinCode()) for code in codes]
    for graph in map(root.Subgraphs, range(root.SubgraphsLength())):
        for op in map(graph.Operators, range(graph.OperatorsLength())):
            yield _OP_NAMES.get(numbers[op.OpcodeIndex()], "UNKNOWN"), graph, op


def by_name(ports: list[T], name: Callable[[T], str]) -> dict[str, T]:
    """The ports of a model without signatures. They are numbered if two share a name."""
    named = {name(port): port for port in ports}
    return named if len(named) == len(ports) else {str(n): port for n, port in enumerate(ports)}


class CpuModel:
    """An entry is a signature's key, or None for a model without signatures.

    Variables keep their values from run to run, until reset(). Without `xnnpack`, which a device
    would use, LiteRT's own kernels run, and a moved op does not change how its neighbours round.
    """

    def __init__(
        self,
        model: Path | bytes,
        xnnpack: bool = False,
        keep_tensors: bool = False,
        delegates: Sequence[object] = (),
    ) -> None:
        """With `keep_tensors` no two tensors share memory, and each can be read after a run."""
        self._keep_tensors = keep_tensors
        self._delegates = list(delegates)
        self.data = model if isinstance(model, bytes) else model.read_bytes()
        self.xnnpack = xnnpack
        self.reset()
        self.entries: list[str | None] = [*sorted(self.runtime.get_signature_list())] or [None]

    @classmethod
    def on_any_kernels(cls, model: Path | bytes) -> Self:
        """With XNNPACK only if need be: it alone has some custom ops."""
        try:
            return cls(model)
        except REFUSALS:
            return cls(model, xnnpack=True)

    def reset(self) -> None:
        resolvers = litert.OpResolverType
        resolver = resolvers.AUTO if self.xnnpack else resolvers.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        with warnings.catch_warnings(action="ignore"):
            self.runtime = litert.Interpreter(
                model_content=self.data,
                experimental_delegates=self._delegates,
                experimental_op_resolver_type=resolver,
                experimental_preserve_all_tensors=self._keep_tensors,
            )
        self.runtime.allocate_tensors()

    def inputs(self, entry: str | None) -> dict[str, Any]:
        """The interpreter's details of each input."""
        if entry is None:
            return by_name(self.runtime.get_input_details(), itemgetter("name"))
        return dict(self.runtime.get_signature_runner(entry).get_input_details())

    def outputs(self, entry: str | None) -> dict[str, Any]:
        if entry is None:
            return by_name(self.runtime.get_output_details(), itemgetter("name"))
        return dict(self.runtime.get_signature_runner(entry).get_output_details())

    def run(self, feed: Arrays, entry: str | None = None) -> Arrays:
        """Runs `entry`, by default the first, at the sizes of `feed`."""
        entry = entry or self.entries[0]
        if entry is not None:
            return dict(self.runtime.get_signature_runner(entry)(**feed))
        inputs = self.inputs(None)
        for key, detail in inputs.items():
            if feed[key].shape != tuple(detail["shape"]):
                self.runtime.resize_tensor_input(detail["index"], feed[key].shape)
        self.runtime.allocate_tensors()
        for key, detail in inputs.items():
            self.runtime.set_tensor(detail["index"], feed[key])
        self.runtime.invoke()
        return {key: self.runtime.get_tensor(d["index"]) for key, d in self.outputs(None).items()}
