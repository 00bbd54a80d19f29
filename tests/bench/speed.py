"""In-process speed, against Python's ways and against the size of the graph. Needs TensorFlow."""

import sys
import tempfile
from functools import partial
from pathlib import Path

from tests.bench.measure import Cost, Scoreboard, measure, rewrite_command, without_start_up
from tests.bench.models import many_lookups, wide_concatenation
from tests.kit import CORPUS, Litefit
from tests.kit.processes import run


def main(folder: Path) -> None:
    board = Scoreboard()
    output = folder / "out.tflite"

    def litefit(model: Path, *flags: str) -> Cost:
        output.unlink(missing_ok=True)
        return measure(*rewrite_command(model, output, *flags))

    def python(job: str, model: Path) -> float:
        script = Path(__file__).with_name("python_baselines.py")
        return float(run(sys.executable, script, job, model, output).split()[-1])

    bert = CORPUS / "cases" / "gather" / "embedding_bert.tflite"
    (ours,) = without_start_up(9, partial(litefit, bert))
    board.ratio("embedding_bert, against TensorFlow", ours, python("slices", bert), 1 / 300)

    visqol = CORPUS / "models" / "visqol_lattice.tflite"
    (ours,) = without_start_up(5, partial(litefit, visqol, "--pin-shapes"))
    board.ratio("visqol_lattice, against the object API", ours, python("repack", visqol), 1 / 20)

    small, large = (many_lookups(folder / f"{ops}.tflite", ops) for ops in (1_000, 10_000))
    if Litefit(folder).rewrite(large).verdict("mldrift") != "full":
        raise RuntimeError("the large model was not fitted, so its time means nothing")
    few, many = without_start_up(5, partial(litefit, small), partial(litefit, large))
    board.ratio("10,000 ops against 1,000", many, few, 12)

    narrow, wide = (wide_concatenation(folder / f"{n}_in.tflite", n) for n in (1_000, 10_000))
    few, many = without_start_up(9, partial(litefit, narrow), partial(litefit, wide))
    board.ratio("one op with 10,000 inputs against 1,000", many, few, 12)
    board.exit()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
