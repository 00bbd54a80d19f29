"""--input-range and --ranges: what they prove, what they rescale, and what they refuse."""

import json

import numpy as np
import pytest

from tests.kit import CASES, REPO, CpuModel, Graph
from tests.kit.package import verify
from tests.precision.formulas import dense, reduce, rms_norm, torch_norm
from tests.precision.judge import MLDRIFT, assert_mended, half_findings

X = np.random.default_rng(0).uniform(-4, 4, [1, 6, 16])
RANGE = ("--input-range", "x=-4,4")


def weights(size):
    return size * np.random.default_rng(1).standard_normal([16, 16])


def layers(*sizes):
    def formula(g, x):
        for size in sizes[:-1]:
            x = dense(g, x, weights(size), fused_activation_function=1)
        return dense(g, x, weights(sizes[-1]))

    return formula


def residual(g, x):
    wide = dense(g, x, weights(2e4), np.float32(weights(1e3)[0]))
    both = g.op("ADD", g.op("LEAKY_RELU", wide, alpha=0.1), g.op("MUL", x, 1e4))
    return g.op("TANH", dense(g, reduce(g, "MEAN", both, [1]), weights(2e-4)))


def energy(g, x):
    power = g.op("SQUARE", g.op("MUL", x, 500.0))
    return g.op("SQRT", reduce(g, "MEAN", g.op("ADD", power, 3.0), [1]))


def gated(g, x):
    product = g.op("MUL", dense(g, x, weights(100)), dense(g, x, weights(90).T))
    return g.op("MUL", product, 1e-3)


FORMULAS = {
    "overflow": layers(2e4, 1e-3),
    "twice": layers(300, 300, 1e-3, 1e-2),
    "vanish": layers(1e-4, 1e-4, 3e3, 30),
    "residual": residual,
    "energy": energy,
    "gated": gated,
}


def saved(folder, formula):
    g = Graph()
    return g.save(folder / "model.tflite", formula(g, g.input("x", X.shape)))


def measured(model, folder):
    np.savez(folder / "sample.npz", x=np.float32(X))
    ranges = folder / "ranges.json"
    done = verify(model, "--inputs", folder / "sample.npz", "--save-ranges", ranges, gpu=False)
    assert done.returncode == 0, done.stderr
    return ranges


@pytest.mark.parametrize("name", FORMULAS)
def test_rescaling_fits_a_tensor_and_keeps_every_bit(name, litefit, accelerator, tmp_path):
    model = saved(tmp_path, FORMULAS[name])
    result = assert_mended(litefit, accelerator, model, {"x": X}, *RANGE, "--exact-only")
    assert "rescale" in result.rewrites
    before, after = (CpuModel(m).run({"x": np.float32(X)}) for m in (model, result.path))
    np.testing.assert_array_equal(before["output_0"], after["output_0"])


@pytest.mark.parametrize(
    ("shape", "gain", "floor"),
    [([5, 16], 32768.0, "ADD"), ([2, 3, 16], 1000.0, "MAXIMUM"), ([1, 2, 3, 16], 100.0, "ADD")],
)
def test_a_power_spectrum_before_log(shape, gain, floor, litefit, accelerator, tmp_path):
    g = Graph()
    signal = g.op("MUL", g.input("x", shape), gain)
    power = g.op("ADD", *(g.op("SQUARE", dense(g, signal, w)) for w in (weights(1), weights(1).T)))
    bands = g.op(floor, dense(g, power, np.abs(weights(1))), 1e-10)
    model = g.save(tmp_path / "model.tflite", g.op("LOG", bands))
    x = np.resize(X, shape)
    x[0] *= len(x) == 1
    assert_mended(litefit, accelerator, model, {"x": x}, *RANGE)


def test_an_output_that_may_not_fit_does_not_hold_back_the_rest(litefit, accelerator, tmp_path):
    model = saved(tmp_path, layers(300, 300, 1e-3))
    assert_mended(litefit, accelerator, model, {"x": X}, *RANGE, left=["values-may-overflow"])


def test_a_power_moves_into_the_weights_and_adds_no_op(litefit, tmp_path):
    report = litefit.rewrite(
        saved(tmp_path, layers(2e4, 1e-1 / 4)), "--input-range", "x=-1,1"
    ).report
    assert [(entry["name"], entry["cost"]["ops"]) for entry in report["rewrites"]] == [
        ("rescale", 0)
    ]


