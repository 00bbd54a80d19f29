"""RFFT2D becomes products with constants."""

import numpy as np
import pytest

from tests.exports.judge import mended, skipped
from tests.kit import Call, CpuModel, Graph, assert_same


def spectrum(g, shape, lengths):
    bins = [*shape[:-2], lengths[0], lengths[1] // 2 + 1]
    return g.op("RFFT2D", g.input("x", shape), lengths, shape=bins, dtype=np.complex64)


def part(g, code, z):
    return g.op(code, z, dtype=np.float32)


@pytest.mark.parametrize(
    ("shape", "lengths"),
    [
        ([3, 1, 3], [1, 4]),
        ([1, 5, 1, 64], [1, 64]),
        ([2, 3, 1, 200], [1, 256]),
        ([1, 3, 1, 400], [1, 512]),
        ([2, 1, 1100], [1, 1024]),
        ([1, 8192], [1, 8192]),
        ([2, 8, 16], [8, 16]),
        ([1, 2, 5, 20], [4, 32]),
        ([3, 512], [4, 512]),
    ],
)
def test_each_part(shape, lengths, litefit, accelerator, tmp_path):
    g = Graph()
    z = spectrum(g, shape, lengths)
    model = g.save(
        tmp_path / "m.tflite", *(part(g, c, z) for c in ("REAL", "IMAG", "COMPLEX_ABS", "CAST"))
    )
    # The CPU's transform of several long rows is the faster.
    flags = ["--require-full-gpu"] * (lengths == [4, 512])
    result = mended(litefit, accelerator, model, *flags, rtol=1e-5)
    assert result.path.stat().st_size < 300_000


def test_moves_of_the_spectrum_are_followed(litefit, accelerator, tmp_path):
    g = Graph()
    z = g.reshape(spectrum(g, [1, 6, 1, 32], [1, 32]), [1, 6, 17])
    size = part(g, "COMPLEX_ABS", g.reshape(z, [6, 17]))
    model = g.save(tmp_path / "m.tflite", g.op("POW", size, 2.0))
    assert "SQRT" not in CpuModel(mended(litefit, accelerator, model, rtol=1e-5).path).op_names


@pytest.mark.parametrize("scale", [0, 1e-3, 1000])
def test_a_magnitude_whose_square_fp16_lacks(scale, litefit, accelerator, tmp_path):
    g = Graph()
    model = g.save(tmp_path / "m.tflite", part(g, "COMPLEX_ABS", spectrum(g, [1, 32], [1, 32])))
    call = Call({"x": (scale * np.sin(np.arange(32.0) ** 2))[None].astype(np.float32)})
    result = litefit.rewrite(model, "--target", "mldrift")
    assert_same(model, result.path, calls=[call], rtol=1e-5, unvarying_ok=True)
    want = CpuModel(model).run(*call)["output_0"]
    got = accelerator.run(result.path, "fp16", build="native", calls=[call]).outputs[0]["output_0"]
    np.testing.assert_allclose(got, want, atol=1e-2 * want.max())


def test_a_complex_output_stays(litefit, tmp_path):
    g = Graph()
    result = litefit.rewrite(g.save(tmp_path / "m.tflite", spectrum(g, [1, 32], [1, 32])))
    assert "complex" in skipped(result)["fourier-as-products"]
