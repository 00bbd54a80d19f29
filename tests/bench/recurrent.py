"""An LSTM of 200 steps, fused and as Keras's loop: what unrolling it costs."""

import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from tests.bench.measure import Scoreboard, measure, medians, rewrite_command
from tests.kit import CpuModel
from tests.state import layers

STEPS = 200
FEATURES = 40
UNITS = (16, 64, 256)


def fused(path: Path, units: int) -> Path:
    return layers.lstm(path, steps=STEPS, features=FEATURES, units=units, cell_clip=10.0)


def looped(path: Path, units: int) -> Path:
    x = keras.Input([STEPS, FEATURES], batch_size=1)
    model = keras.Model(x, keras.layers.LSTM(units, return_sequences=True)(x))
    path.write_bytes(tf.lite.TFLiteConverter.from_keras_model(model).convert())
    return path


def graph_bytes(model: CpuModel) -> int:
    """The file less its weights: ops, their tensors and their small parameters."""
    sizes = (model.root.Buffers(n).DataLength() for n in range(model.root.BuffersLength()))
    return len(model.data) - sum(size for size in sizes if size > 32)


def inference_seconds(*models: CpuModel) -> list[float]:
    rng = np.random.default_rng(0)
    for model in models:
        for detail in model.runtime.get_input_details():
            values = rng.standard_normal(detail["shape"], np.float32)
            model.runtime.set_tensor(detail["index"], values)

    def once(model: CpuModel) -> float:
        start = time.perf_counter()
        model.runtime.invoke()
        return time.perf_counter() - start

    rounds = [[once(model) for model in models] for _ in range(100)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def main() -> None:
    board = Scoreboard()
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "out.tflite"
        for make in (fused, looped):
            for units in UNITS:
                name = f"{make.__name__}, {units} units"
                model = make(Path(folder) / "in.tflite", units)
                command = rewrite_command(model, output, "--state-as-io")
                (cost,) = medians(5, partial(measure, *command))
                board.check(f"{name}: rewrite", f"{cost.wall:.2f} s, goal 1", cost.wall <= 1)
                before, after = (CpuModel(path) for path in (model, output))
                growth, ops = len(after.data) - len(before.data), graph_bytes(after)
                figures = f"{growth} bytes; its {len(after.op_names)} ops take {ops}"
                board.check(f"{name}: growth", figures, growth < ops)
                for xnnpack in (True, False):
                    pair = (CpuModel(path, xnnpack) for path in (model, output))
                    baseline, ours = inference_seconds(*pair)
                    board.ratio(f"{name}: inference, {xnnpack=}", ours, baseline, 1.5)
    board.exit()


if __name__ == "__main__":
    main()
