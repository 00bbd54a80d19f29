"""`classic-opengl` against the real back end."""

import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.analyzer.test_recorded import VERDICTS, rows
from tests.backends.forms import FORMS
from tests.kit import CASES, Call, CpuModel, Graph, assert_same, assessment, verdict
from tests.sweep.promises import judge
from tests.sweep.random_models import random_case
from tests.sweep.shader_models import shader_case

BUILD = "android-opengl"
OPENGL = "classic-opengl@2.16"
FOR_OPENGL = ("--target", OPENGL)
FP32 = ("--precision", "fp32")
# Their values are past fp16, whose own rules then apply. Scalars are printed into a shader only
# where an app asks for sustained speed, as MediaPipe does on Linux.
FP32_ONLY = {"tiny factor", "tiny factor, one channel", "infinite bound"}


def saved(form, path):
    g = Graph()
    return g.save(path, form.build(g, g.input("x", form.shape)))


@pytest.mark.parametrize("name", FORMS)
def test_each_fault_is_real_and_is_mended(name, litefit, accelerator, tmp_path):
    form = FORMS[name]
    model = saved(form, tmp_path / "form.tflite")
    result = litefit.rewrite(model, *FOR_OPENGL, *FP32)
    assert form.finding in {
        f["id"] for f in assessment(result.report, OPENGL, "before")["findings"]
    }
    build = "mediapipe-linux" if name in FP32_ONLY else BUILD
    run = accelerator.run(model, "fp32", build=build)
    assert run.verdict == result.verdict(OPENGL, "before") != "full", run

    assert form.rewrite in result.rewrites
    assert result.verdict(OPENGL) == "full"
    assert_same(model, result.path, rtol=1e-5)
    for precision in ["fp32"] if name in FP32_ONLY else ["fp32", "fp16"]:
        assert (run := accelerator.run(result.path, precision, build=build)).ok, run


@pytest.mark.parametrize("name", FORMS)
def test_each_form_keeps_extreme_values(name, litefit, tmp_path):
    model = saved(FORMS[name], tmp_path / "form.tflite")
    cpu, rng = CpuModel(model), np.random.default_rng(0)
    calls = [
        Call({key: rng.choice(np.float32(pool), port["shape"]) for key, port in inputs.items()})
        for inputs in [cpu.inputs(cpu.entries[0])]
        for pool in ([0, 1e-30, -1e-30, 1, -1], [-20, 20, 0.5, -0.5], [-3, -2.5])
    ]
    result = litefit.rewrite(model, *FOR_OPENGL, *FP32)
    assert_same(model, result.path, rtol=1e-5, calls=calls, unvarying_ok=True)


@pytest.mark.parametrize("target", [OPENGL, "all"])
@pytest.mark.parametrize("name", ["gl_l2norm", "pixels_in_batch", "heads_in_batch"])
def test_the_cases_end_wholly_on_opengl(name, target, litefit, accelerator):
    model = CASES / "backends" / f"{name}.tflite"
    result = litefit.rewrite(model, "--target", target)
    assert {entry["after"]["verdict"] for entry in result.report["targets"]} == {"VERDICT_FULL"}
    assert_same(model, result.path, rtol=1e-5)
    assert (run := accelerator.run(result.path, build=BUILD)).ok, run
    if target == "all":
        assert (run := accelerator.run(result.path)).ok, run


def test_a_wide_resize_in_fp16_is_called_wrong(litefit, accelerator, tmp_path):
    g = Graph()
    wide = g.op("RESIZE_BILINEAR", g.input("x", [1, 2, 1000, 3]), [2, 3000], shape=[1, 2, 3000, 3])
    model = g.save(tmp_path / "m.tflite", wide)
    for precision in ("fp16", "fp32"):
        said = verdict(litefit.analyze(model, *FOR_OPENGL, "--precision", precision), OPENGL)
        run = accelerator.run(model, precision, build=BUILD)
        assert said == run.verdict == ("wrong" if precision == "fp16" else "full")


