"""Models of one fused recurrent op."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tests.kit import Graph, Tensor

TANH = 4
FEATURES = 5


def variable(g: Graph, shape: Sequence[int], *kind: Any) -> Tensor:
    tensor = g.tensor(shape, *kind)
    g.table.tensors[tensor.index].isVariable = True
    return tensor


def weights(g: Graph, shape: Sequence[int], int8: bool = False) -> Tensor:
    rng = np.random.default_rng(len(g.table.tensors))
    values = rng.uniform(-1, 1, shape) / np.sqrt(shape[-1])
    if not int8:
        return g.constant(values.astype(np.float32))
    scale = np.abs(values).max() / 127
    return g.constant(np.round(values / scale).astype(np.int8), (scale, 0))


def lstm_weights(
    g: Graph, features: int, units: int, outputs: int, kinds: set[str]
) -> list[Tensor | None]:
    """The 17 of one direction. `kinds` may have coupled, peepholes and int8."""
    int8, first = "int8" in kinds, int("coupled" in kinds)

    def gates(count: int, *shape: int, small: bool = int8) -> list[Tensor | None]:
        return [weights(g, shape, small) if n >= first else None for n in range(count)]

    peepholes = gates(3, units) if "peepholes" in kinds else [None] * 3
    projection: list[Tensor | None] = [None, None]
    if outputs != units:
        projection = [weights(g, [outputs, units], int8), weights(g, [outputs])]
    return [
        *gates(4, units, features),
        *gates(4, units, outputs),
        *peepholes,
        *gates(4, units, small=False),
        *projection,
    ]


def _sequence(batch: int, steps: int, options: dict[str, Any]) -> list[int]:
    return [batch] if not steps else [steps, batch] if options.get("time_major") else [batch, steps]


def lstm(
    path: Path,
    *kinds: str,
    batch: int = 1,
    steps: int = 4,
    features: int = FEATURES,
    units: int = 6,
    outputs: int = 0,
    **options: Any,
) -> Path:
    """With no steps, the op of one step."""
    g, outer, outputs = Graph(), _sequence(batch, steps, options), outputs or units
    x = g.input("x", [*outer, features])
    operands = lstm_weights(g, features, units, outputs, set(kinds))
    operands += [variable(g, [batch, outputs]), variable(g, [batch, units])]
    has_norm = ["norms" in kinds and operands[gate] is not None for gate in range(4)]
    operands += [weights(g, [units]) if has else None for has in has_norm]
    code = "UNIDIRECTIONAL_SEQUENCE_LSTM" if steps else "LSTM"
    options = {"fused_activation_function": TANH} | options
    return g.save(path, g.op(code, x, *operands, shape=[*outer, outputs], **options))


def _rnn_weights(g: Graph, batch: int, units: int, int8: bool = False) -> list[Tensor | None]:
    matrices = [weights(g, [units, size], int8) for size in (FEATURES, units)]
    return [*matrices, weights(g, [units]), variable(g, [batch, units])]


def rnn(path: Path, *kinds: str, batch: int = 1, steps: int = 4, **options: Any) -> Path:
    g, outer = Graph(), _sequence(batch, steps, options)
    operands = [g.input("x", [*outer, FEATURES]), *_rnn_weights(g, batch, 6, "int8" in kinds)]
    code = "UNIDIRECTIONAL_SEQUENCE_RNN" if steps else "RNN"
    return g.save(path, g.op(code, *operands, shape=[*outer, 6], **options))


def both_ways(path: Path, cell: str, *kinds: str, batch: int = 2, **options: Any) -> Path:
    """`kinds` may have side, for a second input, and weighed, if that has weights of its own."""
    g, outer, units = Graph(), _sequence(batch, 3, options), 4
    operands: list[Tensor | None] = [g.input("x", [*outer, FEATURES])]
    for _ in range(2):
        is_lstm = cell == "LSTM"
        operands += (
            lstm_weights(g, FEATURES, units, units, set(kinds))
            if is_lstm
            else _rnn_weights(g, batch, units)
        )
    operands += [variable(g, [batch, units]) for _ in range(4 * is_lstm)]
    operands += [g.input("side", [*outer, FEATURES]) if "side" in kinds else None]
    for _ in range(8 if is_lstm else 2):
        operands += [weights(g, [units, FEATURES]) if "weighed" in kinds else None]
    widths = [2 * units] if options.get("merge_outputs") else [units, units]
    results = [g.tensor([*outer, width]) for width in widths]
    options = {"fused_activation_function": TANH, "time_major": False} | options
    g.add(f"BIDIRECTIONAL_SEQUENCE_{cell}", operands, results, **options)
    return g.save(path, *results)


def svdf(
    path: Path, *kinds: str, batch: int = 1, rank: int = 1, ages: int = 5, **options: Any
) -> Path:
    g, units, int8 = Graph(), 4, "int8" in kinds
    x, filters = g.input("x", [batch, FEATURES]), units * rank
    operands = [weights(g, [filters, FEATURES], int8), weights(g, [filters, ages], int8)]
    operands += [weights(g, [units]), variable(g, [batch, filters * ages])]
    return g.save(path, g.op("SVDF", x, *operands, shape=[batch, units], rank=rank, **options))


def integer_svdf(path: Path) -> Path:
    """As in a keyword spotter. Loud inputs saturate its state."""
    g, filters, ages = Graph(), 8, 6
    x = g.op("QUANTIZE", g.input("x", [1, 16]), dtype=np.int8, quantization=(0.03, 3))
    state, time = 1e-4, 2e-3
    operands = [
        g.random([filters, 16], np.int8, (0.01, 0)),
        g.random([filters, ages], np.int16, (time, 0)),
        g.constant(np.arange(filters, dtype=np.int32) * 400_000, (state * time, 0)),
        variable(g, [1, filters * ages], np.int16, (state, 0)),
    ]
    y = g.op(
        "SVDF",
        x,
        *operands,
        shape=[1, filters],
        quantization=(0.01, -128),
        version=3,
        rank=1,
        fused_activation_function=1,
    )
    return g.save(path, g.op("DEQUANTIZE", y, dtype=np.float32, version=2))
