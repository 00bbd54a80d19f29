"""--lengths on LiteRT's interpreter."""

import numpy as np
import pytest

from tests.kit import CASES, Call, CpuModel, Graph, assert_same

FLAGS = ("--lengths", "values=lengths")
VALUES = np.arange(24, dtype=np.float32).reshape(3, 4, 2)
FEED = {"values": VALUES, "lengths": np.array([4, 2, 3], np.int32)}


def tie(litefit, model, feed):
    """The result and its outputs. The old outputs stay, and a second run changes nothing."""
    result = litefit.rewrite(model, *FLAGS)
    assert_same(model, result.path, interface="changed", calls=[Call(feed)])
    assert litefit.rewrite(result.path, *FLAGS).path.read_bytes() == result.path.read_bytes()
    return result, CpuModel(result.path).run(feed)


def padded_batch(rows=3):
    g = Graph()
    return g, g.input("values", [rows, 4, 2]), g.input("lengths", [rows], np.int32)


@pytest.mark.parametrize(
    ("name", "more"),
    [("gather_batch_axis", {"position": np.array([0, 2])}), ("gather_batch_axis_constant", {})],
)
def test_lengths_are_gathered_with_the_rows(litefit, name, more):
    result, outputs = tie(litefit, CASES / "batch" / f"{name}.tflite", FEED | more)
    assert np.array_equal(outputs["picked"], VALUES[[0, 2]])
    assert outputs["picked_lengths"].tolist() == [4, 3]
    assert [change["name"] for change in result.report["interface_changes"]] == ["picked_lengths"]
    assert CpuModel(result.path).runtime.get_output_details()[-1]["name"] == "picked_lengths"


def test_the_results_keep_their_dynamic_dimensions(litefit):
    result = litefit.rewrite(CASES / "batch" / "gather_batch_axis.tflite", *FLAGS)
    outputs = CpuModel(result.path).outputs("serving_default")
    assert outputs["picked"]["shape_signature"].tolist() == [-1, -1, 2]
    assert outputs["picked_lengths"]["shape_signature"].tolist() == [-1]


def test_the_lengths_follow_a_chain_of_picks_on_any_axis(litefit, tmp_path):
    g, values, _ = padded_batch()
    by_time = g.op("TRANSPOSE", values, [1, 0, 2], shape=[4, 3, 2])
    first = g.op("TANH", g.op("GATHER", by_time, [2, 2, 1, 0], shape=[4, 4, 2], axis=1))
    second = g.op(
        "SLICE",
        g.op("REVERSE_V2", first, [1], shape=first.shape),
        [0, 0, 0],
        [4, 2, 2],
        shape=[4, 2, 2],
    )
    steps = g.op("GATHER", values, [3, 0], shape=[3, 2, 2], axis=1)
    total = g.op("SUM", first, [1], shape=[4, 2])
    _, outputs = tie(litefit, g.save(tmp_path / "m.tflite", first, second, steps, total), FEED)
    assert {key: array.tolist() for key, array in outputs.items() if "lengths" in key} == {
        "output_0_lengths": [3, 3, 2, 4],
        "output_1_lengths": [4, 2],
    }


@pytest.mark.parametrize("code", ["GATHER", "GATHER_ND"])
def test_a_boolean_mask_counts_and_stays_off_the_gpu(litefit, tmp_path, code):
    g, values, _ = padded_batch(-1)
    rows = g.op("WHERE", g.input("mask", [-1], bool), shape=[-1, 1], dtype=np.int64)
    if code == "GATHER":
        rows = g.op("SQUEEZE", rows, shape=[-1], squeeze_dims=[1])
    model = g.save(tmp_path / "m.tflite", g.op(code, values, rows, shape=[-1, 4, 2]))
    result, outputs = tie(litefit, model, FEED | {"mask": np.array([False, True, True])})
    assert outputs["output_0_lengths"].tolist() == [2, 3]
    assert any("off the GPU" in warning for warning in result.report["warnings"])
    assert result.verdict("mldrift") != "full"


@pytest.mark.parametrize("reordered", [False, True])
def test_lengths_in_the_old_order_get_a_warning(litefit, tmp_path, reordered):
    g, values, lengths = padded_batch()
    order = g.constant([2, 0, 1])
    if reordered:
        lengths = g.op("GATHER", lengths, order, shape=[3])
    sums = g.op("SUM", g.op("GATHER", values, order, shape=[3, 4, 2]), [1], shape=[3, 2])
    counts = g.reshape(g.op("CAST", lengths, dtype=np.float32), [3, 1])
    result, _ = tie(litefit, g.save(tmp_path / "m.tflite", g.op("DIV", sums, counts)), FEED)
    assert any("not reordered" in warning for warning in result.report["warnings"]) != reordered
