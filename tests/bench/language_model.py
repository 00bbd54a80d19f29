"""A .litertlm file that works as it comes, rewritten with each flag that is not lossy.

    python -m tests.bench.language_model CONTAINER

In LiteRT-LM, each result must give the original's greedy text on the CPU. In fp16 on the GPU it
must give the original's scores for that text, with no more dispatches. Scores stand in for the text
there, since on lavapipe one file decodes to several texts from run to run.
"""

import filecmp
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from tests.bench.measure import Scoreboard
from tests.kit import Litefit, verdict
from tests.kit.litert_lm import dispatches_per_token, greedy_text, token_scores

_TARGET = "litert-lm"
_PROMPT = "The capital of France is"
_TOKENS = 12
# Of a token's log probability.
_TOLERANCE = 0.05
_FLAGS = [
    "",
    "--exact-only",
    "--optimize",
    "--optimize --exact-only",
    "--require-full-gpu",
    "--pin-shapes",
    "--narrow-io",
    "--state-as-io",
    "--gather-strategy slices",
    "--gather-strategy one-hot",
    "--target mldrift-native",
    "--target mldrift-native --exact-only",
]


class _Behaviour(NamedTuple):
    text: str
    scores: npt.NDArray[np.float64]
    dispatches: float

    def __str__(self) -> str:
        return f"{self.dispatches:.0f} dispatches a token, {self.text!r}"


def _observe(container: Path) -> _Behaviour:
    text = greedy_text(container, "cpu", _PROMPT, _TOKENS)
    scores = token_scores(container, "fp16", _PROMPT, text)
    return _Behaviour(text, scores, dispatches_per_token(container, _PROMPT, text))


def main(container: Path, litefit: Litefit) -> None:
    board = Scoreboard()
    said, was = verdict(litefit.analyze(container), _TARGET), _observe(container)
    works = bool(was.text.strip()) and was.dispatches > 0
    board.check("as it comes", f"{said}, {was}", said == "full" and works)
    for flags in _FLAGS:
        result = litefit.rewrite(container, *flags.split())
        # LiteRT-LM goes by the ending.
        path = result.path.rename(result.path.with_suffix(".litertlm"))
        if filecmp.cmp(container, path, shallow=False):
            board.check(flags or "no flags", "unchanged", met=True)
        else:
            now = _observe(path)
            error = np.abs(now.scores - was.scores).max() if now.text == was.text else np.inf
            holds = bool(error <= _TOLERANCE) and now.dispatches <= was.dispatches
            board.check(flags or "no flags", f"{now}, scores within {error:.1e}", holds)
        path.unlink()
    board.exit()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Litefit(Path(folder)))
