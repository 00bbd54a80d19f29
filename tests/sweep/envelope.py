"""What rounding may do to a model's outputs.

No fixed tolerance suits a random graph: a comparison or an ARG_MAX turns one rounding into a jump,
and a difference of near values magnifies it. So the CPU runs a twin of the model, in which every op
that rounds gets noise, and an output is right if it stays near what the twin gives.
"""

from typing import Any

import numpy as np
import numpy.typing as npt
from ai_edge_litert import schema_py_generated as schema

from tests.kit import Arrays, CpuModel
from tests.kit.builder import operator_code, pack
from tests.kit.gpu_job import Precision
from tests.kit.interpreter import op_name
from tests.kit.same_outputs import unmerged
from tests.sweep.case import Case

_TYPES = schema.TensorType
# Relative to a value, and about four roundings.
_NOISE = {"fp32": 2e-6, "fp16": 2e-3}
# Relative to an output's largest magnitude.
_TOLERANCE = {"fp32": 1e-4, "fp16": 5e-3}
# With int8 weights and float data the CPU rounds the data to 8 bits, and the GPU does not.
_HYBRID_NOISE = 2e-2
# What WebGPU allows, in any precision.
_SINE_NOISE = 2**-11
_QUANTISED_NOISE_STEPS = 0.7
# Draws, and how strong they are. The later rounds are for a jump that the first did not meet, such
# as that of two values which rounding alone makes equal.
_ROUNDS = [(6, 1), (1, 0), (300, 2)]
_KEEP_VALUES = {
    *["RESHAPE", "SQUEEZE", "EXPAND_DIMS", "TRANSPOSE", "SLICE", "STRIDED_SLICE", "TILE", "PACK"],
    *["UNPACK", "SPLIT", "SPLIT_V", "REVERSE_V2", "BROADCAST_TO", "GATHER", "GATHER_ND", "ABS"],
    *["NEG", "RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1", "MAX_POOL_2D", "REDUCE_MAX", "SIGN"],
    *["REDUCE_MIN", "TOPK_V2", "SPACE_TO_DEPTH", "DEPTH_TO_SPACE", "RESIZE_NEAREST_NEIGHBOR"],
    *["MIRROR_PAD", "PAD", "FLOOR", "CEIL", "ROUND"],
}
# The error of any other op follows its largest terms, not the element that it lands on.
_ROUND_EACH_ELEMENT = {"MUL", "DIV", "SQUARE", "SQRT", "RSQRT", "CAST", "DEQUANTIZE", "EXP"}


