"""--optimize removes work, and changes neither answers nor verdicts."""

import random

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from tests.conformance.test_goals import GOALS, calls_for
from tests.kit import CpuModel, Graph, assert_same, build
from tests.kit.builder import pack
from tests.kit.corpus import find_case
from tests.kit.gpu_cost import measure

VALID = schema.Padding.VALID


def transpose(g, x, order):
    return g.op("TRANSPOSE", x, order, shape=[x.shape[axis] for axis in order])


def cut(g, x, begin, size):
    shape = [*x.shape[:-1], size]
    return g.op("SLICE", x, [0] * (len(shape) - 1) + [begin], shape, shape=shape)


def layer(g, x, width, bias=None):
    weights = g.constant(
        np.float32(np.random.default_rng(width).normal(0, 0.3, [width, x.shape[-1]]))
    )
    return g.op(
        "FULLY_CONNECTED",
        x,
        weights,
        bias,
        shape=[*x.shape[:-1], width],
        keep_num_dims=True,
        version=5,
    )


def attention(g):
    """Rotary and grouped, as litert-torch writes it."""
    x = g.input("x", [1, 6, 16])

    def heads(count, rotates):
        h = transpose(g, g.reshape(layer(g, x, 8 * count), [1, 6, count, 8]), [0, 2, 1, 3])
        if rotates:
            halves = g.op("MUL", cut(g, h, 4, 4), -1.0), cut(g, h, 0, 4)
            turned = g.op("CONCATENATION", *halves, shape=h.shape, axis=3)
            h = g.op("ADD", h, g.op("MUL", turned, g.random([1, 1, 6, 8])))
        if count == 2:
            tiled = g.op("TILE", g.reshape(h, [1, 2, 1, 48]), [1, 1, 2, 1], shape=[1, 2, 2, 48])
            h = g.reshape(tiled, [1, 4, 6, 8])
        return h

    q, k, v = heads(4, True), transpose(g, heads(2, True), [0, 1, 3, 2]), heads(2, False)
    scores = g.op("BATCH_MATMUL", g.reshape(q, [4, 6, 8]), g.reshape(k, [4, 8, 6]), shape=[4, 6, 6])
    weights = g.op("SOFTMAX", g.reshape(scores, [1, 4, 6, 6]), beta=0.1)
    mixed = g.op(
        "BATCH_MATMUL", g.reshape(weights, [4, 6, 6]), g.reshape(v, [4, 6, 8]), shape=[4, 6, 8]
    )
    return g.reshape(transpose(g, g.reshape(mixed, [1, 4, 6, 8]), [0, 2, 1, 3]), [1, 6, 32])


def patches(g):
    x = transpose(g, g.op("TANH", g.input("x", [1, 3, 4, 8])), [0, 3, 1, 2])
    return g.op("ABS", transpose(g, g.reshape(x, [1, 8, 12]), [0, 2, 1]))


def channels_first(g):
    x = transpose(g, g.input("x", [1, 3, 5, 8]), [0, 3, 1, 2])
    x = g.op("PAD", x, [[0, 0], [0, 0], [1, 0], [0, 2]], shape=[1, 8, 4, 7])
    x = g.op("ADD", g.op("MUL", x, g.op("LOGISTIC", x)), g.random([8, 1, 1]))
    return transpose(g, x, [0, 2, 3, 1])


def convolution(before, after, stride, code="CONV_2D"):
    def make(g):
        size = 8 + before + after
        amounts = [[0, 0], [before, after], [before, after], [0, 0]]
        x = g.op("PAD", g.input("x", [1, 8, 8, 4]), amounts, shape=[1, size, size, 4])
        side, depthwise = (size - 3) // stride + 1, code != "CONV_2D"
        options = {"padding": VALID, "stride_h": stride, "stride_w": stride}
        options |= {"depth_multiplier": 1} if depthwise else {}
        weights = g.random([1 if depthwise else 4, 3, 3, 4])
        y = g.op(code, x, weights, g.random([4]), shape=[1, side, side, 4], **options)
        return g.op(
            "ADD", g.op("MUL", y, [0.5, -2.0, 1.5, 3.0]), g.random([4]), fused_activation_function=1
        )

    return make


