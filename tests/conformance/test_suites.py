"""No verdict is false on the single-op models of LiteRT's and litert-torch's own test suites."""

import zipfile
from pathlib import Path

import pytest

from tests.kit import CORPUS, CpuModel
from tests.kit.corpus import from_corpus
from tests.kit.interpreter import REFUSALS
from tests.kit.reference import at_sizes_of, reference, worst_error

SUITES = ["torch_ops.zip", "litert_ops.zip"]
# Their saved inputs have no one right answer.
UNDEFINED = {
    "tf_right_shift_0": "a shift by a negative count, or by more than the width",
    "tf_right_shift_1": "the same",
    "tf_floor_div_1": "a quotient within one rounding of a whole number",
    "tf_matrix_band_part_3": "an input of no rank, so that the file gives no shape to start at",
    "pt_is_finite": "a division by 0, on which the CPU's own kernels disagree",
}
# A software GPU's sine and power are good to about 1e-4, and no GPU rounds a cast to float16.
TOLERANCE = 1e-3
QUANTISED_TOLERANCE = 5e-2


def models():
    """One in 40 is in every run."""
    for suite in (suite for suite in SUITES if (CORPUS / "suites" / suite).exists()):
        with zipfile.ZipFile(CORPUS / "suites" / suite) as archive:
            names = sorted(name for name in archive.namelist() if name.endswith(".tflite"))
        for n, name in enumerate(name for name in names if Path(name).stem not in UNDEFINED):
            marks = [pytest.mark.sweep] * (n % 40 > 0)
            yield pytest.param(suite, name, id=Path(name).stem, marks=marks)


@pytest.mark.parametrize("suite", SUITES)
def test_the_suite_is_at_hand(suite):
    assert zipfile.is_zipfile(from_corpus(f"suites/{suite}"))


@pytest.mark.parametrize(("suite", "name"), list(models()))
def test_no_verdict_is_false(suite, name, litefit, accelerator, tmp_path):
    with zipfile.ZipFile(CORPUS / "suites" / suite) as archive:
        wanted = {name, name.replace(".tflite", ".npz")} & set(archive.namelist())
        archive.extractall(tmp_path, wanted)
    model = tmp_path / name
    result = litefit.rewrite(model, "--target", "mldrift", "--precision", "fp32")
    try:
        calls = reference(model, 0)
    except REFUSALS:
        calls = []
    for path, when in {result.path: "after", model: "before"}.items():
        if (said := result.verdict("mldrift", when)) not in ("full", "partial"):
            continue
        data = at_sizes_of(path.read_bytes(), calls[0]) if calls else path.read_bytes()
        run = accelerator.execute(data, "native", "fp32", calls)
        assert run.verdict in (said, "full") or (said, run.total_ops) == ("full", 0), run
        if run.outputs:
            tensors = CpuModel.on_any_kernels(data).runtime.get_tensor_details()
            is_quantised = any(tensor["quantization"][0] for tensor in tensors)
            allowed = QUANTISED_TOLERANCE if is_quantised else TOLERANCE
            assert worst_error(calls, run.outputs) <= allowed, run
