"""Models as people save them, from the SavedModel to a rewritten .tflite."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from tests.freeze.frozen import X, check_converted, check_old, weights

RNG = np.random.default_rng(0)
SERIES = RNG.normal(size=[1, 6, 4]).astype(np.float32)
IMAGE = RNG.uniform(0, 255, [1, 32, 32, 3]).astype(np.float32)


def attention(x):
    y = layers.MultiHeadAttention(2, 4, dropout=0.2)(x, x, use_causal_mask=True)
    return layers.LayerNormalization()(x + layers.Dropout(0.1)(y))


def chain(*steps):
    return lambda x: keras.Sequential(steps)(x, training=False)


def normalization():
    layer = layers.Normalization()
    layer.adapt(SERIES)
    return layer


def vectorization():
    layer = layers.TextVectorization(output_sequence_length=4)
    layer.adapt(["the cat sat", "the dog"])
    return layer


# By name: an input, and what makes the model's layers.
KERAS = {
    "gru": (SERIES, lambda: layers.GRU(3, dropout=0.3, recurrent_dropout=0.2)),
    "bidirectional": (
        SERIES,
        lambda: layers.Bidirectional(layers.LSTM(3, dropout=0.3, recurrent_dropout=0.2)),
    ),
    "conv_lstm": (
        IMAGE[None, :, :6, :6].repeat(2, 1) / 255,
        lambda: layers.ConvLSTM2D(2, 3, dropout=0.2, recurrent_dropout=0.2),
    ),
    "augmentation": (
        IMAGE,
        lambda: chain(
            layers.RandomFlip(),
            layers.RandomRotation(0.1),
            layers.RandomZoom(0.1),
            layers.Rescaling(1 / 255),
            layers.Conv2D(2, 3),
        ),
    ),
    "normalization": (
        SERIES,
        lambda: chain(normalization(), layers.GaussianNoise(0.1), layers.Dense(3)),
    ),
    "batch_norm": (
        IMAGE / 255,
        lambda: chain(
            layers.Conv2D(4, 3), layers.BatchNormalization(), layers.SpatialDropout2D(0.2)
        ),
    ),
    "attention": (SERIES, lambda: attention),
    "mobilenet": (
        IMAGE / 255,
        lambda: keras.applications.MobileNet((32, 32, 3), alpha=0.25, weights=None, classes=5),
    ),
    "integer_lookup": (
        np.int64([[7, 100, 3, 42]]),
        lambda: chain(layers.IntegerLookup(vocabulary=[42, 7, 9]), layers.Embedding(4, 3)),
    ),
    "text": (
        np.array([b"The dog, sat!"], object),
        lambda: chain(vectorization(), layers.Embedding(8, 3)),
    ),
}
# The converter has no builtin ops for its strings.
NOT_CONVERTED = {"text"}


@pytest.mark.parametrize("way", ["export", "tf.saved_model.save"])
@pytest.mark.parametrize("name", KERAS)
def test_keras(name, way, tmp_path, freeze, litefit):
    keras.utils.set_random_seed(0)
    value, make = KERAS[name]
    spec = tf.TensorSpec(value.shape, tf.as_dtype(value.dtype), name="x")
    x = keras.Input(batch_shape=value.shape, dtype=spec.dtype.name, name="x")
    model = keras.Model(x, make()(x))
    if way == "export":
        model.export(tmp_path / "saved", input_signature=[spec], verbose=False)
    else:
        serve = tf.function(lambda x: model(x), input_signature=[spec])
        module = tf.Module()
        module.model = model
        module.seeds = [v.value for v in model.variables if "seed" in v.name]
        tf.saved_model.save(module, tmp_path / "saved", serve)
    frozen = freeze(tmp_path / "saved")
    frozen.check({"x": value})
    (actual,) = frozen.run({"x": value}).values()
    np.testing.assert_allclose(actual, model(tf.constant(value)), rtol=1e-5, atol=1e-5)
    if way == "export" and name not in NOT_CONVERTED:
        check_converted(frozen, {"x": value}, litefit)


def test_a_random_layer_that_is_on_is_refused(tmp_path, refusal):
    keras.Sequential([keras.Input((4, 4, 3)), layers.RandomFlip()]).export(
        tmp_path / "saved", verbose=False
    )
    assert "training=False" in refusal(tmp_path / "saved")


def scan(x):
    matrix = weights("matrix", [3, 3])
    return tf.scan(lambda state, row: tf.tanh(tf.linalg.matvec(matrix, state) + row), x)


def nested_loops(x):
    scale = weights("scale", use_resource=False)

    def outer(i, y):
        return i + 1, tf.while_loop(
            lambda j, z: j < i, lambda j, z: (j + 1, z * scale + 1), [0, y]
        )[1]

    return tf.while_loop(lambda i, y: i < 3, outer, [0, x])[1]


@pytest.mark.parametrize("build", [scan, nested_loops])
def test_tensorflow_1(build, save_old, freeze):
    check_old(freeze(save_old(build)), {"x": X})
