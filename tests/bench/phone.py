"""The estimated times beside those that were published for a Pixel 3. Needs TensorFlow.

    python -m tests.bench.phone FOLDER

The figures are those of TensorFlow Lite's page "Performance measurement": the GPU delegate, and the
CPU with four threads. The models are Keras's of the same architectures, with random weights.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tests.kit import Litefit, assessment


def squeezenet() -> Any:
    k = keras.layers
    image = keras.Input((224, 224, 3), batch_size=1)
    x = k.Conv2D(96, 7, 2, activation="relu")(image)
    for index, width in enumerate((16, 16, 32, 32, 48, 48, 64, 64)):
        x = k.MaxPool2D(3, 2)(x) if index in (0, 3, 7) else x
        x = k.Conv2D(width, 1, activation="relu")(x)
        sides = [k.Conv2D(4 * width, side, padding="same", activation="relu")(x) for side in (1, 3)]
        x = k.Concatenate()(sides)
    x = k.GlobalAveragePooling2D()(k.Conv2D(1001, 1, activation="relu")(x))
    return keras.Model(image, k.Softmax()(x))


def application(name: str, side: int) -> Callable[[], Any]:
    make = getattr(keras.applications, name)
    return lambda: make(weights=None, input_tensor=keras.Input((side, side, 3), batch_size=1))


# With the published milliseconds on the CPU and on the GPU.
MODELS: dict[str, tuple[Callable[[], Any], float, float | None]] = {
    "mobilenet": (application("MobileNet", 224), 23.9, 6.45),
    "mobilenet_int8": (application("MobileNet", 224), 13.4, None),
    "nasnet_mobile": (application("NASNetMobile", 224), 56, None),
    "squeezenet": (squeezenet, 35.8, 9.5),
    "inception_resnet_v2": (application("InceptionResNetV2", 299), 422, 99.8),
}


def convert(model: Any, quantised: bool) -> bytes:
    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    if quantised:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: iter([[np.ones(model.input_shape, np.float32)]])
    return bytes(converter.convert())


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, (make, on_cpu, on_gpu) in MODELS.items():
        path = folder / f"{name}.tflite"
        if not path.exists():
            path.write_bytes(convert(make(), name.endswith("int8")))
        cost = assessment(Litefit(folder).analyze(path), "classic")["cost"]
        gpu = f"; GPU {1e3 * cost['gpu_seconds']:.1f} against {on_gpu}" if on_gpu else ""
        print(f"{name}: CPU {1e3 * cost['cpu_seconds']:.1f} ms against {on_cpu}{gpu}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
