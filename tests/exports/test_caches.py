"""Writes into a KV cache, and positions that are counted from a mask."""

import numpy as np
import pytest

from tests.exports.judge import mended, skipped
from tests.kit import Call, CpuModel, Graph, assert_same, build

I32 = np.int32


def floats(shape, seed):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def scatter(path, shape, axes, count, combine=None, window=None):
    """`count` updates, each of all that lies at one place along `axes`."""
    window = window or [size for axis, size in enumerate(shape) if axis not in axes]
    rows = [*window[: axes[0]], count, *window[axes[0] :]]
    g, body = Graph(), Graph(signature=None)
    operands = (
        g.input("cache", shape),
        g.input("at", [count, len(axes)], I32),
        g.input("rows", rows),
    )
    old, new = body.input("old", []), body.input("new", [])
    body.output(body.op(combine, old, new) if combine else new)
    result = g.op(
        "STABLEHLO_SCATTER",
        *operands,
        shape=shape,
        update_window_dims=[axis for axis in range(len(rows)) if axis != axes[0]],
        inserted_window_dims=axes,
        scatter_dims_to_operand_dims=axes,
        index_vector_dim=1,
        update_computation_subgraph_index=1,
    )
    path.write_bytes(build(g.output(result), body))
    return path, rows


@pytest.mark.parametrize(
    ("shape", "axes", "count"),
    [
        ([1, 2, 8, 6], [2], 1),
        ([2, 9, 3, 5], [1], 3),
        ([1, 2, 5, 7], [3], 2),
        ([3000, 4], [0], 3),
        ([3, 6, 2, 4], [0, 1], 4),
    ],
)
def test_a_scatter_of_rows_runs_on_the_gpu(litefit, accelerator, tmp_path, shape, axes, count):
    model, rows = scatter(tmp_path / "m.tflite", shape, axes, count)
    sizes = np.array(shape)[axes]
    steps = np.arange(count)[:, None]
    # The first places, the last, one place several times, and places past the end.
    places = [steps % sizes, (-1 - steps) % sizes, 0 * steps + sizes // 2, steps + sizes]
    calls = [
        Call({"cache": floats(shape, n), "at": I32(at), "rows": floats(rows, n + 9)})
        for n, at in enumerate(places)
    ]
    result = mended(litefit, accelerator, model, calls=calls)
    assert "scatter-as-gather" in result.rewrites


def test_a_scatter_that_adds_is_left_alone(litefit, tmp_path):
    model, _ = scatter(tmp_path / "m.tflite", [8, 4], [0], 2, combine="STABLEHLO_ADD")
    assert litefit.rewrite(model).path.read_bytes() == model.read_bytes()


@pytest.mark.parametrize(
    ("shape", "count", "window", "reason"),
    [([8, 4], 2, [3], "whole rows"), ([5000, 1], 5000, None, "16777216")],
)
def test_other_scatters_stay_with_a_reason(litefit, tmp_path, shape, count, window, reason):
    model, _ = scatter(tmp_path / "m.tflite", shape, [0], count, window=window)
    result = litefit.rewrite(model, "--target", "mldrift")
    assert result.verdict("mldrift") != "full"
    assert reason in skipped(result)["scatter-as-gather"]


@pytest.mark.parametrize("shape", [[1, 2, 8, 6], [2, 8, 4], [8, 4]])
def test_an_update_may_start_anywhere(litefit, accelerator, tmp_path, shape):
    g, part = Graph(), [*shape[:-2], 2, shape[-1]]
    operands = g.input("cache", shape), g.input("rows", part), g.input("at", [len(shape)], I32)
    model = g.save(tmp_path / "m.tflite", g.op("DYNAMIC_UPDATE_SLICE", *operands, shape=shape))
    feed = {"cache": floats(shape, 0), "rows": floats(part, 1)}
    calls = [Call(feed | {"at": I32([0] * (len(shape) - 2) + [at, 0])}) for at in (-3, 0, 3, 6, 99)]
    assert accelerator.run(model, "fp32", calls=calls).verdict == "wrong"
    assert "clamp-update-start" in mended(litefit, accelerator, model, calls=calls).rewrites


def masks(length):
    places = np.arange(length)[None]
    return [Call({"ids": I32(kept) * 7}) for kept in (places >= 0, places < 0, places % 3 > 0)]


@pytest.mark.parametrize(
    ("length", "rewrite"), [(12, "cumsum-as-floats"), (3001, "count-in-steps")]
)
def test_positions_are_counted_exactly(litefit, accelerator, tmp_path, length, rewrite):
    g = Graph()
    kept = g.op("NOT_EQUAL", g.input("ids", [1, length], I32), 0, dtype=bool)
    model = g.save(tmp_path / "m.tflite", g.op("CUMSUM", g.op("CAST", kept, dtype=I32), 1))
    assert rewrite in mended(litefit, accelerator, model, calls=masks(length)).rewrites


def test_a_running_sum_of_any_integers_avoids_floats(litefit, accelerator, tmp_path):
    g = Graph()
    model = g.save(tmp_path / "m.tflite", g.op("CUMSUM", g.input("ids", [1, 5], I32), 1))
    calls = [Call({"ids": I32([[2**30, 1, -3, 5, n]])}) for n in (-(2**30), 1)]
    assert "CAST" not in CpuModel(mended(litefit, accelerator, model, calls=calls).path).op_names


def mask_sum(path, dtype):
    g = Graph()
    wide = g.input("ids", [1, 12], dtype)
    wide = wide if dtype == np.int64 else g.op("CAST", wide, dtype=np.int64)
    total = g.op("SUM", wide, [1], shape=[1, 1], keep_dims=True)
    return g.save(path, g.op("CAST", total, dtype=np.float32))


def test_the_int64_sum_of_a_mask_runs_on_the_gpu(litefit, accelerator, tmp_path):
    model = mask_sum(tmp_path / "m.tflite", I32)
    assert "sum-as-floats" in mended(litefit, accelerator, model, calls=masks(12)).rewrites
    # A sum of int32 would wrap around here.
    extremes = [Call({"ids": np.full([1, 12], n, I32)}) for n in (2**31 - 1, -(2**31))]
    assert_same(model, litefit.rewrite(model).path, calls=extremes, rtol=1e-6)


def test_a_sum_of_any_int64_stays(litefit, tmp_path):
    model = mask_sum(tmp_path / "m.tflite", np.int64)
    assert "sum-as-floats" not in litefit.rewrite(model).rewrites