def test_measured_ranges_scale_what_bounds_are_too_loose_for(litefit, accelerator, tmp_path):
    model = saved(tmp_path, layers(*[1.2] * 14, *[0.3] * 12, 1e-3))
    assert "rescale" not in litefit.rewrite(model, *RANGE).rewrites
    ranges = measured(model, tmp_path)
    result = assert_mended(litefit, accelerator, model, {"x": X}, "--ranges", str(ranges))
    assert result.verdict("mldrift", "before") == "wrong"


def test_what_nothing_fits_is_wrong_in_fp16_and_says_that_fp32_works(litefit, remote, tmp_path):
    model = saved(tmp_path, lambda g, x: g.op("SIN", g.op("MUL", x, 5e4)))
    result = litefit.rewrite(model, *MLDRIFT, *RANGE)
    assert result.report == remote.rewrite(model, *MLDRIFT, *RANGE).report
    assert (result.verdict("mldrift"), result.rewrites) == ("wrong", [])
    finding = half_findings(result.report)["values-overflow"]
    assert finding["occurrences"][0]["outputs"][0]["name"] == "t2"
    assert abs(finding["occurrences"][0]["value"]) == pytest.approx(2e5, rel=0.01)
    assert "--precision fp32" in finding["remedy"]


def test_a_range_that_is_proven_needs_no_guard(litefit, tmp_path):
    model = saved(tmp_path, lambda g, x: rms_norm(g, x, [2], 1e-5))
    assert litefit.rewrite(model).rewrites == ["mirror-norm"]
    assert litefit.rewrite(model, *RANGE).path.read_bytes() == model.read_bytes()
    wide = litefit.rewrite(model, "--input-range", "x=-3e4,3e4")
    assert wide.rewrites
    assert not half_findings(wide.report)


def test_a_layer_norm_is_fused_rather_than_rescaled(litefit, tmp_path):
    model = saved(tmp_path, lambda g, x: torch_norm(g, dense(g, x, weights(30)), [2], 1e-12))
    result = litefit.rewrite(model, *MLDRIFT, *RANGE)
    assert (result.rewrites, half_findings(result.report)) == (["fuse-layer-norm"], {})


@pytest.mark.parametrize("typed", ["x=-4,4", " x = -4 , 4 ", "x=[-4.0, 4e0]", "x=\u22124,+4"])
def test_a_range_as_people_type_it(typed, litefit, tmp_path):
    model = saved(tmp_path, energy)
    assert litefit.analyze(model, "--input-range", typed) == litefit.analyze(model, *RANGE)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("x=4,-4", "is reversed"),
        ("x=0,inf", "is not finite"),
        ("x=nan,1", "is not finite"),
        ("y=0,1", "no input 'y'; it has 'x'"),
        ("x=0,5,1,5", "decimal point"),
        ("0,1", "a name and two numbers"),
    ],
)
def test_a_bad_input_range_is_refused(typed, cause, litefit, tmp_path):
    done = litefit.run("analyze", saved(tmp_path, energy), "--input-range", typed)
    assert done.returncode == 2
    assert cause in done.stderr


def first_tensor(**changes):
    return lambda ranges: ranges["tensors"][0].update(changes)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (first_tensor(least=9.0), "is reversed"),
        (first_tensor(most="Infinity"), "is not finite"),
        (first_tensor(most=float("inf")), "finite numbers"),
        (first_tensor(name="nothing"), "no tensor 'nothing'"),
        (first_tensor(max=1.0), "max"),
        (lambda ranges: ranges.update(model_crc32=7), "measured on another model"),
        (lambda ranges: ranges.update(version=2, news=1), "version 2"),
        (lambda ranges: ranges.clear(), "version 0"),
    ],
)
def test_a_bad_ranges_file_is_refused(spoil, cause, litefit, tmp_path):
    ranges = json.loads((REPO / "tests" / "precision" / "log_power.v1.json").read_text())
    spoil(ranges)
    (path := tmp_path / "ranges.json").write_text(json.dumps(ranges))
    output = tmp_path / "out.tflite"
    done = litefit.run(
        "rewrite", CASES / "fp16" / "log_power.tflite", "-o", output, "--ranges", path
    )
    assert (done.returncode, output.exists()) == (2, False)
    assert cause in done.stderr


def test_a_stored_file_of_version_1_opens_as_an_editor_may_save_it(litefit, tmp_path):
    text = (REPO / "tests" / "precision" / "log_power.v1.json").read_text()
    (path := tmp_path / "ranges.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    result = litefit.rewrite(CASES / "fp16" / "log_power.tflite", "--ranges", str(path))
    assert "rescale" in result.rewrites
    assert result.verdict("mldrift") == "full"
