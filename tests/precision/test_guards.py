"""Each risky form, in several spellings and layouts, on values that break it in fp16."""

import itertools

import numpy as np
import pytest

from tests.kit import CASES, Call, CpuModel, Graph, assert_same
from tests.kit.accelerator import gpu_call
from tests.precision.formulas import (
    EXPONENTIALS,
    LOWEST,
    MASKS,
    NORMS,
    added_selection,
    biased,
    constant,
    reduce,
)
from tests.precision.judge import MLDRIFT, assert_mended, gpu_errors, half_findings

LAYOUTS = [([1, 6, 64], [2]), ([5, 30], [1]), ([2, 3, 10], [2]), ([1, 8, 6, 5], [1, 2]),
           ([1, 4, 3, 50], [2, 3]), ([1, 7, 4, 4], [1]), ([1, 200, 180, 3], [1, 2])]  # fmt: skip


def normal(shape):
    return np.random.default_rng(0).standard_normal(shape)


def one_input(folder, shape, formula):
    g = Graph()
    return g.save(folder / "model.tflite", formula(g, g.input("x", shape)))


def norm_cases():
    """Each spelling over the last axis, and in three of the other layouts."""
    others = itertools.cycle(LAYOUTS[1:])
    epsilons = itertools.cycle([1e-12, 1e-5, 1e-6, 1e-12, 1e-20])
    for norm in NORMS:
        for shape, axes in [LAYOUTS[0], *itertools.islice(others, 3)]:
            epsilon = next(epsilons)
            yield pytest.param(norm, shape, axes, epsilon, id=f"{norm.__name__}{shape}{epsilon}")
        next(others)


@pytest.mark.parametrize(("norm", "shape", "axes", "epsilon"), [*norm_cases()])
def test_a_norm_is_right_for_rows_of_any_size(
    norm, shape, axes, epsilon, litefit, accelerator, tmp_path
):
    rows = [1 if n in axes else size for n, size in enumerate(shape)]
    sizes = np.resize([400, 0, 2e-4, 1], rows)
    model = one_input(tmp_path, shape, lambda g, x: norm(g, x, axes, epsilon))
    assert_mended(litefit, accelerator, model, {"x": normal(shape) * sizes}, cpu_tolerance=1e-4)


@pytest.mark.parametrize(("offsets", "ops"), [([64], 8), ([1], 10)])
def test_a_layer_norm_costs_nothing_unless_its_rows_can_be_flat(offsets, ops, litefit, tmp_path):
    def formula(g, x):
        return NORMS[2](g, g.op("ADD", x, g.random(offsets)), [2], 1e-12)

    model = one_input(tmp_path, [1, 6, 64], formula)
    result = litefit.rewrite(model)
    assert result.rewrites[-1] == "fuse-layer-norm", result.rewrites
    assert result.report["output"]["ops"] == ops
    assert not half_findings(litefit.analyze(result.path))


