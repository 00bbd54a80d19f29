"""Builds small .tflite files with LiteRT's own schema, so they owe nothing to litefit's writer.

g = Graph()
ids = g.input("ids", [1, 6], np.int32)
rows = g.op("GATHER", g.random([50, 8]), ids, shape=[1, 6, 8], axis=0)
model = g.save(tmp_path / "lookup.tflite", rows)
"""

import io
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
import numpy.typing as npt
from ai_edge_litert import schema_py_generated as schema

# A scale and a zero point, or a list of each and the axis that they run along.
Quantization = tuple[float, int] | tuple[Sequence[float], Sequence[int], int]

# Options tables whose names do not follow from the op's.
_OPTIONS_TABLES = {
    **dict.fromkeys(["MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"], "Reducer"),
    **dict.fromkeys(["REDUCE_ANY", "REDUCE_ALL"], "Reducer"),
    **dict.fromkeys(["AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"], "Pool2D"),
    **dict.fromkeys(["MAXIMUM", "MINIMUM"], "MaximumMinimum"),
    "L2_NORMALIZATION": "L2Norm",
    "CONV_3D_TRANSPOSE": "Conv3D",
    "UNIDIRECTIONAL_SEQUENCE_RNN": "SequenceRNN",
}
_PLACEHOLDER_FOR_GREATER_OP_CODES = 127


@dataclass(frozen=True)
class Tensor:
    index: int
    # -1 is a dynamic dimension, stored as 1.
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    quantization: Quantization | None = None


# None is an absent operand. Python's numbers and lists become int32 or float32 constants.
Operand = Tensor | npt.ArrayLike | None


def _tensor_type(dtype: np.dtype[Any]) -> int:
    """NumPy's `object` stands for a resource handle."""
    return int(getattr(schema.TensorType, "RESOURCE" if dtype.kind == "O" else dtype.name.upper()))


def _quantization_table(quantization: Quantization) -> Any:
    table = schema.QuantizationParametersT()
    table.scale = np.atleast_1d(quantization[0]).tolist()
    table.zeroPoint = np.atleast_1d(quantization[1]).tolist()
    table.quantizedDimension = quantization[2] if len(quantization) == 3 else 0
    return table


def _set_options(operator: Any, code: str, options: Mapping[str, Any]) -> None:
    wanted = (_OPTIONS_TABLES.get(code, code.replace("_", "")) + "Options").lower()
    for union, field in (
        (schema.BuiltinOptions, "builtinOptions"),
        (schema.BuiltinOptions2, "builtinOptions2"),
    ):
        for name in (name for name in vars(union) if name.lower() == wanted):
            table = getattr(schema, f"{name}T")()
            fields = {field.lower(): field for field in vars(table)}
            for key, value in options.items():
                setattr(table, fields[key.replace("_", "").lower()], value)
            setattr(operator, field, table)
            setattr(operator, f"{field}Type", getattr(union, name))
            return
    if options:
        raise ValueError(f"{code} has no options table")


class Graph:
    """One subgraph. `signature=None` leaves it without one, as for a loop's body."""

    def __init__(self, signature: str | None = "serving_default", seed: int = 0) -> None:
        self.signature = signature
        self.table = schema.SubGraphT()
        self.table.name = signature or "subgraph"
        self.table.tensors, self.table.operators = [], []
        self.table.inputs, self.table.outputs = [], []
        # By tensor index.
        self.data: dict[int, bytes] = {}
        # By op: its code or custom name, and its version.
        self.codes: list[tuple[str, int]] = []
        self._rng = np.random.default_rng(seed)

    def tensor(
        self,
        shape: Sequence[int],
        dtype: npt.DTypeLike = np.float32,
        quantization: Quantization | None = None,
        name: str = "",
    ) -> Tensor:
        """A tensor that nothing writes yet."""
        index = len(self.table.tensors)
        tensor = Tensor(index, tuple(map(int, shape)), np.dtype(dtype), quantization)
        table = schema.TensorT()
        table.name = name or f"t{index}"
        table.type = _tensor_type(tensor.dtype)
        table.shape = [abs(size) for size in tensor.shape]
        table.shapeSignature = list(tensor.shape) if -1 in tensor.shape else None
        table.hasRank = True
        table.quantization = _quantization_table(quantization) if quantization else None
        self.table.tensors.append(table)
        return tensor

    def input(
        self,
        name: str,
        shape: Sequence[int],
        dtype: npt.DTypeLike = np.float32,
        quantization: Quantization | None = None,
    ) -> Tensor:
        tensor = self.tensor(shape, dtype, quantization, name)
        self.table.inputs.append(tensor.index)
        return tensor

    def constant(self, values: npt.ArrayLike, quantization: Quantization | None = None) -> Tensor:
        array = np.asarray(values)
        if not isinstance(values, np.ndarray | np.generic) and array.dtype.kind in "if":
            array = array.astype(np.int32 if array.dtype.kind == "i" else np.float32)
        tensor = self.tensor(array.shape, array.dtype, quantization)
        self.data[tensor.index] = array.tobytes()
        return tensor

    def random(
        self,
        shape: Sequence[int],
        dtype: npt.DTypeLike = np.float32,
        quantization: Quantization | None = None,
    ) -> Tensor:
        """A seeded constant: normal floats, or integers of at most 100 in magnitude."""
        kind = np.dtype(dtype).kind
        low, high = {"i": (-100, 100), "b": (0, 1)}.get(kind, (0, 100))
        rng = self._rng
        values = rng.standard_normal(shape) if kind == "f" else rng.integers(low, high + 1, shape)
        return self.constant(np.asarray(values, dtype), quantization)

    def op(
        self,
        code: str,
        *operands: Operand,
        shape: Sequence[int] | None = None,
        dtype: npt.DTypeLike | None = None,
        quantization: Quantization | None = None,
        version: int = 1,
        **options: Any,
    ) -> Tensor:
        """An op with one result, by default of the first operand's type and the broadcast shape."""
        inputs = [self._operand(operand) for operand in operands]
        present = [tensor for tensor in inputs if tensor]
        if shape is None:
            shape = _broadcast([tensor.shape for tensor in present])
        if dtype is None:
            dtype, quantization = present[0].dtype, quantization or present[0].quantization
        result = self.tensor(shape, dtype, quantization)
        self.add(code, inputs, [result], version, **options)
        return result

    def add(
        self,
        code: str,
        operands: Sequence[Operand],
        results: Sequence[Tensor],
        version: int = 1,
        **options: Any,
    ) -> Sequence[Tensor]:
        """An op with any number of results, made by tensor(). An unknown code is a custom op."""
        operator = schema.OperatorT()
        operator.inputs = [t.index if t else -1 for t in map(self._operand, operands)]
        operator.outputs = [tensor.index for tensor in results]
        _set_options(operator, code, options)
        self.table.operators.append(operator)
        self.codes.append((code, version))
        return results

    def reshape(self, tensor: Tensor, shape: Sequence[int]) -> Tensor:
        return self.op("RESHAPE", tensor, np.array(shape, np.int32), shape=shape)

    def output(self, *tensors: Tensor) -> "Graph":
        self.table.outputs += [tensor.index for tensor in tensors]
        return self

    def save(self, path: Path, *outputs: Tensor) -> Path:
        """Writes a model of this graph alone."""
        path.write_bytes(build(self.output(*outputs)))
        return path

    def _operand(self, operand: Operand) -> Tensor | None:
        return operand if operand is None or isinstance(operand, Tensor) else self.constant(operand)


