"""Makes seeds for the container fuzzer: the bundled containers, small .task files, and models.

python container_seeds.py CASES FOLDER
"""

import io
import sys
import zipfile
from pathlib import Path

_MAX_MODEL_BYTES = 2500


def task(entries: dict[str, bytes], lead: int = 0, zip64: bool = False) -> bytes:
    file = io.BytesIO(bytes(lead))
    with zipfile.ZipFile(file, "a") as archive:
        for name, data in entries.items():
            with archive.open(name, "w", force_zip64=zip64) as entry:
                entry.write(data)
    return file.getvalue()


def main(cases: Path, folder: Path) -> None:
    files = sorted(cases.glob("*/*.tflite"))
    models = [path.read_bytes() for path in files if path.stat().st_size <= _MAX_MODEL_BYTES][::8]
    seeds = [path.read_bytes() for path in sorted((cases / "containers").iterdir())]
    for n, model in enumerate(models):
        inner = task({"a.tflite": model, "labels.txt": b"cat"}, lead=4 * (n % 2), zip64=n % 3 == 0)
        seeds += [model, inner, task({"inner.task": inner, "TF_LITE_B": models[n - 1]})]
    folder.mkdir(parents=True, exist_ok=True)
    for n, seed in enumerate(seeds):
        (folder / str(n)).write_bytes(seed)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
