"""Looks for a false verdict or for harm, with no flags, on hard inputs.

    python -m tests.sweep.hunt chains 3                 each chain and diamond of 3 ops
    python -m tests.sweep.hunt detours 2                the same, with the steps of detours.py too
    python -m tests.sweep.hunt pieces 0:100 MODEL...    seeds 0 to 99 of each model

Prints each fault, then the totals. Exits 1 if there is a fault.
"""

import argparse
import itertools
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TextIO

from tests.kit import Accelerator
from tests.sweep.chains import STEPS, Shape, shapes
from tests.sweep.judge import TARGET_OF, Fault, Judge
from tests.sweep.pieces import piece
from tests.sweep.steps import OPS
from tests.sweep.subjects import Subject, drawn, rewrite

# Beyond this, the time that a runtime takes to start grows faster than the model.
_CHAINS_AT_ONCE = 160
_PIECES_AT_ONCE = 8


def of_shapes(found: Iterable[Shape]) -> Iterator[Subject]:
    return (drawn(str(shape), data) for shape in found if (data := shape.model()))


def of_pieces(models: Sequence[Path], seeds: range) -> Iterator[Subject]:
    """A piece that was seen before is left out."""
    seen = set()
    for path, seed in itertools.product(models, seeds):
        if (data := piece(path, seed)) and hash(data) not in seen:
            seen.add(hash(data))
            yield drawn(f"{path.stem} {seed}", data)


def hunt(judge: Judge, subjects: Iterator[Subject], at_once: int, memo: TextIO) -> Iterator[Fault]:
    """`memo` lists the subjects that have passed. One with the same result is not run again."""
    memo.seek(0)
    passed, waiting = set(memo.read().split()), list[Subject]()
    while True:
        rewrite(batch := list(itertools.islice(subjects, at_once)))
        fresh = [subject for subject in batch if subject.digest() not in passed]
        judge.counts["passed before"] += len(batch) - len(fresh)
        waiting += fresh
        if batch and len(waiting) < at_once // 2:
            continue
        faults = list(judge.faults(waiting))
        yield from faults
        memo.writelines(f"{s.digest()}\n" for s in waiting if all(s is not f[0] for f in faults))
        memo.flush()
        waiting = []
        if not batch:
            return


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("kind", choices=["chains", "detours", "pieces"])
    parser.add_argument("which", help="the number of steps, or FIRST:END of the seeds")
    parser.add_argument("models", nargs="*", type=Path)
    parser.add_argument("--build", choices=TARGET_OF, default="native")
    parser.add_argument("--share", default="0/1", help="K/N: the Kth of N equal shares of chains")
    parser.add_argument(
        "--memo", type=Path, default=Path(os.devnull), help="a file of what passed on this build"
    )
    return parser.parse_args()


def main() -> int:
    args = _parse()
    # Each shader runs a few times on a few numbers, so compiling it is all the work.
    os.environ |= {"GALLIVM_PERF": "nopt", "LP_NUM_THREADS": "0"}
    if args.kind == "pieces":
        seeds = range(*map(int, args.which.split(":")))
        subjects, at_once = of_pieces(args.models, seeds), _PIECES_AT_ONCE
    else:
        share, shares = map(int, args.share.split("/"))
        every = enumerate(shapes(int(args.which), OPS if args.kind == "chains" else STEPS))
        own = (shape for n, shape in every if n // _CHAINS_AT_ONCE % shares == share)
        subjects, at_once = of_shapes(own), _CHAINS_AT_ONCE
    faults = 0
    with Accelerator() as accelerator, args.memo.open("a+") as memo:
        judge = Judge(accelerator, args.build)
        for fault in hunt(judge, subjects, at_once, memo):
            faults += 1
            print(fault, flush=True)
    print(f"{judge.counts.total()} graphs, {faults} faults; results: {dict(judge.counts)}")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