def scaled_layers(factor):
    def make(g):
        x = g.op(
            "MUL", g.op("TANH", g.input("x", [1, 5, 8])), np.float32(factor * np.arange(1, 9) / 8)
        )
        return g.op("MUL", layer(g, x, 12), layer(g, x, 12, g.random([12])))

    return make


def regrouped_rows(g):
    x = g.reshape(g.input("x", [1, 6, 8]), [6, 8])
    y = g.reshape(layer(g, x, 4), [1, 6, 4])
    return g.op("ADD", y, g.reshape(g.input("row", [1, 4]), [1, 1, 4]))


def lifted_for_slopes(g):
    return g.op("PRELU", g.reshape(g.input("x", [1, 4]), [1, 1, 4]), g.random([1, 1, 4]))


def heads_of_siblings(g):
    x = g.op("TANH", g.input("x", [1, 6, 16]))
    parts = (g.reshape(layer(g, x, 8 * n, g.random([8 * n])), [1, 6, n, 8]) for n in (4, 2, 3))
    heads = (transpose(g, part, [0, 2, 1, 3]) for part in parts)
    return g.op(
        "CONCATENATION", *(g.op("SOFTMAX", h, beta=1.0) for h in heads), shape=[1, 9, 6, 8], axis=1
    )


def joined_heads(g):
    x = transpose(g, g.input("x", [2, 3, 5, 8]), [0, 2, 1, 3])
    return g.op("TANH", layer(g, g.reshape(x, [2, 5, 24]), 12))


def flattened_rows(g):
    y = layer(g, g.reshape(g.input("x", [4, 5, 8]), [1, 20, 8]), 12)
    return g.reshape(y, [4, 5, 12])


def thirds(g):
    x = g.input("x", [1, 5, 24])
    a, b, c = (cut(g, x, begin, 8) for begin in (0, 8, 16))
    return g.op("SUB", g.op("MUL", g.op("SOFTMAX", a, beta=1.0), g.op("SOFTMAX", b, beta=1.0)), c)


def looked_up(g):
    ids = g.reshape(g.input("ids", [1, 6], np.int32), [6])
    rows = g.op("EMBEDDING_LOOKUP", ids, g.random([50, 8]), shape=[6, 8], dtype=np.float32)
    return g.reshape(rows, [1, 6, 8])


def masked(causal):
    def make(g):
        kept = g.op("GREATER", g.input("mask", [1, 1, 1, 8]), 0.0, dtype=bool)
        seen = np.tri(8, k=0 if causal else 8, dtype=bool)[None, None]
        mask = g.op("SELECT_V2", g.op("LOGICAL_AND", kept, seen), 0.0, -64.0, dtype=np.float32)
        return g.op("ADD", g.input("scores", [1, 2, 8, 8]), mask)

    return make


def wrapped_ids(g):
    ids = g.op("SUB", g.input("ids", [1, 1, 1, 8], np.int32), 1)
    negative = g.op("LESS", ids, 0, dtype=bool)
    return g.op("SELECT_V2", negative, g.op("ADD", ids, 5000), ids, dtype=np.int32)


def late_operand(g):
    x, y = g.input("x", [1, 4, 4, 8]), g.input("y", [1, 4, 4, 8])
    return g.op("SUB", *(g.op("SOFTMAX", each, beta=1.0) for each in (x, y)))


def pooled_channels_first(g):
    x = transpose(g, g.input("x", [1, 3, 5, 8]), [0, 3, 1, 2])
    return g.op("MEAN", g.reshape(x, [8, 3, 5]), [1, 2], shape=[8])


def twins(g):
    x = g.input("x", [1, 4, 4, 8])
    return g.op("MUL", *(g.op("ADD", x, 2.0, pot_scale_int16=True) for _ in range(2)))


def twin_chains(g):
    x = g.input("x", [1, 4, 4, 8])
    chains = (g.op("TANH", g.op("ADD", g.op("SOFTMAX", x, beta=1.0), 2.0)) for _ in range(2))
    return g.op("MUL", *chains)


