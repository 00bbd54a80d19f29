"""Scatters, gathers from computed tables, and rows that WHERE picks."""

import numpy as np
import pytest

from tests.exports.judge import mended, skipped
from tests.kit import Call, CpuModel, Graph, assert_same

I32 = np.int32


def normal(shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def places(picked, sizes, seed=0):
    """With duplicates, and both ends."""
    ids = np.random.default_rng(seed).integers(0, sizes, [*picked, len(sizes)]).astype(I32)
    rows = ids.reshape(-1, len(sizes))
    rows[0], rows[1], rows[-1] = 0, np.array(sizes) - 1, 0
    return ids


def scatter(path, picked, sizes, inner, constant):
    g = Graph()
    updates = g.input("updates", [*picked, *inner])
    feeds = [{"updates": normal(updates.shape, seed)} for seed in range(2)]
    ids = places(picked, sizes)
    if not constant:
        ids = g.input("ids", ids.shape, I32)
        feeds = [feed | {"ids": places(picked, sizes, n)} for n, feed in enumerate(feeds)]
    shape = [*sizes, *inner]
    y = g.op("SCATTER_ND", ids, updates, shape, shape=shape, dtype=np.float32)
    return g.save(path / "m.tflite", y), [Call(feed) for feed in feeds]


@pytest.mark.parametrize("constant", [True, False])
@pytest.mark.parametrize(
    "sizes",
    [
        ([5], [9], []),
        ([7], [4], [6]),
        ([2, 3], [3, 5], [2]),
        ([40], [2], [3]),
        ([6], [3000], [2, 4]),
    ],
)
def test_scatter(sizes, constant, litefit, accelerator, tmp_path):
    model, calls = scatter(tmp_path, *sizes, constant)
    mended(litefit, accelerator, model, calls=calls, rtol=1e-6)


@pytest.mark.parametrize("constant", [True, False])
def test_an_infinite_update_stays_in_its_row(constant, litefit, tmp_path):
    model, calls = scatter(tmp_path, [7], [9], [4], constant)
    calls[0].feed["updates"][2] = [np.inf, -np.inf, np.nan, 1]
    result = litefit.rewrite(model, "--target", "mldrift")
    assert result.verdict("mldrift") == "full"
    assert_same(model, result.path, calls=calls, rtol=1e-6)


def test_a_large_scatter_takes_a_product_only_when_asked(litefit, accelerator, tmp_path):
    model, calls = scatter(tmp_path, [300], [500], [32], constant=False)
    assert "infinity" in skipped(litefit.rewrite(model))["scatter-as-sums"]
    mended(litefit, accelerator, model, "--require-full-gpu", calls=calls, rtol=1e-6)


def test_segment_sums(litefit, accelerator, tmp_path):
    g = Graph()
    x, ids = g.input("x", [6, 4]), g.input("ids", [6], I32)
    sorted_sum = g.op("SEGMENT_SUM", x, [0, 0, 1, 2, 3, 3], shape=[4, 4])
    model = g.save(
        tmp_path / "m.tflite", sorted_sum, g.op("UNSORTED_SEGMENT_SUM", x, ids, 5, shape=[5, 4])
    )
    lists = [[4, 0, -1, 4, 2, 2], [1, 1, 1, 1, 0, -7]]
    calls = [Call({"x": normal([6, 4], n), "ids": I32(each)}) for n, each in enumerate(lists)]
    mended(litefit, accelerator, model, calls=calls, rtol=1e-6)


@pytest.mark.parametrize(
    ("shape", "picked", "axis"), [([20, 8], [6], 0), ([2, 9, 3], [2, 4], 1), ([3, 2500], [5], 1)]
)
def test_gather_from_a_computed_table(shape, picked, axis, litefit, accelerator, tmp_path):
    g = Graph()
    table, ids = g.op("NEG", g.input("x", shape)), g.input("ids", picked, I32)
    rows = g.op("GATHER", table, ids, shape=[*shape[:axis], *picked, *shape[axis + 1 :]], axis=axis)
    model = g.save(tmp_path / "m.tflite", rows)
    result = mended(litefit, accelerator, model, "--deny-op", "GATHER")
    assert "GATHER" not in CpuModel(result.path).op_names
    x = np.where(normal(shape) > 1, np.inf, normal(shape, 1))
    call = Call({"x": x, "ids": places(picked, [shape[axis]])[..., 0]})
    assert_same(model, result.path, calls=[call], unvarying_ok=True)


def masked(g, shape):
    mask = g.op("GREATER", g.input("key", shape), 0.0, dtype=bool)
    return g.op("WHERE", mask, shape=[-1, len(shape)], dtype=np.int64)


@pytest.mark.parametrize("reduction", ["SUM", "MEAN"])
def test_picked_rows_that_are_summed(reduction, litefit, accelerator, tmp_path):
    g = Graph()
    rows = g.op("GATHER", g.input("x", [12, 4]), g.reshape(masked(g, [12]), [-1]), shape=[-1, 4])
    roots = g.op("MUL", g.op("SQRT", rows, shape=[-1, 4]), g.random([4]), shape=[-1, 4])
    model = g.save(tmp_path / "m.tflite", g.op(reduction, roots, [0], shape=[4]))
    # The rows that are left out have no root.
    keys = [normal([12], seed) for seed in range(3)]
    calls = [Call({"key": key, "x": key[:, None] * np.abs(normal([12, 4]))}) for key in keys]
    result = mended(litefit, accelerator, model, calls=calls, rtol=1e-5)
    assert result.verdict("mldrift", "before") == "fails"
    none = Call({"key": -np.abs(keys[0]), "x": normal([12, 4])})
    assert_same(model, result.path, calls=[none], unvarying_ok=True)


def test_picked_rows_that_are_put_back(litefit, accelerator, tmp_path):
    g = Graph()
    where = g.op("CAST", masked(g, [3, 5]), shape=[-1, 2], dtype=I32)
    rows = g.op("GATHER_ND", g.input("x", [3, 5, 4]), where, shape=[-1, 4])
    rows = g.op("FULLY_CONNECTED", rows, g.random([6, 4]), g.random([6]), shape=[-1, 6])
    y = g.op("SCATTER_ND", where, rows, [3, 5, 6], shape=[3, 5, 6], dtype=np.float32)
    mended(litefit, accelerator, g.save(tmp_path / "m.tflite", y), rtol=1e-5)


def test_picked_rows_whose_order_counts_stay(litefit, tmp_path):
    g = Graph()
    rows = g.op("GATHER", g.input("x", [12]), g.reshape(masked(g, [12]), [-1]), shape=[-1])
    total = g.op("SUM", g.op("CUMSUM", rows, 0, shape=[-1]), [0], shape=[])
    result = litefit.rewrite(g.save(tmp_path / "m.tflite", total), "--target", "mldrift")
    assert result.verdict("mldrift") == "fails"
    assert "CUMSUM" in skipped(result)["mask-rows"]
