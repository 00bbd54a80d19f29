"""The analyzer against what the real runtimes were recorded to do, in fp32."""

import csv
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.kit import CASES, REPO, assessment, verdict

VERDICTS = REPO / "tests" / "verdicts"
TARGETS = ["mldrift", "classic"]

# Recorded as full, and flagged all the same.
LUCKY = {
    "mldrift": {
        "g_broadcast_as_mul.tflite",  # The misplaced constant is all ones.
        "h_topk_rank2.tflite",  # Neither of the two unseen values was among the largest.
    },
    "classic": {
        "a_rt1x9x7_ax2_one_rtidx.tflite",  # Both read past their indices without a crash.
        "a_rt1x9x7_ax2_rtidx.tflite",
    },
}


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


@pytest.mark.parametrize("target", TARGETS)
def test_recorded_verdicts_and_splits(litefit, tmp_path, target):
    with zipfile.ZipFile(VERDICTS / f"{target}.zip") as archive:
        archive.extractall(tmp_path)

    def agrees(row):
        report = litefit.analyze(tmp_path / row["model"], "--target", target, "--precision", "fp32")
        found = assessment(report, target)
        split = [str(found["gpu_ops"]), str(found["total_ops"])]
        if row["verdict"] == "partial" and split != [row["gpu_ops"], row["total_ops"]]:
            return False
        expected = "wrong" if row["model"] in LUCKY[target] else row["verdict"]
        return verdict(report, target) == expected

    recorded = rows(VERDICTS / f"{target}.tsv")
    assert len(recorded) > 300
    with ThreadPoolExecutor(2) as pool:
        agreements = list(pool.map(agrees, recorded))
    assert [row["model"] for row, ok in zip(recorded, agreements, strict=True) if not ok] == []


def test_cases(litefit):
    # The few cases that are too large for the repository are listed, but absent.
    recorded = [row for row in rows(CASES / "verdicts.tsv") if (CASES / row["model"]).exists()]
    assert len(recorded) > 30
    for row in recorded:
        report = litefit.analyze(CASES / row["model"], "--precision", "fp32")
        assert [verdict(report, t) for t in TARGETS] == [row[t] for t in TARGETS], row["model"]


def test_real_models_split_as_on_the_accelerator(litefit, shared):
    recorded = {row["file"]: row["mldrift_gpu_ops"] for row in rows(shared / "models/INDEX.tsv")}
    assert recorded
    for name, split in recorded.items():
        report = litefit.analyze(shared / "models" / name, "--target", "mldrift")
        found = assessment(report, "mldrift")
        fails = verdict(report, "mldrift") == "fails"
        assert ("fails" if fails else f"{found['gpu_ops']}/{found['total_ops']}") == split, name
