"""A WHILE of a fixed length is unrolled, and any other stays."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from tests.exports.judge import mended, skipped
from tests.kit import Call, CpuModel, Graph, assert_same, build

I32 = np.int32


def converted(path, layer, steps, batch=1, masked=False):
    keras.utils.set_random_seed(0)
    x = keras.Input([steps, 5], batch_size=batch)
    model = keras.Model(x, layer()(keras.layers.Masking()(x) if masked else x))
    path.write_bytes(tf.lite.TFLiteConverter.from_keras_model(model).convert())
    assert "WHILE" in CpuModel(path).op_names
    return path


LAYERS = {
    "lstm": lambda: keras.layers.LSTM(7),
    "gru": lambda: keras.layers.GRU(6, return_sequences=True, go_backwards=True),
    "both_ways": lambda: keras.layers.Bidirectional(keras.layers.LSTM(3, return_sequences=True)),
}


@pytest.mark.parametrize(("name", "batch"), [("lstm", 1), ("gru", 3), ("both_ways", 2)])
def test_a_keras_layer_runs_on_the_gpu(litefit, accelerator, tmp_path, name, batch):
    model = converted(tmp_path / "m.tflite", LAYERS[name], 9, batch)
    assert {"unroll-loop", "hoist-layer"} <= set(
        mended(litefit, accelerator, model, rtol=1e-5).rewrites
    )
    exact = litefit.rewrite(model, "--exact-only")
    assert "WHILE" not in CpuModel(exact.path).op_names
    assert_same(model, exact.path)


def test_masked_steps_are_still_passed_over(litefit, accelerator, tmp_path):
    model = converted(tmp_path / "m.tflite", LAYERS["lstm"], 6, batch=2, masked=True)
    assert {"SELECT", "SELECT_V2"} & set(CpuModel(model).op_names)
    (name,) = CpuModel(model).inputs("serving_default")
    x = np.random.default_rng(0).standard_normal([2, 6, 5]).astype(np.float32)
    calls = [Call({name: x * (np.arange(6) % period > 0)[:, None]}) for period in (1, 2, 6)]
    mended(litefit, accelerator, model, calls=calls, rtol=1e-5)


def loop(g, graphs, steps, state, step):
    """Adds `while i < steps: state = step(body, i, *state)` to g, and its subgraphs to `graphs`."""
    test, body = Graph(signature=None), Graph(signature=None)
    first = len(graphs)
    graphs += [test, body]
    operands = [g.constant(0), g.constant(steps) if isinstance(steps, int) else steps, *state]
    (i, end, *_), (j, same, *rest) = (
        [each.input(f"in{n}", x.shape, x.dtype) for n, x in enumerate(operands)]
        for each in (test, body)
    )
    test.output(test.op("LESS", i, end, dtype=bool))
    body.output(body.op("ADD", j, 1), same, *step(body, j, *rest))
    results = [g.tensor(x.shape, x.dtype) for x in operands]
    g.add("WHILE", operands, results, cond_subgraph_index=first, body_subgraph_index=first + 1)
    return results[2:]


def saved(path, steps, step, state=lambda g: [g.input("x", [1, 64])]):
    graphs = [g := Graph()]
    count = g.input("steps", [], I32) if steps is None else steps
    g.output(loop(g, graphs, count, state(g), lambda *args: step(graphs, *args))[0])
    path.write_bytes(build(*graphs))
    return path


def layer(graphs, g, i, x):
    weights = g.op(
        "DEQUANTIZE", g.constant(np.eye(64, k=1, dtype=np.float16)), dtype=np.float32, version=3
    )
    moved = g.op("FULLY_CONNECTED", x, weights, None, shape=x.shape)
    return [g.op("ADD", g.op("TANH", moved), g.op("SIN", g.op("CAST", i, dtype=np.float32)))]


@pytest.mark.parametrize("steps", [0, 1, 7])
def test_the_steps_share_their_weights(litefit, accelerator, tmp_path, steps):
    model = saved(tmp_path / "m.tflite", steps, layer)
    result = mended(litefit, accelerator, model, rtol=1e-6)
    ops = CpuModel(result.path).op_names
    assert (ops.count("FULLY_CONNECTED"), ops.count("DEQUANTIZE")) == (steps, min(steps, 1))


def test_an_inner_loop_may_count_to_the_outer_counter(litefit, accelerator, tmp_path):
    model = saved(
        tmp_path / "m.tflite",
        4,
        lambda graphs, g, i, x: loop(g, graphs, i, [x], lambda *args: layer(graphs, *args)),
    )
    result = mended(litefit, accelerator, model, rtol=1e-6)
    assert CpuModel(result.path).op_names.count("TANH") == 0 + 1 + 2 + 3


@pytest.mark.parametrize("offset", [-2, 0, 3])
def test_a_list_is_joined_once(litefit, accelerator, tmp_path, offset):
    def set_row(graphs, g, i, rows, x):
        x = g.op("SIN", x)
        at = g.op("PACK", g.op("ADD", i, offset), 0, shape=[2], values_count=2)
        return [g.op("DYNAMIC_UPDATE_SLICE", rows, x, at, shape=rows.shape), x]

    model = saved(
        tmp_path / "m.tflite", 4, set_row, lambda g: [g.input("rows", [6, 8]), g.input("x", [1, 8])]
    )
    result = litefit.rewrite(model, "--target", "mldrift")
    assert result.verdict("mldrift") == "full"
    assert CpuModel(result.path).op_names.count("CONCATENATION") == 1
    assert_same(model, result.path)
    # SwiftShader's SIN is coarse.
    assert accelerator.run(result.path, "fp32", tolerance=1e-3).ok


def test_a_layer_is_not_applied_to_rows_that_no_step_reads(litefit, tmp_path):
    def look_up(graphs, g, i, x, table):
        row = g.op("GATHER", table, i, shape=[1, 8])
        return [
            g.op("ADD", x, g.op("FULLY_CONNECTED", row, g.random([8, 8]), None, shape=[1, 8])),
            table,
        ]

    model = saved(
        tmp_path / "m.tflite",
        3,
        look_up,
        lambda g: [g.input("x", [1, 8]), g.input("t", [900, 1, 8])],
    )
    result = litefit.rewrite(model)
    assert "unroll-loop" in result.rewrites and "hoist-layer" not in result.rewrites
    assert_same(model, result.path)


def noisy(graphs, g, i, x):
    return [g.op("ADD", x, g.op("RANDOM_UNIFORM", [1, 64], shape=[1, 64], dtype=np.float32))]


@pytest.mark.parametrize(
    ("steps", "step", "reason"),
    [
        (None, layer, "depends on data"),
        (9000, layer, "more than 20000 ops"),
        (2**31 - 1, layer, "more than 20000 ops"),
        (3, noisy, "RANDOM_UNIFORM, which may have side effects"),
    ],
)
def test_any_other_loop_stays_with_a_reason(litefit, tmp_path, steps, step, reason):
    result = litefit.rewrite(saved(tmp_path / "m.tflite", steps, step), "--target", "mldrift")
    assert "WHILE" in CpuModel(result.path).op_names
    assert reason in skipped(result)["unroll-loop"]


def test_pinned_sizes_reach_the_body(litefit, accelerator, tmp_path):
    model = saved(
        tmp_path / "m.tflite",
        3,
        lambda _, g, i, x: [g.op("TANH", x)],
        lambda g: [g.input("x", [-1, 8])],
    )
    assert "--pin-shapes" in str(litefit.rewrite(model).report["targets"])
    result = litefit.rewrite(model, "--target", "mldrift,classic", "--input-shape", "x=3,8")
    assert CpuModel(result.path).op_names == ["TANH"] * 3
    assert_same(model, result.path, interface="changed")
    assert accelerator.run(result.path).ok
