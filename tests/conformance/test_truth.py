"""Models that were once harmed or misjudged, apart from those of goals.tsv."""

import numpy as np
import pytest

from tests.kit import CASES, Call, CpuModel, Graph, assert_same, assessment

TRUTH = CASES / "truth"


def test_a_quantised_arg_min_keeps_the_first_of_equals(litefit, accelerator):
    model = TRUTH / "argmin_ties.tflite"
    result = litefit.rewrite(model, "--target", "mldrift")
    (name,) = CpuModel(model).inputs(CpuModel(model).entries[0])
    rng = np.random.default_rng(0)
    draws = [rng.integers(low, low + 3, [1, 11]) for low in (-128, -127, -1, 125) for _ in range(8)]
    calls = [Call({name: draw.astype(np.int8)}) for draw in draws]
    assert result.rewrites
    assert_same(model, result.path, calls=calls)
    assert accelerator.run(result.path, calls=calls).ok


def test_the_order_of_ops_does_not_decide_what_is_mended(litefit):
    flags = ("--target", "classic", "--require-full-gpu", "--deny-op", "GATHER")
    results = [
        litefit.rewrite(TRUTH / f"memo_{one}_first.tflite", *flags) for one in ("bad", "good")
    ]
    bad_first, good_first = (sorted(CpuModel(result.path).op_names) for result in results)
    assert bad_first == good_first
    assert bad_first.count("GATHER") == 1


@pytest.mark.parametrize("shape", ["3,5", "3,4", "13"])
def test_a_shape_that_the_input_cannot_have_is_refused(litefit, tmp_path, shape):
    flags = ["--narrow-io", "--input-shape", f"ids={shape}", "-o", tmp_path / "out"]
    done = litefit.run("rewrite", TRUTH / "static_ids.tflite", *flags)
    assert done.returncode == 2
    assert "'ids'" in done.stderr and "[12]" in done.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("case", "flags"),
    [
        ("big_state", "--state-as-io"),
        ("concat_ids", "--max-batch 2 --target classic"),
        ("runtime_table", "--max-batch 2 --gather-strategy slices"),
    ],
)
def test_a_second_run_changes_nothing(litefit, case, flags):
    first = litefit.rewrite(TRUTH / f"{case}.tflite", *flags.split())
    assert first.rewrites
    assert litefit.rewrite(first.path, *flags.split()).path.read_bytes() == first.path.read_bytes()


def test_shapes_that_the_file_lacks_are_inferred(litefit):
    report = litefit.analyze(TRUTH / "shapes_unstored_after_custom_op.tflite")
    # Only with its input's true shape is the last layer seen to flatten it.
    for target, own in [
        ("mldrift", {"last-axis-misplaced"}),
        ("classic", {"fully-connected-reshapes", "softmax-unproven"}),
    ]:
        found = {finding["id"] for finding in assessment(report, target)["findings"]}
        assert found == {"unsupported-op", "unknown-shape", *own}


def test_the_default_targets_keep_a_residual_whole(litefit):
    model = TRUTH / "pre_norm_residual_overwritten.tflite"
    result = litefit.rewrite(model)
    assert result.rewrites
    assert_same(model, result.path, rtol=1e-5)


def test_a_fold_claims_no_comparison(litefit, tmp_path):
    g = Graph()
    x = g.input("x", [2, 8])
    size = g.op("CAST", g.op("SHAPE", x, shape=[2], dtype=np.int32, out_type=2), dtype=np.float32)
    model = g.save(tmp_path / "m.tflite", g.op("MUL", x, g.reshape(size, [2, 1])))
    folds = [r for r in litefit.rewrite(model).report["rewrites"] if r["name"].startswith("fold")]
    assert {fold["check"] for fold in folds} == {"CHECK_SHAPES"}


@pytest.mark.parametrize("code", ["L2_NORMALIZATION", "LOG_SOFTMAX", "SOFTMAX"])
@pytest.mark.parametrize("scale", [1e-3, 1, 3e3])
def test_a_decomposition_holds_in_fp16(litefit, accelerator, tmp_path, code, scale):
    g = Graph()
    options = {"beta": 4.0} if code == "SOFTMAX" else {}
    model = g.save(tmp_path / "m.tflite", g.op(code, g.input("x", [1, 3, 64]), **options))
    values = np.random.default_rng(0).standard_normal([1, 3, 64]) * scale
    calls = [Call({"x": values.astype(np.float16).astype(np.float32)})]
    result = litefit.rewrite(model, "--target", "mldrift")
    assert code not in CpuModel(result.path).op_names or options
    run = accelerator.run(result.path, calls=calls)
    assert run.ok, run


def test_a_long_arg_max_of_floats_keeps_the_first_of_equals(litefit, accelerator, tmp_path):
    g = Graph()
    x = g.input("x", [4, 1000])
    model = g.save(
        tmp_path / "m.tflite", g.op("ARG_MAX", x, 1, shape=[4], dtype=np.int32, output_type=2)
    )
    ties = np.zeros([4, 1000], np.float32)
    for row, places in enumerate([[33, 273], [5, 999], [300, 600, 900], [998, 999]]):
        ties[row, places] = 1
    no_maximum = np.repeat(np.float32([[np.nan], [-np.inf], [np.inf], [0]]), 1000, axis=1)
    result = litefit.rewrite(model, "--target", "mldrift")
    assert accelerator.run(model, calls=[Call({"x": ties})]).verdict == "wrong"
    assert (result.verdict("mldrift", "before"), result.verdict("mldrift")) == ("wrong", "full")
    assert_same(model, result.path, calls=[Call({"x": ties}), Call({"x": no_maximum})])
    assert accelerator.run(result.path, calls=[Call({"x": ties})]).ok
