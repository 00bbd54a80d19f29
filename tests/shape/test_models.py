"""Whole models whose shapes keep them off the GPU, and the flags that fix shapes."""

import csv
import random
import zipfile

import numpy as np
import pytest

from tests.conformance.measured import error_on_gpu
from tests.kit import CASES, REPO, CpuModel, Graph, assert_same, assessment

MLDRIFT = ("--target", "mldrift")
PINNED = ["visqol_lattice", "basic_pitch"]
REAL_MODELS = [
    "movie_review_wordvec",
    "regex_text_embedder_meta",
    "recommender_history10",
    "speech_commands_toco",
    "movenet_lightning_int8",
    "dtln_1_unrolled",
    "dtln_1_while",
    "mobilenet_v1_025_meta",
    "knift_batch200",
    "face_detection_sparse",
    "toy_llm_kvcache_2sig_torch",
    "lyra_quantizer_2sig",
    "sdpa_composite_torch",
    *PINNED,
]
ALREADY_FULL = [
    "style_transfer_int8",
    "selfie_segmentation_fp16",
    "face_detection_short_fp16",
]
# As measured. In fp16, rounding reorders the first one's ranking, picks other codes for the second
# and other steps for the int8 ones.
FP16_ERRORS = {
    "recommender_history10": 0.25,
    "lyra_quantizer_2sig": 0.52,
    "basic_pitch": 0.043,
    "t_int8_ADD_r1x20x32_r20x32": 0.039,
    "t_int8_ADD_r1x20x32_r20x32_fixed": 0.039,
    "t_int8_MUL_r1x20x32_r20x32_fixed": 0.038,
}
# In fp16 and with no range, its power spectrum stays on the CPU.
SPECTRA = {"speech_commands_toco"}
DYNAMIC_BATCH = CASES / "shape" / "dynamic_batch.tflite"


@pytest.mark.parametrize("model", sorted((CASES / "shape").glob("*.tflite")), ids=lambda p: p.stem)
def test_case_ends_full_for_both_targets(model, litefit, accelerator):
    pinned = model == DYNAMIC_BATCH
    flags = "--target", "mldrift,classic", "--require-full-gpu"
    result = litefit.rewrite(model, *flags, *["--pin-shapes"] * pinned)
    assert result.status == 0
    assert_same(model, result.path, interface="pinned" if pinned else "same")
    run = accelerator.run(result.path)
    assert run.ok, run


def runs_as_expected(name, result, accelerator):
    """Wholly on the GPU, and right but for an error in fp16 that was measured."""
    if name in FP16_ERRORS:
        error = error_on_gpu(result.path, "fp16", accelerator)
        assert error == pytest.approx(FP16_ERRORS[name], rel=0.5), name
    return accelerator.run(result.path, "fp32" if name in {*FP16_ERRORS, *SPECTRA} else None).ok


def rewrite_real(name, litefit, corpus):
    model = corpus / "models" / f"{name}.tflite"
    flags = ["--pin-shapes"] * (name in PINNED) + ["--precision", "fp32"] * (name in SPECTRA)
    return model, litefit.rewrite(model, *MLDRIFT, *flags)


@pytest.mark.parametrize("name", REAL_MODELS)
def test_real_model_is_full_and_the_same_on_the_cpu(name, litefit, corpus):
    model, result = rewrite_real(name, litefit, corpus)
    assert result.verdict("mldrift") == "full"
    assert_same(
        model,
        result.path,
        atol=1e-5,
        interface="pinned" if name in PINNED else "same",
        # Its second signature has a constant output.
        unvarying_ok=name == "lyra_quantizer_2sig",
    )


@pytest.mark.sweep
@pytest.mark.parametrize("name", REAL_MODELS)
def test_real_model_runs_wholly_on_the_accelerator(name, litefit, accelerator, corpus):
    _, result = rewrite_real(name, litefit, corpus)
    if "int8" in name:  # The GPU computes it in float.
        assert accelerator.compile(result.path).verdict == "full"
    else:
        assert runs_as_expected(name, result, accelerator)


