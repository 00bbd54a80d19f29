"""A .litertlm file that works as it comes, rewritten with each flag that is not lossy.

    python -m tests.bench.language_model CONTAINER

In LiteRT-LM in fp16, each result must give the original's greedy text with no more dispatches.
"""

import filecmp
import sys
import tempfile
from pathlib import Path

from tests.bench.measure import Scoreboard
from tests.kit import Litefit, verdict
from tests.kit.litert_lm import dispatches_per_token, greedy_text

_TARGET = "litert-lm"
_PROMPT, _SEQUEL = "The capital of France is", " Paris, which lies on the Seine."
_TOKENS = 12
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
    "--target mldrift-native",
    "--target mldrift-native --exact-only",
]


def _behaviour(container: Path) -> tuple[str, float]:
    text = greedy_text(container, "fp16", _PROMPT, _TOKENS)
    return text, dispatches_per_token(container, _PROMPT, _SEQUEL)


def main(container: Path, litefit: Litefit) -> None:
    board = Scoreboard()
    said = verdict(litefit.analyze(container), _TARGET)
    text, dispatches = _behaviour(container)
    figures = f"{said}, {dispatches:.0f} dispatches a token, {text!r}"
    board.check("as it comes", figures, said == "full" and bool(text.strip()) and dispatches > 0)
    for flags in _FLAGS:
        result = litefit.rewrite(container, *flags.split())
        # LiteRT-LM goes by the ending.
        path = result.path.rename(result.path.with_suffix(".litertlm"))
        if filecmp.cmp(container, path, shallow=False):
            board.check(flags or "no flags", "unchanged", met=True)
        else:
            own_text, own = _behaviour(path)
            figures = f"{own:.0f} dispatches a token, {own_text!r}"
            board.check(flags or "no flags", figures, own_text == text and own <= dispatches)
        path.unlink()
    board.exit()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Litefit(Path(folder)))
