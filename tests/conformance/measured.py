"""How each model at hand ends, as last measured. The tests hold every model to its row.

python -m tests.conformance.measured [NAME...]     measures again, and rewrites those rows
"""

import csv
import sys
import tempfile
from pathlib import Path

from litefit.verify.seeded import seeded_calls
from tests.kit import CASES, CORPUS, Accelerator, CpuModel, Litefit, Rewritten
from tests.kit.accelerator import BUILDS, PRECISIONS, gpu_call
from tests.kit.gpu_job import Precision
from tests.kit.reference import worst_error

TABLE = CASES / "measured.tsv"
# A model whose weights lie in another file runs only in test_harm.py.
SMALL = sorted(model for model in CASES.rglob("*.tflite") if not model.with_suffix(".bin").exists())
REAL = sorted((CORPUS / "models").glob("*.tflite"))


def name_of(model: Path) -> str:
    return f"{model.parent.name}/{model.stem}"


def rows() -> dict[str, dict[str, str]]:
    with TABLE.open() as file:
        return {row["model"]: row for row in csv.DictReader(file, delimiter="\t")}


def ending(result: Rewritten) -> dict[str, str]:
    """Of a rewrite with no flags."""
    verdicts = {target: result.verdict(target) for target in ("mldrift", "classic")}
    return {"changed": "yes" if result.rewrites else "no", **verdicts}


def error_on_gpu(model: Path, precision: Precision, accelerator: Accelerator) -> float:
    """The relative L2 error of the worse build, against the CPU."""
    cpu = CpuModel.on_any_kernels(model)
    calls = [gpu_call(cpu, call) for entry in cpu.entries for call in seeded_calls(cpu, entry, 2)]
    runs = [accelerator.execute(model.read_bytes(), build, precision, calls) for build in BUILDS]
    return max(worst_error(calls, run.outputs) for run in runs if not run.unchecked)


def measure(model: Path, litefit: Litefit, accelerator: Accelerator) -> dict[str, str]:
    """An error is given only where a result that is called right is past the usual tolerance."""
    row = {"model": name_of(model), **ending(litefit.rewrite(model))}
    for precision in PRECISIONS:
        result = litefit.rewrite(model, "--target", "mldrift", "--precision", precision)
        real = accelerator.run(result.path, precision).verdict
        is_past = real == "wrong" != result.verdict("mldrift")
        error = is_past and error_on_gpu(result.path, precision, accelerator)
        row[f"{precision}_error"] = f"{error:.2g}" if is_past else ""
    return row


def main() -> None:
    table, names = rows(), sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder, Accelerator() as accelerator:
        for model in (model for model in SMALL + REAL if not names or model.stem in names):
            table[name_of(model)] = measure(model, Litefit(Path(folder)), accelerator)
    with TABLE.open("w") as file:
        columns = list(next(iter(table.values())))
        writer = csv.DictWriter(file, columns, delimiter="\t", lineterminator="\n")
        writer.writeheader()
        writer.writerows(row for _, row in sorted(table.items()))


if __name__ == "__main__":
    main()