def unfolded(g):
    """As MobileViT turns pixels into patches."""
    x = g.reshape(transpose(g, g.input("x", [1, 4, 6, 8]), [0, 3, 1, 2]), [16, 2, 3, 2])
    x = g.reshape(transpose(g, x, [0, 2, 1, 3]), [1, 8, 6, 4])
    return transpose(g, x, [0, 3, 2, 1])


def phases(corners):
    def make(g):
        x = g.input("x", [1, 6, 4, 8])

        def phase(row, column):
            return g.op(
                "STRIDED_SLICE", x, [0, row, column, 0], x.shape, [1, 2, 2, 1], shape=[1, 3, 2, 8]
            )

        parts = [phase(*divmod(corner, 2)) for corner in corners]
        return g.op("CONCATENATION", *parts, shape=[1, 3, 2, 32], axis=3)

    return make


def token_types(types):
    def make(g):
        ids = g.op("GATHER", np.int32(types), g.input("places", [6], np.int32), shape=[6])
        rows = g.op("GATHER", g.random([3, 8]), ids, shape=[6, 8])
        return g.op("ADD", g.input("x", [1, 6, 8]), g.reshape(rows, [1, 6, 8]))

    return make


def scaled_residual(least_gain):
    """As a converter leaves BERT: the layer has the norm's gain, and the residual needs it too."""

    def make(g):
        x = g.op("SOFTMAX", g.input("x", [1, 6, 8]), beta=1.0)
        y = g.op("MUL", x, np.linspace(least_gain, 2, 8, dtype=np.float32))
        y = g.op("ADD", y, np.linspace(0, 1, 8, dtype=np.float32))
        return g.op("ADD", layer(g, g.op("TANH", layer(g, x, 12)), 8), y)

    return make


# With the ops that are left.
PATTERNS = {
    "patches": (patches, "TANH RESHAPE ABS"),
    "channels_first": (channels_first, "PAD LOGISTIC MUL ADD"),
    "same_padding": (convolution(1, 1, 1), "CONV_2D"),
    "same_padding_with_a_stride": (convolution(0, 1, 2, "DEPTHWISE_CONV_2D"), "DEPTHWISE_CONV_2D"),
    "other_padding": (convolution(1, 1, 2), "PAD CONV_2D"),
    "scaled_layers": (scaled_layers(2), "TANH FULLY_CONNECTED FULLY_CONNECTED MUL"),
    "weights_would_vanish": (scaled_layers(1e-3), "TANH MUL FULLY_CONNECTED FULLY_CONNECTED MUL"),
    "regrouped_rows": (regrouped_rows, "FULLY_CONNECTED ADD"),
    "prelu_does_not_broadcast_its_input": (lifted_for_slopes, "RESHAPE PRELU"),
    "heads_of_siblings": (
        heads_of_siblings,
        "TANH FULLY_CONNECTED RESHAPE TRANSPOSE SPLIT_V SOFTMAX SOFTMAX SOFTMAX CONCATENATION",
    ),
    "joined_heads": (joined_heads, "CONV_2D RESHAPE TANH"),
    "flattened_rows": (flattened_rows, "FULLY_CONNECTED"),
    "thirds": (thirds, "SPLIT SOFTMAX SOFTMAX MUL SUB"),
    "looked_up": (looked_up, "RESHAPE GATHER"),
    "open_mask": (masked(causal=False), "GREATER CAST MUL ADD ADD"),
    "causal_mask": (masked(causal=True), "GREATER CAST MUL ADD ADD"),
    "wrapped_ids": (wrapped_ids, "SUB LESS CAST MUL ADD"),
    "late_operand": (late_operand, "SOFTMAX SOFTMAX SUB"),
    "pooled_channels_first": (pooled_channels_first, "MEAN RESHAPE"),
    "twins": (twins, "ADD MUL"),
    "twin_chains": (twin_chains, "SOFTMAX ADD TANH MUL"),
    "unfolded": (unfolded, "RESHAPE TRANSPOSE RESHAPE TRANSPOSE RESHAPE"),
    "phases_by_rows": (phases([0, 1, 2, 3]), "RESHAPE TRANSPOSE RESHAPE"),
    "phases_by_columns": (phases([0, 2, 1, 3]), "RESHAPE TRANSPOSE RESHAPE"),
    "phases_out_of_order": (phases([0, 3, 1, 2]), "STRIDED_SLICE " * 4 + "CONCATENATION"),
    "one_token_type": (token_types([2] * 50), "ADD"),
    "scaled_residual": (
        scaled_residual(0.2),
        "SOFTMAX MUL ADD FULLY_CONNECTED TANH FULLY_CONNECTED ADD",
    ),
    "residual_with_a_tiny_gain": (
        scaled_residual(1e-3),
        "SOFTMAX MUL ADD FULLY_CONNECTED TANH FULLY_CONNECTED ADD",
    ),
}


