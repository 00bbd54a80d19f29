"""Flex ops become builtin ones. The interpreter has no Flex library, so TensorFlow is the judge."""

import numpy as np
import pytest
import tensorflow as tf
from flatbuffers import flexbuffers

from tests.exports.judge import skipped
from tests.kit import CASES, Call, CpuModel, Graph, Tensor

I32 = np.int32
EXTREMES = np.float32([0, 1e-30, 1e-6, 1e-3, 0.1, 0.5, 0.999, 1, 1.001, 2, 3.5, 4, 5, 20, 80])


def flex(g, op, operands, **attributes):
    """Adds the op. `operands` maps TensorFlow's names to tensors of g, or to constants."""
    with tf.Graph().as_default():
        given = {
            name: tf.zeros(x.shape, x.dtype) if isinstance(x, Tensor) else x
            for name, x in operands.items()
        }
        y = getattr(tf.raw_ops, op)(**given, **attributes)
    options = flexbuffers.Builder()
    with options.Vector():
        options.String(op)
        options._WriteBlob(y.op.node_def.SerializeToString(), True, flexbuffers.Type.STRING)
    result = g.op(f"Flex{op}", *operands.values(), shape=y.shape, dtype=y.dtype.as_numpy_dtype)
    g.table.operators[-1].customOptions = list(options.Finish())
    return result


def lowered(litefit, accelerator, model, feed, want, rtol=1e-5, atol=0.0, gpu_feed=None):
    result = litefit.rewrite(model, "--target", "mldrift")
    assert (result.verdict("mldrift", "before"), result.verdict("mldrift")) == ("fails", "full")
    assert litefit.rewrite(result.path, "--target", "mldrift").rewrites == []
    for xnnpack in (False, True):
        (got,) = CpuModel(result.path, xnnpack).run(feed).values()
        np.testing.assert_allclose(got, np.reshape(want, got.shape), rtol, atol)
    run = accelerator.run(result.path, calls=[Call(gpu_feed or feed)])
    assert run.ok, run


@pytest.mark.parametrize(
    "op", ["Atan", "Cosh", "Erf", "Expm1", "Reciprocal", "Selu", "Sinh", "Softsign", "Tan"]
)
def test_function_keeps_its_relative_accuracy(op, litefit, accelerator, tmp_path):
    x = np.concatenate([EXTREMES, -EXTREMES, np.linspace(-5, 5, 482, dtype=np.float32)])[None]
    if op in ("Reciprocal", "Tan"):  # The CPU's DIV is finite, and XNNPACK's SIN is coarse near pi.
        x = x[:, (x[0] != 0) & (np.abs(x[0]) < 1.5)]
    name = "features" if op in ("Selu", "Softsign") else "x"
    g = Graph()
    model = g.save(tmp_path / "m.tflite", flex(g, op, {name: g.input("x", x.shape)}))
    want = getattr(tf.raw_ops, op)(**{name: x.astype(np.float64)})
    mild = np.resize(np.float32([-1, -0.3, 0.2, 0.7, 0.9, 3]), x.shape)
    lowered(litefit, accelerator, model, {"x": x}, want, 1e-5, 1e-7 * (op == "Selu"), {"x": mild})


def window(*sizes):
    return [1, *sizes, 1]


VOLUME = [2, 5, 6, 4, 3]
RANK_7 = [2, 3, 2, 2, 3, 2, 4]
FILTER = np.random.default_rng(1).standard_normal([2, 3, 2, 3, 4]).astype(np.float32)
PLACES = I32([[2], [0], [2]])
# The name and shape of the data, the constant operands, and the attributes.
ARRAY_OPS = [
    ("Roll", "input", [2, 5, 6], {"shift": I32([2, -7, 1]), "axis": I32([1, -1, 1])}, {}),
    ("ClipByValue", "t", [2, 8], {"clip_value_min": -0.5, "clip_value_max": 0.25}, {}),
    ("BiasAdd", "value", VOLUME, {"bias": np.float32([1, 2, 3])}, {}),
    *(
        (op, "x", VOLUME, {"y": np.float32([[1], [2], [3], [4]])}, {})
        for op in ("AddV2", "Sub", "Mul", "RealDiv")
    ),
    ("Transpose", "x", [2, 3, 2, 4, 2, 3], {"perm": I32([0, 1, 3, 2, 4, 5])}, {}),
    *(
        (op, "tensor", [4, 2], {"indices": PLACES, "updates": FILTER[0, :, 0, 0, :2]}, {})
        for op in ("TensorScatterAdd", "TensorScatterSub")
    ),
    (
        "StridedSlice",
        "input",
        RANK_7,
        {"begin": I32([1, 0, 1, 0]), "end": I32([2, 0, 3, 0]), "strides": I32([1, 1, 1, 2])},
        {"shrink_axis_mask": 1, "ellipsis_mask": 2, "end_mask": 8},
    ),
    *(
        (op, "input", VOLUME, {}, {"ksize": window(*k), "strides": window(*s), "padding": padding})
        for op in ("MaxPool3D", "AvgPool3D")
        for k, s, padding in [
            ((3, 3, 2), (2, 2, 1), "SAME"),
            ((2, 2, 2), (2, 2, 2), "VALID"),
            ((1, 3, 3), (1, 2, 2), "SAME"),
        ]
    ),
    (
        "Conv3D",
        "input",
        VOLUME,
        {"filter": FILTER},
        {"strides": window(2, 1, 2), "padding": "SAME"},
    ),
    *(
        (
            "ExtractImagePatches",
            "images",
            [2, 9, 8, 3],
            {},
            {"ksizes": window(*k), "strides": window(*s), "rates": window(*r), "padding": padding},
        )
        for k, s, r, padding in [
            ((4, 4), (4, 4), (1, 1), "VALID"),
            ((3, 2), (2, 1), (1, 3), "SAME"),
        ]
    ),
]


