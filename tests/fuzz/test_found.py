"""What the fuzzers once found."""

import numpy as np

from tests.kit import CpuModel, Graph


def test_an_input_that_was_pinned_and_flattened_takes_the_same_flags_again(litefit, tmp_path):
    g = Graph()
    ids = g.input("ids", [-1, 6], np.int32)
    rows = g.op("GATHER", g.random([50, 8]), ids, shape=[-1, 6, 8])
    flags = ["--input-shape", "ids=2,6", "--narrow-io", "--target", "mldrift,classic"]
    once = litefit.rewrite(g.save(tmp_path / "m.tflite", rows), *flags).path
    assert list(CpuModel(once).inputs("serving_default")["ids"]["shape"]) == [12]
    assert litefit.rewrite(once, *flags).path.read_bytes() == once.read_bytes()


def test_an_input_keeps_the_batch_axis_that_a_second_run_looks_for(litefit, tmp_path):
    g = Graph()
    rows = g.op("GATHER", g.random([50, 8]), g.input("ids", [1, 6], np.int32), shape=[1, 6, 8])
    flags = ["--max-batch", "1", "--narrow-io"]
    once = litefit.rewrite(g.save(tmp_path / "m.tflite", rows), *flags).path
    assert litefit.rewrite(once, *flags).path.read_bytes() == once.read_bytes()


def test_a_gather_that_changes_its_scale_is_left_alone(litefit, tmp_path):
    g = Graph()
    table = g.random([50, 8], np.int8, (0.5, 0))
    ids = g.input("ids", [1, 6], np.int32)
    rows = g.op("GATHER", table, ids, shape=[1, 6, 8], quantization=(0.25, 0), version=2)
    assert litefit.rewrite(g.save(tmp_path / "m.tflite", rows)).rewrites == []


def test_a_forced_strategy_reaches_a_gather_that_a_rewrite_made(litefit, tmp_path):
    g = Graph()
    flipped = g.op("REVERSE_V2", g.input("x", [1, 8, 6]), [1], shape=[1, 8, 6])
    flags = ["--target", "classic", "--gather-strategy", "slices"]
    once = litefit.rewrite(g.save(tmp_path / "m.tflite", flipped), *flags).path
    assert "GATHER" not in CpuModel(once).op_names
    assert litefit.rewrite(once, *flags).path.read_bytes() == once.read_bytes()