# The runtime does the same by itself, or nothing may be done.
NO_KERNEL_LESS = {
    *("same_padding", "same_padding_with_a_stride", "other_padding", "scaled_layers"),
    *("weights_would_vanish", "prelu_does_not_broadcast_its_input"),
    *("phases_out_of_order", "residual_with_a_tiny_gain"),
}


def test_a_model_that_saves_no_kernel_stays_as_it_is(litefit, tmp_path):
    g = Graph()
    model = g.save(tmp_path / "m.tflite", convolution(1, 1, 1)(g))
    assert litefit.rewrite(model, "--optimize").path.read_bytes() == model.read_bytes()


def optimized(litefit, model, *flags):
    result = litefit.rewrite(model, "--optimize", *flags)
    assert litefit.rewrite(result.path, "--optimize", *flags).rewrites == []
    assert not [s for s in result.report["skipped_rewrites"] if "check" in s["reason"]]
    return result


@pytest.mark.parametrize("name", PATTERNS)
def test_a_pattern_loses_its_needless_ops(name, litefit, accelerator, tmp_path):
    g, (make, left) = Graph(), PATTERNS[name]
    # Two transposes beside it make sure that the flag saves kernels, and so changes the model.
    beside = transpose(g, g.op("COS", transpose(g, g.input("z", [1, 2, 4]), [0, 2, 1])), [0, 2, 1])
    model = g.save(tmp_path / "m.tflite", make(g), beside)
    assert litefit.rewrite(model, "--target", "mldrift").rewrites == []
    result = optimized(litefit, model, "--target", "mldrift")
    assert [op for op in CpuModel(result.path).op_names if op != "COS"] == left.split()
    saved = measure(model).dispatches - measure(result.path).dispatches
    assert saved == 1 if name in NO_KERNEL_LESS else saved > 1
    assert_same(model, result.path, rtol=1e-6)
    assert (run := accelerator.run(result.path)).ok, run
    assert_same(model, optimized(litefit, model, "--exact-only").path)


def test_attention_keeps_its_heads_in_place(litefit, accelerator, tmp_path):
    g = Graph()
    model = g.save(tmp_path / "m.tflite", attention(g))
    result = optimized(litefit, model, "--target", "mldrift")
    ops = CpuModel(result.path).op_names
    assert [ops.count(op) for op in ("RESHAPE", "TRANSPOSE", "CONCATENATION")] == [2, 3, 1]
    assert not {"SLICE", "TILE"} & set(ops)
    assert_same(model, result.path, rtol=1e-6)
    assert (run := accelerator.run(result.path)).ok, run
    kept = optimized(litefit, model, "--target", "mldrift", "--disable", "repeat-at-once")
    assert "TILE" in CpuModel(kept.path).op_names


def test_an_op_that_a_repair_makes_is_a_twin_of_a_stored_one(litefit, tmp_path):
    g = Graph()
    x, y = g.input("x", [1, 4, 4, 8]), g.input("y", [1, 4, 4, 8])
    sums = g.op("ADD", x, y, pot_scale_int16=True), g.op("ADD_N", x, y)
    model = g.save(tmp_path / "m.tflite", g.op("MUL", *sums))
    result = optimized(litefit, model, "--target", "mldrift", "--deny-op", "ADD_N")
    assert CpuModel(result.path).op_names == ["ADD", "MUL"]


def test_token_types_that_differ_are_looked_up(litefit, tmp_path):
    g = Graph()
    model = g.save(tmp_path / "m.tflite", token_types([2, 1] * 25)(g))
    result = optimized(litefit, model, "--target", "mldrift")
    assert "known-rows" not in result.rewrites
    assert_same(model, result.path)