@pytest.mark.parametrize("case", ARRAY_OPS, ids=lambda case: case[0])
def test_array_op(case, litefit, accelerator, tmp_path):
    op, name, shape, constants, attributes = case
    x = np.random.default_rng(0).standard_normal(shape).astype(np.float32)
    g = Graph()
    data = g.reshape(g.input("x", [1, x.size]), shape)
    y = flex(g, op, {name: data, **constants}, **attributes)
    model = g.save(tmp_path / "m.tflite", g.reshape(y, [1, np.prod(y.shape)]))
    want = getattr(tf.raw_ops, op)(**{name: x}, **constants, **attributes)
    lowered(litefit, accelerator, model, {"x": x.reshape(1, -1)}, want, atol=1e-5)


@pytest.mark.parametrize("shift", [-8, 0, 3, 2**31 - 1])
def test_roll_by_an_input(shift, litefit, accelerator, tmp_path):
    g = Graph()
    operands = {
        "input": g.input("x", [1, 7, 4]),
        "shift": g.input("by", [1], I32),
        "axis": I32([1]),
    }
    model = g.save(tmp_path / "m.tflite", flex(g, "Roll", operands))
    x = np.arange(28, dtype=np.float32).reshape(1, 7, 4)
    lowered(litefit, accelerator, model, {"x": x, "by": I32([shift])}, np.roll(x, shift, 1))


@pytest.mark.parametrize(
    ("op", "part"), [("ComplexAbs", np.abs), ("Real", np.real), ("Imag", np.imag)]
)
def test_an_old_spectrogram(op, part, litefit, accelerator, tmp_path):
    g = Graph()
    z = flex(g, "RFFT", {"input": g.input("x", [3, 50]), "fft_length": I32([64])})
    model = g.save(tmp_path / "m.tflite", flex(g, op, {"x" if part is np.abs else "input": z}))
    x = np.random.default_rng(0).standard_normal([3, 50]).astype(np.float32)
    lowered(litefit, accelerator, model, {"x": x}, part(np.fft.rfft(x, 64)), atol=1e-5)


def test_the_converters_own_flex_op(litefit, accelerator):
    model = CASES / "ops" / "flex_erf_roll.tflite"
    (x,), (want,) = (np.load(model.with_suffix(end)).values() for end in (".npz", ".expected.npz"))
    result = CpuModel(litefit.rewrite(model).path)
    (name,) = result.inputs(result.entries[0])
    lowered(litefit, accelerator, model, {name: x}, want, atol=1e-5)


def test_litert_own_pooling(litefit, accelerator, tmp_path):
    g, attributes = Graph(), {"ksize": window(2, 3, 2), "strides": window(2, 1, 2)}
    y = g.op("AveragePool3D", g.reshape(g.input("x", [1, 720]), VOLUME), shape=[2, 3, 6, 2, 3])
    options = flexbuffers.Builder()
    with options.Map():
        options.String("padding", "SAME")
        for key, values in attributes.items():
            options.TypedVectorFromElements(key, values)
    g.table.operators[-1].customOptions = list(options.Finish())
    model = g.save(tmp_path / "m.tflite", g.reshape(y, [1, 216]))
    x = np.random.default_rng(0).standard_normal(VOLUME).astype(np.float32)
    want = tf.nn.avg_pool3d(x, padding="SAME", **attributes)
    lowered(litefit, accelerator, model, {"x": x.reshape(1, -1)}, want, atol=1e-6)


@pytest.mark.parametrize(
    ("dtype", "keep", "flags", "reason"),
    [
        (np.float64, None, [], "float32"),
        (np.float32, 9, [], "options"),
        (np.float32, None, ["--exact-only"], "--exact-only"),
    ],
)
def test_what_stays_is_named(dtype, keep, flags, reason, litefit, tmp_path):
    g = Graph()
    y = flex(g, "Erf", {"x": g.input("x", [1, 4], dtype)})
    g.table.operators[-1].customOptions = g.table.operators[-1].customOptions[:keep]
    model = g.save(tmp_path / "m.tflite", y)
    result = litefit.rewrite(model, *flags)
    assert result.path.read_bytes() == model.read_bytes()
    assert reason in skipped(result)["custom-as-builtin"]
