"""What a rewrite with no flags costs: time on this CPU, bytes, and the accelerator's dispatches.

    python -m tests.bench.prices MODEL...

A result that mends a FAILS or a WRONG is listed, but may cost more.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

from litefit.verify.isolation import isolated
from litefit.verify.timing import in_turns
from tests.bench.measure import Scoreboard
from tests.kit import CpuModel, Litefit, seeded_calls
from tests.kit.gpu_cost import measure

TARGETS = ("mldrift", "classic")
# Less than this is the time of the call itself.
LEAST_SECONDS = 20e-6


def cpu_seconds(original: Path, result: Path) -> list[float]:
    models = [CpuModel(original), CpuModel(result)]
    call = next(iter(seeded_calls(models[0], models[0].entries[0], 1)))
    return in_turns([partial(model.run, call.feed, call.entry) for model in models])


def excesses(model: Path, result: Path, was_full: bool) -> list[str]:
    found = []
    before, after = model.stat().st_size, result.stat().st_size
    if after - before > max(before / 20, 10_000):
        found.append(f"{before:,} -> {after:,} bytes")
    times = isolated(partial(cpu_seconds, model, result), 300).value
    if times and times[1] - times[0] > max(times[0] / 2, LEAST_SECONDS):
        found.append(f"{1e3 * times[0]:.3f} -> {1e3 * times[1]:.3f} ms on the CPU")
    was, now = (measure(model), measure(result)) if was_full else (None, None)
    if was and now and now.dispatches > 1.1 * was.dispatches:
        found.append(f"{was.dispatches} -> {now.dispatches} dispatches")
    return found


def main(models: list[Path], litefit: Litefit) -> None:
    board, changed = Scoreboard(), 0
    for model in models:
        result = litefit.rewrite(model, "--no-advice")
        verdicts = [result.verdict(target, "before") for target in TARGETS]
        changed += bool(result.rewrites)
        if result.rewrites and (found := excesses(model, result.path, verdicts[0] == "full")):
            mends = bool({"fails", "wrong"} & set(verdicts))
            what = f"{model.stem}, {'/'.join(verdicts)}"
            board.check(what, ", ".join(found), mends)
        result.path.unlink()
    board.check("models that change", f"{changed} of {len(models)}", changed > 0)
    board.exit()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main([*map(Path, sys.argv[1:])], Litefit(Path(name)))