def test_a_long_signal_is_joined_as_columns(litefit, accelerator, tmp_path):
    g = Graph()
    parts = g.input("x", [1, 44_001]), g.input("z", [1, 129])
    model = g.save(tmp_path / "m.tflite", g.op("CONCATENATION", *parts, shape=[1, 44_130], axis=1))
    result = litefit.rewrite(model, *FOR_OPENGL)
    assert (result.verdict(OPENGL, "before"), result.rewrites) == ("fails", ["join-as-pixels"])
    assert_same(model, result.path)
    assert (run := accelerator.run(result.path, build=BUILD)).ok, run


def test_a_lookup_takes_its_indices_as_floats(litefit, accelerator, tmp_path):
    g = Graph()
    ids = g.input("ids", [2, 25], np.int32)
    model = g.save(tmp_path / "m.tflite", g.op("GATHER", g.random([50, 6]), ids, shape=[2, 25, 6]))
    assert litefit.rewrite(model, *FOR_OPENGL).verdict(OPENGL) == "partial"
    result = litefit.rewrite(model, *FOR_OPENGL, "--narrow-io")
    assert {"index-input-as-float", "merge-port-axes", "one-hot"} <= set(result.rewrites)
    every_row = np.arange(50, dtype=np.int32).reshape(2, 25)
    assert_same(
        model, result.path, interface="changed", calls=[Call({"ids": every_row})], unvarying_ok=True
    )
    calls = [Call({"ids": every_row[None].astype(np.float32)})]
    assert (run := accelerator.run(result.path, build=BUILD, calls=calls)).ok, run


@pytest.mark.parametrize("shape", [[6], [3, 6], [2, 3, 6], [2, 3, 4, 6]])
def test_a_batch_at_the_interface_needs_narrow_io(shape, litefit, accelerator, tmp_path):
    g = Graph()
    model = g.save(tmp_path / "m.tflite", g.op("TANH", g.input("x", shape)))
    assert accelerator.run(model, "fp32", build=BUILD).verdict == "fails"
    plain = litefit.rewrite(model, *FOR_OPENGL)
    assert accelerator.run(plain.path, build=BUILD).verdict == plain.verdict(OPENGL) == "partial"
    assert "--narrow-io" in str(plain.report["skipped_rewrites"])
    narrow = litefit.rewrite(model, *FOR_OPENGL, "--narrow-io")
    assert_same(model, narrow.path, interface="changed", rtol=1e-6)
    assert (run := accelerator.run(narrow.path, build=BUILD)).ok, run


@pytest.mark.parametrize("side", [4, 8, 10])
def test_a_mean_of_something_else_is_fused_into_a_broadcast(side, litefit, accelerator, tmp_path):
    g = Graph()
    x, y = (g.input(name, [1, size, size, 8]) for name, size in (("x", side), ("y", 3)))
    mean = g.op("MEAN", y, [1, 2], shape=[1, 1, 1, 8], keep_dims=True)
    model = g.save(tmp_path / "m.tflite", g.op("SUB", x, mean))
    result = litefit.rewrite(model, *FOR_OPENGL)
    assert result.verdict(OPENGL, "before") == "wrong"
    assert accelerator.run(model, "fp32", build=BUILD).verdict == "wrong"
    assert accelerator.run(result.path, build=BUILD).ok


def test_recorded_verdicts(litefit, tmp_path):
    recorded = rows(VERDICTS / "opengl.tsv")
    for name in {row["archive"] for row in recorded}:
        with zipfile.ZipFile(VERDICTS / f"{name}.zip") as archive:
            archive.extractall(tmp_path / name)

    def said(row):
        report = litefit.analyze(tmp_path / row["archive"] / row["model"], *FOR_OPENGL, *FP32)
        return verdict(report, OPENGL)

    with ThreadPoolExecutor(2) as pool:
        pairs = zip(recorded, pool.map(said, recorded), strict=True)
        differing = [(row["model"], word) for row, word in pairs if word != row["verdict"]]
    assert len(recorded) > 1500
    assert len(differing) <= 20
    assert {word for _, word in differing} <= {"fails", "wrong"}, differing


@pytest.mark.parametrize("draw", [random_case, shader_case])
@pytest.mark.parametrize("seed", range(20))
def test_the_promises_hold(draw, seed, accelerator, tmp_path):
    outcome = judge(draw(seed), tmp_path, accelerator, builds=[BUILD], originals=True)
    assert outcome.faults == []
    assert outcome.after is not None