def group_norm(g, x, groups, gain):
    """As PyTorch decomposes it: one factor and one offset for each channel."""
    batch, channels = x.shape[:2]
    each = channels // groups
    rows = g.reshape(x, [batch, groups, each, int(np.prod(x.shape[2:]))])
    mean = reduce(g, "MEAN", rows, [2, 3])
    variance = reduce(g, "MEAN", g.op("SQUARED_DIFFERENCE", rows, mean), [2, 3])
    scale = g.op("RSQRT", g.op("ADD", variance, 1e-5))
    if gain:
        scale = g.op("MUL", scale, g.random(gain))
    offset = g.op("MUL", g.op("NEG", mean), scale)
    if gain:
        offset = g.op("ADD", offset, g.random([1, groups, each, 1]))

    def by_channel(y):
        times = [1, 1, each // y.shape[2], 1]
        y = g.op("TILE", y, times, shape=[batch, groups, each, 1]) if times[2] > 1 else y
        return g.reshape(y, [batch, channels] + [1] * (len(x.shape) - 2))

    return g.op("ADD", g.op("MUL", x, by_channel(scale)), by_channel(offset))


@pytest.mark.parametrize(
    ("shape", "groups", "gain", "fuses"),
    [
        ([1, 12, 4, 4], 3, None, True),
        ([1, 12, 4, 4], 3, [1, 3, 4, 1], True),
        ([2, 12, 4, 6], 3, [1, 3, 4, 1], True),
        ([2, 8, 20], 8, [1, 8, 1, 1], True),
        ([1, 8, 5, 5], 1, [1, 1, 8, 1], True),
        # No shape lines these gains up with the twelve channels.
        ([1, 12, 4, 4], 3, [1, 3, 1, 1], False),
        ([1, 12, 4, 4], 3, [1, 1, 4, 1], False),
    ],
)
def test_a_group_norm_is_one_fused_kernel(
    shape, groups, gain, fuses, litefit, accelerator, tmp_path
):
    model = one_input(tmp_path, shape, lambda g, x: group_norm(g, x, groups, gain))
    x = normal([shape[0], groups, np.prod(shape[1:]) // groups]) * np.resize(
        [400, 1, 0], [groups, 1]
    )
    feed = {"x": x.reshape(shape)}
    result = assert_mended(litefit, accelerator, model, feed, cpu_tolerance=1e-4)
    assert ("fuse-layer-norm" in result.rewrites) == fuses


def test_squares_in_an_unknown_form_keep_their_warning(litefit, tmp_path):
    def formula(g, x):
        lengths = [reduce(g, "SUM", g.op("SQUARE", y), [1]) for y in (x, g.op("NEG", x))]
        return g.op("RSQRT", g.op("MUL", *lengths))

    result = litefit.rewrite(one_input(tmp_path, [3, 8], formula), *MLDRIFT)
    assert list(half_findings(result.report)) == ["squares-unguarded"]


def test_a_norm_keeps_a_dynamic_batch(litefit, tmp_path):
    model = one_input(tmp_path, [-1, 4, 16], lambda g, x: NORMS[5](g, x, [2], 1e-6))
    result = litefit.rewrite(model, *MLDRIFT)
    assert "mirror-norm" in result.rewrites
    feed = {"x": np.float32(normal([3, 4, 16]))}
    np.testing.assert_allclose(
        *(CpuModel(m).run(feed)["output_0"] for m in (model, result.path)), atol=1e-5
    )


def mask_cases():
    shapes = itertools.cycle(
        [
            ([1, 2, 5, 5], [1, 1, 1, 5]),
            ([1, 6, 8], [1, 6, 8]),
            ([3, 4, 7], [3, 1, 7]),
            ([4, 9], [4, 9]),
        ]
    )
    for spelling, huge in [
        *itertools.product(MASKS, [-1e9, LOWEST, -1e5]),
        *itertools.product([added_selection, constant, biased], [-np.inf]),
    ]:
        yield pytest.param(spelling, huge, *next(shapes), id=f"{spelling.__name__}{huge:g}")


def masked_softmax(folder, spelling, huge, shape, mask_shape):
    g = Graph()
    logits = spelling(g, g.input("scores", shape), g.input("mask", mask_shape), huge)
    return g.save(folder / "model.tflite", g.op("SOFTMAX", logits, beta=1.0))


@pytest.mark.parametrize(("spelling", "huge", "shape", "mask_shape"), [*mask_cases()])
def test_a_mask_keeps_the_answer_of_every_row(
    spelling, huge, shape, mask_shape, litefit, accelerator, tmp_path
):
    """It is padded on the left, and where it has several rows the last is masked throughout."""
    mask = np.ones(mask_shape).reshape(-1, mask_shape[-1])
    mask[:, :2] = 0
    mask[1:][-1:] = 0
    model = masked_softmax(tmp_path, spelling, huge, shape, mask_shape)
    feed = {"scores": 3 * normal(shape), "mask": mask.reshape(mask_shape)}
    # Beside -1e5, float32 itself rounds a score to 1/128.
    mild = huge == -1e5 or spelling.__name__ == "soft_padding"
    assert_mended(litefit, accelerator, model, feed, cpu_tolerance=4e-3 if mild else 1e-6)


@pytest.mark.parametrize("end", ["REDUCE_MAX", "EXP", "MAXIMUM"])
def test_a_constant_mask_before_other_ops(end, litefit, accelerator, tmp_path):
    def formula(g, x):
        masked = g.op("ADD", x, np.float32([-1e9, 0, 0, 0, 0, -np.inf]))
        if end == "REDUCE_MAX":
            return reduce(g, end, masked, [2])
        return g.op(end, masked, *[-50.0] * (end == "MAXIMUM"))

    result = litefit.rewrite(one_input(tmp_path, [1, 3, 6], formula), *MLDRIFT)
    assert ("lower-mask" in result.rewrites) == (end == "REDUCE_MAX")
    assert result.verdict("mldrift") == "full"
    assert accelerator.run(result.path, "fp16").ok


def test_a_mask_of_a_softmax_along_an_inner_axis(litefit, accelerator, tmp_path):
    g = Graph()
    logits = added_selection(g, g.input("scores", [2, 6, 4]), g.input("mask", [2, 6, 1]), -1e9)
    powers = g.op("EXP", g.op("SUB", logits, reduce(g, "REDUCE_MAX", logits, [1])))
    model = g.save(tmp_path / "m.tflite", g.op("DIV", powers, reduce(g, "SUM", powers, [1])))
    feed = {
        "scores": normal([2, 6, 4]),
        "mask": np.reshape([0, 0, 1, 1, 1, 1] + [0] * 6, [2, 6, 1]),
    }
    assert_mended(litefit, accelerator, model, feed)


def test_layers_that_share_a_mask_still_do(litefit, tmp_path):
    g = Graph()
    x, mask = g.input("x", [1, 8, 8]), g.input("mask", [1, 1, 8])
    hidden = g.op("MUL", g.op("SUB", 1.0, mask), -1e9)
    for _ in range(6):
        x = g.op("SOFTMAX", g.op("ADD", x, hidden), beta=1.0)
    (entry,) = litefit.rewrite(g.save(tmp_path / "m.tflite", x)).report["rewrites"]
    assert (entry["name"], entry["cost"]["ops"]) == ("lower-mask", 6 + 2)


def test_a_large_factor_is_not_taken_for_a_mask(litefit, tmp_path):
    def sharpened(g, x):
        return g.op("SOFTMAX", g.op("MUL", g.op("TANH", x), -1e6), beta=1.0)

    result = litefit.rewrite(one_input(tmp_path, [1, 8], sharpened), *MLDRIFT)
    assert result.verdict("mldrift") == "wrong"
    assert "lower-mask" not in result.rewrites
    assert "--precision fp32" in half_findings(result.report)["constant-overflows"]["remedy"]


@pytest.mark.parametrize(
    ("name", "shape"), list(zip(EXPONENTIALS, itertools.cycle([[1, 5, 8], [3, 10], [1, 2, 3, 7]])))
)
def test_no_exponential_overflows(name, shape, litefit, accelerator, tmp_path):
    model = one_input(tmp_path, shape, EXPONENTIALS[name])
    assert_mended(litefit, accelerator, model, {"x": np.clip(15 * normal(shape), -35, 35)})


@pytest.mark.parametrize(
    ("shape", "axes"), [([1, 40, 40, 3], [1, 2]), ([2, 1000], [1]), ([1, 3, 20011], [2])]
)
@pytest.mark.parametrize("divisor", ["factor", "number", "count"])
def test_a_pooled_sum_fits(shape, axes, divisor, litefit, accelerator, tmp_path):
    def pooled(g, x):
        total = reduce(g, "SUM", x, axes)
        if divisor == "count":
            count = reduce(g, "SUM", g.op("SIGN", x), axes)
            return g.op("DIV", total, g.op("MAXIMUM", count, 1e-9))
        return g.op("MUL", total, 1e-3) if divisor == "factor" else g.op("DIV", total, 1600.0)

    model = one_input(tmp_path, shape, pooled)
    assert_mended(litefit, accelerator, model, {"x": 200 * np.abs(normal(shape))})


EPSILONS = {
    "log": lambda g, x: g.op("LOG", g.op("ADD", x, 1e-10)),
    "floor": lambda g, x: g.op("LOG", g.op("MINIMUM", g.op("MAXIMUM", x, 1e-12), 1.0)),
    "share": lambda g, x: g.op("DIV", x, g.op("ADD", reduce(g, "SUM", x, [2]), 1e-8)),
    "root": lambda g, x: g.op("RSQRT", g.op("ADD", x, 1e-8)),
    "tiny root": lambda g, x: g.op("MUL", x, g.op("RSQRT", g.op("ADD", x, 1e-14))),
    "small factor": lambda g, x: g.op("MUL", g.op("MUL", x, 3e4), 1e-8),
    "large divisor": lambda g, x: g.op("DIV", g.op("MUL", x, 3e4), 1e6),
}


@pytest.mark.parametrize("name", EPSILONS)
def test_a_constant_that_fp16_loses_is_mended_exactly(name, litefit, accelerator, tmp_path):
    x = np.random.default_rng(0).uniform(0.1, 2, [1, 3, 6])
    x[0, 0] = 0
    model = one_input(tmp_path, x.shape, EPSILONS[name])
    job = gpu_call(CpuModel(model), Call({"x": np.float32(x)}))
    assert max(gpu_errors(accelerator, model, job)) > 0.1
    assert_mended(litefit, accelerator, model, {"x": x}, "--exact-only", cpu_tolerance=1e-7)


def test_a_composite_norm_is_guarded_where_its_body_runs(corpus, litefit, accelerator):
    model = corpus / "cases" / "fp16" / "rms_norm_composite.tflite"
    # The web build's kernel computes in float32. The native build crashes on it.
    assert litefit.rewrite(model, "--target", "mldrift-web").rewrites == []
    assert accelerator.run(model, "fp16", build="web").ok
    result = litefit.rewrite(model)
    assert {"inline-composite", "mirror-norm"} <= set(result.rewrites)
    assert_same(model, result.path, atol=1e-5)
    assert accelerator.run(result.path, "fp16").ok


def test_exact_only_leaves_the_warning_of_a_norm(litefit):
    result = litefit.rewrite(CASES / "fp16" / "epsilon.tflite", *MLDRIFT, "--exact-only")
    assert result.rewrites == ["lift-zero"]
    (finding,) = half_findings(result.report).values()
    assert (finding["id"], finding["certainty"]) == ("squares-unguarded", "CERTAINTY_POSSIBLE")
    assert "without --exact-only" in finding["remedy"]


@pytest.mark.parametrize("model", sorted((CASES / "fp16").glob("*.tflite")), ids=lambda m: m.stem)
def test_fp32_gets_no_guard_but_for_an_infinite_mask(model, litefit):
    result = litefit.rewrite(model, *MLDRIFT, "--precision", "fp32")
    assert not half_findings(result.report, "before")
    assert bool(result.rewrites) == (result.verdict("mldrift", "before") == "wrong")
    assert not result.rewrites or model.stem.startswith("mask")


def test_a_finding_names_the_op_the_value_and_the_certainty(litefit):
    model = CASES / "fp16" / "epsilon.tflite"
    finding = half_findings(litefit.analyze(model))["epsilon-vanishes"]
    assert (finding["op"], finding["certainty"]) == ("RSQRT", "CERTAINTY_CERTAIN")
    assert finding["occurrences"][0]["value"] == pytest.approx(1e-12, rel=1e-6, abs=0)
    text = " ".join(litefit.run("analyze", model).stdout.split())
    assert "Certain: The epsilon" in text
    assert "breaks at 1e-12" in text