@pytest.mark.parametrize("mask", [None, [1, 1, 8, 8], [3, 1, 1, 8], [3, 2, 8, 8]])
@pytest.mark.parametrize("flags", [(), ("--target", "mldrift-native")])
def test_attention_over_a_batch_is_stacked(mask, flags, litefit, accelerator, tmp_path):
    g = Graph()
    x = g.input("x", [3, 8, 16])

    def heads(order):
        return transpose(g, g.reshape(layer(g, x, 8, g.random([8])), [3, 8, 2, 4]), order)

    q, k, v = heads([0, 2, 1, 3]), heads([0, 2, 3, 1]), heads([0, 2, 1, 3])
    scores = g.op("BATCH_MATMUL", g.op("MUL", q, 0.5), k, shape=[3, 2, 8, 8])
    scores = g.op("ADD", scores, g.random(mask)) if mask else scores
    mixed = g.op("BATCH_MATMUL", g.op("SOFTMAX", scores, beta=1.0), v, shape=[3, 2, 8, 4])
    model = g.save(tmp_path / "m.tflite", g.reshape(transpose(g, mixed, [0, 2, 1, 3]), [3, 8, 8]))
    result = optimized(litefit, model, *flags)
    assert "stack-heads" in result.rewrites
    assert measure(result.path).dispatches <= measure(model).dispatches - 3
    assert_same(model, result.path, rtol=1e-5)
    for runtime in ("native",) if flags else ("native", "web", "android-opencl"):
        assert (run := accelerator.run(result.path, build=runtime)).ok, run


@pytest.mark.parametrize(("widths", "merges"), [([64, 48, 32], True), ([64], False)])
def test_weights_that_signatures_share_are_stored_once(widths, merges, litefit, tmp_path):
    graphs = [Graph(key) for key in ("prefill", "decode")]
    for g, own in zip(graphs, ([64, 48, 32], widths), strict=True):
        x = g.input("x", [1, 2, 256])
        g.output(*(g.op("SOFTMAX", layer(g, x, width), beta=1.0) for width in own))
    model = schema.ModelT.InitFromPackedBuf(build(*graphs))
    for first, second in zip(*(graph.tensors for graph in model.subgraphs), strict=False):
        if first.buffer != second.buffer:
            model.buffers[second.buffer].data = None
            second.buffer = first.buffer
    (shared := tmp_path / "m.tflite").write_bytes(pack(model))
    result = optimized(litefit, shared, "--target", "mldrift")
    assert ("merge-layers" in result.rewrites) == merges
    assert result.path.stat().st_size < 1.05 * shared.stat().st_size
    assert_same(shared, result.path, rtol=1e-5)


@pytest.mark.parametrize("seed", range(40))
def test_any_run_of_moves_keeps_its_order(seed, litefit, tmp_path):
    rng, g = random.Random(seed), Graph()

    def shape():
        sizes = [1] * rng.randint(1, 4)
        for factor in (2, 2, 3, 2, 3, 4):
            sizes[rng.randrange(len(sizes))] *= factor
        return sizes

    x = g.input("x", shape())
    for _ in range(rng.randint(2, 6)):
        order = rng.sample(range(len(x.shape)), len(x.shape))
        x = transpose(g, x, order) if rng.random() < 0.6 else g.reshape(x, shape())
        x = (
            g.op("SUB", x, g.random(x.shape[rng.randrange(len(x.shape)) :]))
            if rng.random() < 0.2
            else x
        )
    model = g.save(tmp_path / "m.tflite", x)
    assert_same(model, optimized(litefit, model, "--target", "mldrift").path)


@pytest.mark.parametrize("case", [case for case in GOALS if case.startswith("fp16/")])
def test_guards_for_fp16_survive(case, litefit, accelerator):
    model, flags = find_case(case), ["--target", "mldrift", *GOALS[case]["flags"].split()]
    plain, result = litefit.rewrite(model, *flags), optimized(litefit, model, *flags)
    assert result.verdict("mldrift") == "full"
    if result.path.read_bytes() != plain.path.read_bytes():
        assert (run := accelerator.run(result.path, "fp16", calls=calls_for(model))).ok, run
