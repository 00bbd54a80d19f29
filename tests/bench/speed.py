"""In-process speed, against Python's ways and against the size of the graph. Needs TensorFlow."""

import sys
import tempfile
from functools import partial
from pathlib import Path

from tests.bench.measure import Cost, Scoreboard, measure, medians, rewrite_command
from tests.bench.models import many_lookups
from tests.kit import SHARED, Litefit, program


def main(folder: Path) -> None:
    board = Scoreboard()
    output = folder / "out.tflite"

    def litefit(model: Path) -> Cost:
        output.unlink(missing_ok=True)
        return measure(*rewrite_command(model, output))

    def python(job: str, model: Path) -> Cost:
        script = Path(__file__).with_name("python_baselines.py")
        return measure(sys.executable, script, job, model, output)

    bert = SHARED / "cases" / "gather" / "embedding_bert.tflite"
    (ours,) = medians(9, partial(litefit, bert))
    board.ratio("embedding_bert, against TensorFlow", ours.cpu, python("slices", bert).cpu, 1 / 300)

    visqol = SHARED / "models" / "visqol_lattice.tflite"
    ours, theirs = medians(5, partial(litefit, visqol), partial(python, "repack", visqol))
    board.ratio("visqol_lattice, against the object API", ours.cpu, theirs.cpu, 1 / 10)

    small, large = (many_lookups(folder / f"{ops}.tflite", ops) for ops in (1_000, 10_000))
    if Litefit(folder).rewrite(large).verdict("mldrift") != "full":
        raise RuntimeError("the large model was not fitted, so its time means nothing")
    start = partial(measure, program("litefit"), "--version")
    idle, few, many = medians(3, start, partial(litefit, small), partial(litefit, large))
    what = f"10,000 ops against 1,000, less {idle.cpu * 1e3:.0f} ms of start-up"
    board.ratio(what, many.cpu - idle.cpu, few.cpu - idle.cpu, 12)
    board.exit()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
