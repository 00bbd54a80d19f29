"""Prints, for a folder of models, the ops on the GPU before and after a rewrite, and its CPU cost.

    python -m tests.bench.placement_table FOLDER [--seconds S] [-- FLAGS FOR litefit rewrite]

The last column is the inference time of the result over that of the original, on LiteRT's CPU
interpreter with its default settings. The two run in turns on the same seeded inputs, and each
counts with its fastest turn. Exits 1 if the median ratio is above 1.1, or the worst above 2.
"""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from tests.kit import Call, CpuModel, Litefit, Report, seeded_calls
from tests.kit.interpreter import REFUSALS
from tests.kit.same_outputs import fitted

MAX_MEDIAN, MAX_WORST = 1.1, 2.0
MIN_TURNS = 5
TURN_SECONDS = 0.002


def _invoker(model: CpuModel, call: Call) -> Callable[[], object]:
    """Runs the model on `call` again, without the cost of feeding it from Python."""
    model.run(fitted(call.feed, model.inputs(call.entry)), call.entry)
    if call.entry is None:
        return model.runtime.invoke  # type: ignore[no-any-return]
    runner = model.runtime.get_signature_runner(call.entry)
    return lambda: runner._interpreter_wrapper.Invoke(runner._subgraph_index)


def _fastest(invokers: list[Callable[[], object]], seconds: float) -> list[float]:
    def turn(invoke: Callable[[], object], repeats: int) -> float:
        start = time.process_time()
        for _ in range(repeats):
            invoke()
        return (time.process_time() - start) / repeats

    repeats = max(1, round(TURN_SECONDS / max(turn(invokers[0], 3), 1e-6)))
    turns: list[list[float]] = []
    deadline = time.monotonic() + seconds
    while len(turns) < MIN_TURNS or time.monotonic() < deadline:
        turns.append([turn(invoke, repeats) for invoke in invokers])
    return [min(times) for times in zip(*turns, strict=True)]


def cpu_ratio(original: Path, result: Path, seconds: float) -> float | None:
    """Over one call of every signature that the result has. None if the original does not run."""
    try:
        before = CpuModel(original, xnnpack=True)
        calls = [seeded_calls(before, entry, 1)[0] for entry in before.entries]
    except REFUSALS:
        return None
    after = CpuModel(result, xnnpack=True)
    times = [
        _fastest([_invoker(before, call), _invoker(after, call)], seconds / len(calls))
        for call in calls
        if call.entry in after.entries
    ]
    return sum(new for _, new in times) / sum(old for old, _ in times)


def _standing(assessment: Report) -> str:
    split = f"{assessment['gpu_ops']}/{assessment['total_ops']}"
    words = {"VERDICT_FULL": f"**{split}**", "VERDICT_FAILS": "fails", "VERDICT_WRONG": "wrong"}
    return words.get(assessment["verdict"], split)


def _print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seconds", type=float, default=1.0, help="of timing, for each model")
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    args = parser.parse_args(sys.argv[1:split])
    models = sorted(args.folder.rglob("*.tflite"))
    if not models:
        parser.error(f"no .tflite files in {args.folder}")

    ratios = []
    with tempfile.TemporaryDirectory() as scratch:
        litefit = Litefit(Path(scratch))
        for model in models:
            result = litefit.rewrite(model, *sys.argv[split + 1 :])
            targets = result.report["targets"]
            if model == models[0]:
                columns = [
                    f"`{t['target']}` {when}" for t in targets for when in ("before", "after")
                ]
                _print_row("Model", *columns, "CPU time")
                _print_row("---", *["---:"] * (len(columns) + 1))
            if result.path.read_bytes() == model.read_bytes():
                cost = "unchanged"
            elif (ratio := cpu_ratio(model, result.path, args.seconds)) is None:
                cost = "does not run"
            else:
                ratios.append(ratio)
                cost = f"{ratio:.2f}"
            splits = [_standing(t[when]) for t in targets for when in ("before", "after")]
            _print_row(model.stem, *splits, cost)

    if not ratios:
        return 0
    median, worst = statistics.median(ratios), max(ratios)
    print(f"\nCPU time of {len(ratios)} changed models: median {median:.2f}, worst {worst:.2f}.")
    return 0 if median <= MAX_MEDIAN and worst <= MAX_WORST else 1


if __name__ == "__main__":
    sys.exit(main())
