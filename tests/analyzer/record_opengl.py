"""Writes tests/verdicts/opengl.tsv: what release 2.16 on OpenGL does with the models beside it.

python -m tests.analyzer.record_opengl
"""

import csv
import zipfile

from tests.kit import REPO, Accelerator

VERDICTS = REPO / "tests" / "verdicts"
ARCHIVES = ("classic", "classic_more", "mldrift")


def main() -> None:
    with Accelerator() as accelerator, (VERDICTS / "opengl.tsv").open("w") as file:
        table = csv.writer(file, delimiter="\t", lineterminator="\n")
        table.writerow(["archive", "model", "verdict", "gpu_ops", "total_ops"])
        for name in ARCHIVES:
            with zipfile.ZipFile(VERDICTS / f"{name}.zip") as archive:
                for model in sorted(n for n in archive.namelist() if n.endswith(".tflite")):
                    run = accelerator.run(archive.read(model), "fp32", build="android-opengl")
                    print(name, model, " ".join(str(run).split()), flush=True)
                    if not run.unchecked:
                        table.writerow([name, model, run.verdict, run.gpu_ops, run.total_ops])


if __name__ == "__main__":
    main()
