"""Rewrites random graphs, and holds each result to the promises on the real runtimes.

    python -m tests.sweep 0:1000 [--jobs 2] [--keep DIR]     seeds 0 to 999
    python -m tests.sweep DIR/17.tflite ...                  cases that were kept

Prints each fault, then the totals. Exits 1 if there is a fault.
"""

import argparse
import multiprocessing
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.kit.accelerator import BUILDS, TARGET_OF
from tests.sweep.worker import Sweep

_CASES_PER_SHARE = 50


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m tests.sweep", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("cases", nargs="+", help="a seed, a range of them, or a kept model")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="shrink each failure, and write it here")
    parser.add_argument("--cpu-only", action="store_true", help="leave out the GPU; much quicker")
    parser.add_argument("--build", choices=TARGET_OF, help="ask only this runtime")
    parser.add_argument(
        "--originals", action="store_true", help="run every original on the GPU too"
    )
    parser.add_argument(
        "--magnitudes",
        action="store_true",
        help="scale the inputs by 1e-6 to 1e4, and look for NaN in fp16",
    )
    parser.add_argument(
        "--shaders", action="store_true", help="draw float graphs with a batch of 1, for OpenGL"
    )
    parser.add_argument("--target", help="rewrite for these, whatever targets a case has")
    return parser.parse_args()


def _names(argument: str) -> list[str]:
    first, _, end = argument.partition(":")
    return [str(seed) for seed in range(int(first), int(end))] if end.isdigit() else [argument]


def _agreement(title: str, pairs: Counter[tuple[str, str]]) -> str:
    same = sum(count for (said, real), count in pairs.items() if said == real)
    table = ", ".join(f"{said}/{real} {count}" for (said, real), count in sorted(pairs.items()))
    return f"{title}: {same} of {pairs.total()} verdicts agree (report/runtime: {table})"


def main() -> int:
    args = _parse()
    names = [name for argument in args.cases for name in _names(argument)]
    size = min(_CASES_PER_SHARE, -(-len(names) // args.jobs))
    shares = [names[first : first + size] for first in range(0, len(names), size)]
    builds = () if args.cpu_only else [args.build] if args.build else BUILDS
    work = Sweep(
        builds, args.originals, args.magnitudes, args.shaders, args.target, args.keep
    ).try_cases
    with ProcessPoolExecutor(args.jobs, multiprocessing.get_context("spawn")) as pool:
        outcomes = [outcome for share in pool.map(work, shares) for outcome in share]
    failed = sum(bool(outcome.faults) for outcome in outcomes)
    print(f"{len(names)} graphs, {sum(o.changed for o in outcomes)} changed, {failed} with a fault")
    if builds and args.magnitudes:
        pairs = sorted(Counter(o.after for o in outcomes if o.after).items())
        print(", ".join(f"{said} and {real}: {count}" for (said, real), count in pairs))
    elif builds:
        print(_agreement("Results", Counter(o.after for o in outcomes if o.after)))
    if builds and args.originals:
        print(_agreement("Originals", Counter(o.before for o in outcomes if o.before)))
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