@pytest.mark.parametrize("name", ALREADY_FULL)
def test_real_model_that_is_full_stays_as_it_is(name, litefit, corpus):
    model, result = rewrite_real(name, litefit, corpus)
    assert result.verdict("mldrift") == "full"
    assert result.path.read_bytes() == model.read_bytes()


def recorded(verdict, folder):
    """The recorded mldrift models with this verdict."""
    with zipfile.ZipFile(REPO / "tests" / "verdicts" / "mldrift.zip") as archive:
        archive.extractall(folder)
    with (REPO / "tests" / "verdicts" / "mldrift.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    return [folder / row["model"] for row in rows if row["verdict"] == verdict]


def not_right(models, litefit, accelerator):
    """Those whose rewrite is not wholly and rightly on the accelerator."""
    failures = []
    for model in models:
        result = litefit.rewrite(model, *MLDRIFT)
        assert_same(model, result.path, atol=1e-5, unvarying_ok=True)
        if not runs_as_expected(model.stem, result, accelerator):
            failures.append(model.stem)
    return failures


def test_a_sample_of_miscomputed_models_is_mended(litefit, accelerator, tmp_path):
    sample = random.Random(0).sample(recorded("wrong", tmp_path), 30)
    assert not_right(sample, litefit, accelerator) == []


@pytest.mark.sweep
@pytest.mark.parametrize("verdict", ["wrong", "full"])
def test_every_recorded_model_ends_right(verdict, litefit, accelerator, tmp_path):
    models = recorded(verdict, tmp_path)
    assert len(models) > 100
    assert not_right(models, litefit, accelerator) == []


def test_a_dynamic_dimension_stays_and_the_report_names_the_flag(litefit):
    result = litefit.rewrite(DYNAMIC_BATCH)
    assert_same(DYNAMIC_BATCH, result.path)
    assert not result.report["interface_changes"]
    remedies = [finding["remedy"] for finding in assessment(result.report, "mldrift")["findings"]]
    assert any("--pin-shapes" in remedy for remedy in remedies)


def test_input_shape_fixes_a_size_once(litefit, accelerator):
    original = CpuModel(DYNAMIC_BATCH)
    (name,) = original.inputs(original.entries[0])
    flags = ("--input-shape", f"{name}=5,4,3,32")

    result = litefit.rewrite(DYNAMIC_BATCH, *flags)

    changes = [(c["before"], c["after"]) for c in result.report["interface_changes"]]
    assert changes == [("f32[?,4,3,32]", "f32[5,4,3,32]"), ("f32[?,8]", "f32[5,8]")]
    assert_same(DYNAMIC_BATCH, result.path, interface="changed", atol=1e-6)
    assert accelerator.run(result.path).ok
    assert litefit.rewrite(result.path, *flags).path.read_bytes() == result.path.read_bytes()


def test_a_small_file_cannot_ask_for_a_huge_constant(litefit, tmp_path):
    g = Graph()
    huge = g.op("FILL", [1, 16384, 16384], 1.5, shape=[1, 16384, 16384], dtype="float32")
    total = g.op("ADD", g.input("x", [1, 1, 1]), g.op("CUMSUM", huge, 1, shape=huge.shape))

    result = litefit.rewrite(g.save(tmp_path / "huge.tflite", total))

    assert result.path.stat().st_size < 100_000
    assert any("MiB" in skipped["reason"] for skipped in result.report["skipped_rewrites"])


def test_sizes_that_leave_a_tensor_empty_are_no_crash(litefit, tmp_path):
    g = Graph()
    window = {"stride_h": 2, "stride_w": 2, "filter_height": 2, "filter_width": 2, "padding": 1}
    x = g.op("MAX_POOL_2D", g.input("x", [1, -1, -1, 3]), **window)
    mean = g.op("MEAN", x, np.int32([1, 2]), keep_dims=True, shape=[1, 1, 1, 3])
    model = g.save(tmp_path / "m.tflite", mean)
    result = litefit.rewrite(model, "--pin-shapes", "--target", "mldrift-native")
    assert result.verdict("mldrift-native") == "partial"