def _broadcast(shapes: Sequence[tuple[int, ...]]) -> list[int]:
    rank = max(map(len, shapes))
    axes = zip(*((1,) * (rank - len(shape)) + shape for shape in shapes), strict=True)
    return [max(sizes) if max(sizes) > 1 else min(sizes) for sizes in axes]


def operator_code(name: str, version: int) -> Any:
    code = schema.OperatorCodeT()
    code.builtinCode = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
    code.deprecatedBuiltinCode = min(code.builtinCode, _PLACEHOLDER_FOR_GREATER_OP_CODES)
    code.customCode = name if code.builtinCode == schema.BuiltinOperator.CUSTOM else None
    code.version = version
    return code


def _signature(graph: Graph, index: int) -> Any:
    def port(name: str, tensor: int) -> Any:
        return schema.TensorMapT(name=name, tensorIndex=tensor)

    return schema.SignatureDefT(
        inputs=[port(graph.table.tensors[t].name, t) for t in graph.table.inputs],
        outputs=[port(f"output_{n}", t) for n, t in enumerate(graph.table.outputs)],
        signatureKey=graph.signature,
        subgraphIndex=index,
    )


class _AlignedBuffer(schema.BufferT):  # type: ignore[misc]
    """The object API aligns bytes to 4, and kernels expect 16."""

    def Pack(self, builder: flatbuffers.Builder) -> Any:
        builder.Prep(16, len(self.data))
        return super().Pack(builder)


def unpack(data: bytes) -> Any:
    """A file as a ModelT of LiteRT's object API."""
    return schema.ModelT.InitFromPackedBuf(data, 0)


def pack(model: Any) -> bytes:
    """The file for a ModelT of LiteRT's object API."""
    model.buffers = [b if b.data is None else _AlignedBuffer(data=b.data) for b in model.buffers]
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def build(
    *graphs: Graph,
    metadata: Mapping[str, bytes] | None = None,
    attachments: Mapping[str, bytes] | None = None,
) -> bytes:
    """A model file of these subgraphs, with `attachments` in a zip archive at its end."""
    model = schema.ModelT(version=3, buffers=[schema.BufferT()])

    def add_buffer(data: bytes) -> int:
        model.buffers.append(schema.BufferT(data=np.frombuffer(data, np.uint8)))
        return len(model.buffers) - 1

    codes = list(dict.fromkeys(code for graph in graphs for code in graph.codes))
    model.operatorCodes = [operator_code(*code) for code in codes]
    for graph in graphs:
        for index, data in graph.data.items():
            graph.table.tensors[index].buffer = add_buffer(data)
        for operator, code in zip(graph.table.operators, graph.codes, strict=True):
            operator.opcodeIndex = codes.index(code)
    model.subgraphs = [graph.table for graph in graphs]
    model.signatureDefs = [_signature(g, n) for n, g in enumerate(graphs) if g.signature]
    model.metadata = [schema.MetadataT(k, add_buffer(v)) for k, v in (metadata or {}).items()]
    file = io.BytesIO(pack(model))
    if attachments:
        with zipfile.ZipFile(file, "a") as archive:
            for name, data in attachments.items():
                archive.writestr(zipfile.ZipInfo(name), data)
    return file.getvalue()