class Twin:
    """Adds an input of noise to each float or quantised tensor that is rounded."""

    def __init__(self, case: Case, precision: Precision) -> None:
        self._case, self._precision = case, precision
        self._model = case.unpacked()
        self._graph = self._model.subgraphs[0]
        # By the name of the noise: its tensor, and the op that makes that.
        self._noisy: dict[str, tuple[int, Any]] = {}
        if precision == "fp16":
            self._round_constants()
        originals, self._graph.operators = self._graph.operators, []
        self._model.signatureDefs = []
        self._graph.inputs = list(self._graph.inputs)
        twins = {t: self._disturbed(t, None) for t in list(self._graph.inputs)}
        for op in originals:
            self._graph.operators.append(op)
            op.inputs = [twins.get(t, t) for t in op.inputs]
            if op_name(self._model.operatorCodes[op.opcodeIndex]) not in _KEEP_VALUES:
                twins |= {t: self._disturbed(t, op) for t in op.outputs}
        self._graph.outputs = [twins.get(t, t) for t in self._graph.outputs]
        self._cpu = CpuModel(pack(self._model), keep_tensors=True)

    def run(self, feed: int, strength: float, rng: np.random.Generator) -> list[npt.NDArray[Any]]:
        noise = {}
        for name, (tensor, op) in self._noisy.items():
            values = self._case.traces[feed][tensor]
            # A kernel's errors may all lean one way.
            drawn = np.broadcast_to(
                rng.uniform(-strength, strength, values.shape if rng.random() < 0.7 else ()),
                values.shape,
            )
            noise[name] = np.asarray(drawn * self._amplitude(feed, tensor, op), np.float32)
        self._cpu.run(self._case.feeds[feed] | noise)
        return [self._cpu.runtime.get_tensor(t) for t in self._graph.outputs]

    def _round_constants(self) -> None:
        for table in self._graph.tensors:
            buffer = self._model.buffers[table.buffer]
            if table.type == _TYPES.FLOAT32 and buffer.data is not None:
                halves = np.frombuffer(bytes(buffer.data), np.float32).astype(np.float16)
                buffer.data = halves.astype(np.float32).view(np.uint8)

    def _amplitude(self, feed: int, tensor: int, op: Any) -> Any:
        table, trace = self._graph.tensors[tensor], self._case.traces[feed]
        if table.type == _TYPES.INT8:
            return _QUANTISED_NOISE_STEPS * table.quantization.scale[0]
        values = np.abs(trace[tensor])
        if op is None or op_name(self._model.operatorCodes[op.opcodeIndex]) in _ROUND_EACH_ELEMENT:
            return _NOISE[self._precision] * values
        if op_name(self._model.operatorCodes[op.opcodeIndex]) in ("SIN", "COS"):
            return _SINE_NOISE + _NOISE[self._precision]
        hybrid = len(op.inputs) > 1 and self._graph.tensors[op.inputs[1]].type == _TYPES.INT8
        return (_HYBRID_NOISE if hybrid else _NOISE[self._precision]) * (values + values.max() + 1)

    def _disturbed(self, tensor: int, op: Any) -> int:
        table = self._graph.tensors[tensor]
        if table.type not in (_TYPES.FLOAT32, _TYPES.INT8):
            return tensor
        noise = self._tensor(table, _TYPES.FLOAT32)
        self._graph.inputs.append(noise)
        self._noisy[self._graph.tensors[noise].name] = (tensor, op)
        if table.type == _TYPES.INT8:
            real = self._emit("DEQUANTIZE", [tensor], table, _TYPES.FLOAT32)
            noisy = self._emit("ADD", [real, noise], table, _TYPES.FLOAT32)
            return self._emit("QUANTIZE", [noisy], table, _TYPES.INT8)
        noisy = self._emit("ADD", [tensor, noise], table, _TYPES.FLOAT32)
        if self._precision == "fp32":
            return noisy
        half = self._emit("CAST", [noisy], table, _TYPES.FLOAT16)
        return self._emit("CAST", [half], table, _TYPES.FLOAT32)

    def _tensor(self, like: Any, type_: int) -> int:
        index = len(self._graph.tensors)
        table = schema.TensorT(shape=like.shape, type=type_, name=f"twin{index}", hasRank=True)
        table.quantization = like.quantization if type_ == _TYPES.INT8 else None
        self._graph.tensors.append(table)
        return index

    def _emit(self, code: str, inputs: list[int], like: Any, type_: int) -> int:
        result = self._tensor(like, type_)
        op = schema.OperatorT(len(self._model.operatorCodes), inputs, [result])
        if code == "ADD":
            op.builtinOptionsType, op.builtinOptions = (
                schema.BuiltinOptions.AddOptions,
                schema.AddOptionsT(),
            )
        self._model.operatorCodes.append(operator_code(code, 1))
        self._graph.operators.append(op)
        return result


class Envelope:
    def __init__(self, case: Case, precision: Precision) -> None:
        self._precision = precision
        self._twin = Twin(case, precision)
        outputs = case.unpacked().subgraphs[0].outputs
        # For each feed, the outputs in the order of the subgraph.
        self.truth = [[trace[t] for t in outputs] for trace in case.traces]
        self._low = [[a.astype(np.float64) for a in arrays] for arrays in self.truth]
        self._high = [[a.copy() for a in arrays] for arrays in self._low]
        self._rounds = list(_ROUNDS)

    def miss(self, results: list[Arrays]) -> str:
        """Says which output lies outside, if any does. `results` has the outputs of each feed."""
        while (found := self._first_miss(results)) and self._rounds:
            self._widen(*self._rounds.pop(0))
        return found

    def _widen(self, draws: int, strength: float) -> None:
        rng = np.random.default_rng(draws)
        for feed, (lows, highs) in enumerate(zip(self._low, self._high, strict=True)):
            for _ in range(draws):
                for n, array in enumerate(self._twin.run(feed, strength, rng)):
                    lows[n], highs[n] = np.fmin(lows[n], array), np.fmax(highs[n], array)

    def _first_miss(self, results: list[Arrays]) -> str:
        for feed, outputs in enumerate(results):
            for n, want in enumerate(self.truth[feed]):
                low, high, got = self._low[feed][n], self._high[feed][n], outputs[f"output_{n}"]
                got = unmerged(got, want.shape)
                if got.shape != want.shape:
                    return f"output {n} is {got.shape}, not {want.shape}"
                margin = 0
                if want.dtype.kind == "f":
                    margin = (high - low) / 2 + _TOLERANCE[self._precision] * np.abs(want).max()
                inside = (got >= low - margin) & (got <= high + margin)
                if not inside.all():
                    at = np.flatnonzero(~inside)
                    found = f"{got.flat[at[0]]:g} for {want.flat[at[0]]:g} at {at[0]}"
                    return f"output {n} has {len(at)} of {got.size} wrong, first {found}"
        return ""
