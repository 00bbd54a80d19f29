"""3-D convolutions, and inputs and outputs above rank 4."""

import numpy as np
import pytest

from tests.exports.judge import mended, skipped
from tests.kit import CpuModel, Graph, assert_same, assessment

SAME, VALID = 0, 1


def per_axis(name, values):
    return {name.format(axis): value for axis, value in zip("dhw", values, strict=True)}


def volume(g, shape):
    """At rank 5, from an input of rank 4."""
    return g.reshape(g.input("x", [1, shape[0] * shape[1] * shape[2], *shape[3:]]), shape)


def saved(g, path, y):
    return g.save(path / "m.tflite", g.reshape(y, [1, 1, np.prod(y.shape[:-1]), y.shape[-1]]))


@pytest.mark.parametrize(
    ("batch", "window", "strides", "rates", "padding"),
    [
        (1, (3, 3, 3), (1, 1, 1), (1, 1, 1), SAME),
        (2, (2, 3, 1), (2, 1, 2), (1, 1, 1), SAME),
        (1, (4, 2, 2), (3, 2, 1), (1, 1, 1), VALID),
        (2, (3, 2, 3), (1, 1, 1), (2, 2, 1), SAME),
        (1, (1, 3, 3), (2, 2, 2), (1, 1, 1), VALID),
        (2, (3, 1, 1), (2, 1, 1), (1, 1, 1), SAME),
        (1, (2, 1, 1), (1, 1, 1), (3, 1, 1), VALID),
    ],
)
def test_convolution(batch, window, strides, rates, padding, litefit, accelerator, tmp_path):
    g, sizes = Graph(), np.array([7, 5, 6])
    reach = (np.array(window) - 1) * rates * (padding == VALID)
    y = g.op(
        "CONV_3D",
        volume(g, [batch, *sizes, 3]),
        g.random([*window, 3, 5]),
        g.random([5]) if batch > 1 else None,
        shape=[batch, *-((reach - sizes) // strides), 5],
        padding=padding,
        fused_activation_function=batch - 1,
        **per_axis("stride_{}", strides),
        **per_axis("dilation_{}_factor", rates),
    )
    result = mended(litefit, accelerator, saved(g, tmp_path, y), rtol=1e-5)
    assert CpuModel(result.path).op_names.count("CONV_2D") == 1


def transposed(path, batch, window, strides, padding, rate=1):
    g, sizes = Graph(), np.array([3, 4, 2])
    overhang = np.maximum((np.array(window) - 1) * rate + 1 - strides, 0) * (padding == VALID)
    shape = [batch, *map(int, sizes * strides + overhang), 4]
    operands = [shape, g.random([*window, 4, 3]), volume(g, [batch, *sizes, 3]), g.random([4])]
    options = per_axis("stride_{}", strides) | per_axis("dilation_{}_factor", [rate] * 3)
    y = g.op(
        "CONV_3D_TRANSPOSE", *operands, shape=shape, dtype=np.float32, padding=padding, **options
    )
    return saved(g, path, y)


@pytest.mark.parametrize(
    "how",
    [
        (1, (2, 2, 2), (2, 2, 2), SAME),
        (2, (3, 3, 3), (2, 2, 2), SAME),
        (1, (4, 3, 2), (3, 1, 2), VALID),
        (1, (3, 3, 3), (1, 1, 1), SAME),
    ],
)
def test_transposed_convolution(how, litefit, accelerator, tmp_path):
    mended(litefit, accelerator, transposed(tmp_path, *how), rtol=1e-5)


def test_a_dilated_transposed_convolution_stays(litefit, tmp_path):
    result = litefit.rewrite(transposed(tmp_path, 1, (2, 2, 2), (1, 1, 1), SAME, rate=2))
    assert "dilation" in skipped(result)["conv-3d-as-2d"]


def clip(path, shape):
    g = Graph()
    return g.save(path / "m.tflite", g.op("TANH", g.input("clip", shape)))


def test_ports_above_rank_4_get_merged_axes(litefit, accelerator, tmp_path):
    model = clip(tmp_path, [-1, 2, 3, 4, 5, 6])
    flags = ("--narrow-io", "--input-shape", "clip=2,2,3,4,5,6", "--target", "mldrift,classic")
    result = litefit.rewrite(model, *flags)
    assert {result.verdict("mldrift"), result.verdict("classic")} == {"full"}
    changes = [c["after"] for c in result.report["interface_changes"] if c["flag"] == flags[0]]
    assert changes == ["f32[2,24,5,6]"] * 2
    assert litefit.rewrite(result.path, *flags).rewrites == []
    x = np.random.default_rng(0).standard_normal([2, 2, 3, 4, 5, 6], np.float32)
    got = CpuModel(result.path).run({"clip": x.reshape(2, 24, 5, 6)})
    assert got["output_0"].tobytes() == CpuModel(model).run({"clip": x})["output_0"].tobytes()
    assert accelerator.run(result.path).ok


def test_a_dynamic_batch_survives_the_merge(litefit, tmp_path):
    result = litefit.rewrite(clip(tmp_path, [-1, 2, 3, 4, 5]), "--narrow-io")
    x = np.random.default_rng(0).standard_normal([3, 6, 4, 5], np.float32)
    np.testing.assert_allclose(CpuModel(result.path).run({"clip": x})["output_0"], np.tanh(x), 1e-5)


def test_without_the_flag_the_ports_stay(litefit, tmp_path):
    model = clip(tmp_path, [1, 2, 3, 4, 5])
    result = litefit.rewrite(model, "--target", "mldrift")
    assert_same(model, result.path)
    assert "--narrow-io" in assessment(result.report, "mldrift")["findings"][0]["remedy"]
