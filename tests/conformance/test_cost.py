"""The estimate agrees with the real runtime, and no model pays more than a change is worth."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from tests.conformance.test_optimize import attention, channels_first, layer
from tests.kit import Call, CpuModel, Graph, assert_same, assessment
from tests.kit.corpus import find_case, from_corpus
from tests.kit.gpu_cost import measure

NATIVE = ("--target", "mldrift-native")
VALID = schema.Padding.VALID


def saved(make, tmp_path):
    g = Graph()
    return g.save(tmp_path / "m.tflite", make(g))


def kernels(result, target="mldrift-native"):
    return assessment(result.report, target)["cost"]["kernels"]


def mean(g, x, axes):
    shape = [1 if axis in axes else size for axis, size in enumerate(x.shape)]
    return g.op("MEAN", x, axes, shape=shape, keep_dims=True)


def norm(shape, axes, centred, epsilon=1e-5):
    def make(g):
        x = g.op("NEG", g.input("x", shape))
        centre = mean(g, x, axes) if centred else None
        squares = g.op("SQUARED_DIFFERENCE", x, centre) if centred else g.op("MUL", x, x)
        root = g.op("RSQRT", g.op("ADD", mean(g, squares, axes), np.float32(epsilon)))
        unit = g.op("MUL", g.op("SUB", x, centre) if centred else x, root)
        return g.op("MUL", unit, g.random(shape[-1:]))

    return make


NORMS = {
    "layer": norm([1, 6, 64], [2], True),
    "rms": norm([1, 6, 64], [2], False),
    "rms_of_odd_rows": norm([3, 5, 30], [2], False, 1e-12),
    "instance": norm([1, 30, 22, 8], [1, 2], True),
}


def gated(g):
    x = g.input("x", [1, 12, 16])
    gate, up = layer(g, x, 32), layer(g, x, 32, g.random([32]))
    return g.op("MUL", g.op("MUL", gate, g.op("LOGISTIC", gate)), up)


@pytest.mark.parametrize("flags", [(), ("--optimize",)])
@pytest.mark.parametrize("make", [attention, channels_first, gated, *NORMS.values()])
def test_kernels_are_the_real_dispatches(make, flags, litefit, tmp_path):
    result = litefit.rewrite(saved(make, tmp_path), *NATIVE, *flags)
    assert kernels(result) == pytest.approx(measure(result.path).dispatches, abs=1)


@pytest.mark.parametrize("name", ["face_detection_short_fp16", "movenet_lightning_int8"])
def test_a_real_model_costs_what_is_reported(name, litefit):
    result = litefit.rewrite(from_corpus(f"models/{name}.tflite"), *NATIVE)
    real, cost = measure(result.path), assessment(result.report, "mldrift-native")["cost"]
    assert cost["kernels"] == pytest.approx(real.dispatches, rel=0.1)
    assert int(cost["gpu_bytes"]) == pytest.approx(real.gpu_bytes, rel=0.25)


def test_a_loop_counts_for_each_of_its_steps(litefit):
    report = litefit.analyze(find_case("loops/keras_bilstm_top_k"), *NATIVE)
    found = assessment(report, "mldrift-native")
    assert found["cost"]["kernels"] > 2 * found["gpu_ops"]


@pytest.mark.parametrize("flags", [(), NATIVE])
@pytest.mark.parametrize("name", NORMS)
def test_a_guard_costs_few_kernels(name, flags, litefit, accelerator, tmp_path):
    model = saved(NORMS[name], tmp_path)
    result = litefit.rewrite(model, *flags)
    assert not assessment(result.report, result.report["targets"][0]["target"])["findings"]
    # Only a norm over the last axis has a kernel of its own.
    assert measure(result.path).dispatches <= measure(model).dispatches + 2 * (name == "instance")
    x = np.random.default_rng(0).standard_normal(CpuModel(model).inputs(None)["x"]["shape"])
    spike = np.where(np.abs(x) == np.abs(x).max(), 3e4, 0)
    feeds = [x * scale for scale in (0, 1e-3, 1, 300, 1e4)] + [spike]
    calls = [Call({"x": np.float32(feed)}) for feed in feeds]
    assert_same(model, result.path, calls=calls, rtol=1e-5)
    assert (run := accelerator.run(result.path, calls=calls)).ok, run


@pytest.mark.parametrize("bound", [1, 1000, 60000])
@pytest.mark.parametrize("name", NORMS)
def test_a_range_costs_no_kernel(name, bound, litefit, tmp_path):
    model = saved(NORMS[name], tmp_path)
    ranged = litefit.rewrite(model, *NATIVE, "--input-range", f"x={-bound / 2},{bound / 2}")
    assert kernels(ranged) <= kernels(litefit.rewrite(model, *NATIVE))


@pytest.mark.parametrize("flags", [(), NATIVE])
def test_a_last_op_stays_where_it_is_faster(flags, litefit):
    model = find_case("cost/scatter_at_the_end")
    result = litefit.rewrite(model, *flags)
    assert result.path.read_bytes() == model.read_bytes()
    (finding,) = assessment(result.report, result.report["targets"][0]["target"])["findings"]
    assert "The CPU is the faster choice" in finding["remedy"]
    assert litefit.rewrite(model, *NATIVE, "--require-full-gpu").verdict("mldrift-native") == "full"


def test_a_change_that_costs_too_much_is_not_made_in_parts(corpus, litefit):
    result = litefit.rewrite(corpus / "cases" / "limits" / "wide_rank5.tflite", "--no-advice")
    assert result.rewrites == []


def test_only_a_named_target_may_make_the_file_much_larger(litefit):
    model = find_case("exporters/causal_mask_from_range")
    plain, named = litefit.rewrite(model), litefit.rewrite(model, *NATIVE)
    assert plain.path.stat().st_size < model.stat().st_size + 10_000
    assert not [warning for warning in plain.report["warnings"] if "has grown" in warning]
    assert named.verdict("mldrift-native") == "full"
    assert [warning for warning in named.report["warnings"] if "has grown" in warning]


def test_the_report_begins_with_the_faster_processor(litefit):
    def first_line(model):
        return litefit.run("analyze", model).stdout.splitlines()[0]

    assert first_line(find_case("cost/tiny_decode_step")).startswith("The CPU is likely to be")
    assert first_line(from_corpus("models/face_detection_short_fp16.tflite")).startswith("mldrift")


def test_optimize_is_named_where_it_saves_a_tenth(litefit, tmp_path):
    model = saved(attention, tmp_path)
    plain, fast = (litefit.rewrite(model, *NATIVE, *flag) for flag in ((), ("--optimize",)))
    assert plain.report["faster"]["flags"] == ["--optimize"]
    promised = plain.report["faster"]["promises"][0]["cost"]["kernels"]
    assert kernels(fast) <= promised <= 0.9 * kernels(plain)
    assert "faster" not in fast.report
    assert "faster" not in litefit.rewrite(model, *NATIVE, "--no-advice").report
    convolutions = from_corpus("models/selfie_segmentation_fp16.tflite")
    assert "faster" not in litefit.rewrite(convolutions, *NATIVE).report


@pytest.mark.parametrize(
    ("left", "right", "options"),
    [
        ([1, 2, 32, 100], [100, 2, 32, 1], {"adj_x": True}),
        ([60, 3, 2, 16], [1, 3, 90, 16], {"adj_y": True}),
        ([30, 1, 12, 40], [1, 20, 40, 9], {}),
        ([300, 64], [50, 64, 3], {}),
    ],
)
def test_a_broadcast_matrix_is_not_repeated(left, right, options, litefit, accelerator, tmp_path):
    g = Graph()
    rows, columns = left[-1 if "adj_x" in options else -2], right[-2 if "adj_y" in options else -1]
    shape = [*np.broadcast_shapes(left[:-2], right[:-2]), rows, columns]
    product = g.op("BATCH_MATMUL", g.input("a", left), g.input("b", right), shape=shape, **options)
    model = g.save(tmp_path / "m.tflite", product)
    result = litefit.rewrite(model, "--target", "mldrift")
    assert "TILE" not in CpuModel(result.path).op_names
    assert_same(model, result.path, rtol=1e-5)
    assert (run := accelerator.run(result.path)).ok, run


@pytest.mark.parametrize("depthwise", [False, True])
@pytest.mark.parametrize(
    ("sides", "blocks", "pads", "crops", "left"),
    [
        ([12, 12], [2, 3], [[2, 2], [3, 3]], [[0, 0], [0, 0]], ""),
        ([11, 10], [4, 2], [[4, 5], [2, 2]], [[0, 1], [0, 0]], ""),
        ([12, 12], [2, 2], [[0, 0], [0, 0]], [[0, 0], [0, 0]], ""),
        ([12, 12], [2, 2], [[4, 0], [0, 2]], [[0, 0], [0, 0]], "PAD"),
        ([19], [4], [[8, 1]], [[0, 1]], "RESHAPE PAD"),
        ([12, 12], [2, 2], [[0, 0], [0, 0]], [[1, 0], [0, 0]], None),
    ],
)
def test_a_convolution_by_blocks_is_dilated(
    sides, blocks, pads, crops, left, depthwise, litefit, accelerator, tmp_path
):
    g, count = Graph(), int(np.prod(blocks))
    cells = [
        (side + sum(pad)) // block for side, pad, block in zip(sides, pads, blocks, strict=True)
    ]
    x = g.op(
        "SPACE_TO_BATCH_ND", g.input("x", [1, *sides, 4]), blocks, pads, shape=[count, *cells, 4]
    )
    lead, cells = [1] * (2 - len(sides)), [cell - 2 for cell in cells]
    code, options = ("DEPTHWISE_CONV_2D", {"depth_multiplier": 1}) if depthwise else ("CONV_2D", {})
    y = g.op(
        code,
        g.reshape(x, [count, 1, *x.shape[1:]]) if lead else x,
        g.random([1 if depthwise else 4, *lead, *[3] * len(sides), 4]),
        g.random([4]),
        shape=[count, *lead, *cells, 4],
        **{"padding": VALID, "stride_h": 1, "stride_w": 1, **options},
    )
    y = g.reshape(y, [count, *cells, 4]) if lead else y
    sizes = [c * block - sum(crop) for c, block, crop in zip(cells, blocks, crops, strict=True)]
    result = g.op("BATCH_TO_SPACE_ND", y, blocks, crops, shape=[1, *sizes, 4])
    model = g.save(tmp_path / "m.tflite", result)
    result = litefit.rewrite(model, "--target", "mldrift")
    if left is None:
        assert "dilate-convolution" not in result.rewrites
    else:
        assert CpuModel(result.path).op_names == [*left.split(), code, *["RESHAPE"] * len(lead)]
    assert_same(model, result.path, rtol=1e-5)
    assert (run := accelerator.run(result.path)).ok, run


@pytest.mark.parametrize("flags", [(), ("--target", "mldrift"), NATIVE])
def test_tied_weights_are_stored_once(flags, litefit, accelerator, tmp_path):
    g, words = Graph(), 40_000
    table = g.random([words, 8])
    rows = g.op(
        "EMBEDDING_LOOKUP", g.input("ids", [12], np.int32), table, shape=[12, 8], dtype="f4"
    )
    scores = g.op("FULLY_CONNECTED", g.op("TANH", rows), table, None, shape=[12, words])
    model = g.save(tmp_path / "m.tflite", scores)
    result = litefit.rewrite(model, *flags)
    assert ("split-wide-weights" in result.rewrites) == ("mldrift" in flags)
    assert result.path.stat().st_size < 1.01 * model.stat().st_size
    calls = [Call({"ids": np.int32([0, 19_999, 20_000, words - 1, *range(8)])})]
    assert_same(model, result.path, calls=calls, rtol=1e-6)
    run = accelerator.run(result.path, calls=calls, build="native" if flags == NATIVE else None)
    assert run.verdict == result.verdict(flags[1] if flags else "mldrift"), run
