"""Looks for a false verdict or for harm, with no flags, on hard inputs.

    python -m tests.sweep.hunt chains 2 [--sample N]    each chain and diamond of 2 steps
    python -m tests.sweep.hunt pieces 0:100 MODEL...    seeds 0 to 99 of each model

Prints each fault, then the totals. Exits 1 if there is a fault.
"""

import argparse
import hashlib
import itertools
import random
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from tests.kit import Accelerator, CpuModel, Litefit
from tests.kit.accelerator import BuildName
from tests.kit.cli import Refused
from tests.kit.interpreter import REFUSALS
from tests.kit.reference import at_sizes_of
from tests.sweep.chains import Shape, is_valid, model_of, shapes
from tests.sweep.extremes import Trial, trials
from tests.sweep.file_features import FEATURES, with_feature
from tests.sweep.pieces import piece

_SIDE_BY_SIDE = 24
_OPEN_BATCH = "open batch"
# One is drawn for each model.
_FEATURES = [*FEATURES, _OPEN_BATCH, *[""] * 5]


class Hunt:
    def __init__(self, folder: Path, accelerator: Accelerator, build: BuildName = "native") -> None:
        self._folder, self._accelerator, self._build = folder, accelerator, build
        self.counts: Counter[str] = Counter()

    def _miss(self, data: bytes, build: BuildName, asked: list[Trial], said: str = "") -> str:
        calls = [trial.call for trial in asked]
        run = self._accelerator.execute(at_sizes_of(data, calls[0]), build, "fp32", calls)
        if run.error or (said == "full" != run.verdict):
            return str(run)
        pairs = zip(asked, run.outputs, strict=False)
        return ", ".join(trial.name for trial, got in pairs if trial.misses(got))

    def judge(self, data: bytes, batch: int = 0) -> tuple[str, str]:
        """The result's verdict, and its fault if it has one. Raises one of REFUSALS if the CPU does
        not run the original."""
        asked = trials(data, batch)
        (model := self._folder / "model.tflite").write_bytes(data)
        try:
            result = Litefit(self._folder).rewrite(model)
        except Refused as error:
            return "", f"refused: {error.message}"
        said, new = result.verdict("mldrift"), result.path.read_bytes()
        if new != data:
            cpu = CpuModel(new)
            if off := [trial.name for trial in asked if trial.misses(cpu.run(trial.call.feed))]:
                return said, f"harm on the CPU: {', '.join(off)}"
        if said in ("full", "partial") and (miss := self._miss(new, self._build, asked, said)):
            return said, f"false {said.upper()}: {miss}"
        miss = self._miss(new, "android-opengl", asked) if new != data else ""
        if miss and not self._miss(data, "android-opengl", asked):
            return said, f"harm on OpenGL: {miss}"
        return said, ""

    def group(self, group: Sequence[Shape], feature: str) -> Iterator[str]:
        """Halves a group until it ends FULL with no fault, since one shape can hide another."""
        data = model_of(group, -1 if feature == _OPEN_BATCH else 1)
        data = with_feature(data, feature) if feature in FEATURES else data
        try:
            said, fault = self.judge(data, 3 * (feature == _OPEN_BATCH))
        except REFUSALS:
            said, fault = "not run by the CPU", ""
        if len(group) > 1 and (fault or said != "full"):
            for half in (group[: len(group) // 2], group[len(group) // 2 :]):
                yield from self.group(half, feature)
            return
        self.counts[said] += len(group)
        if fault:
            yield f"{group[0]} {feature}: {fault}"

    def chains(self, found: Iterable[Shape]) -> Iterator[str]:
        rng, rest = random.Random(0), filter(is_valid, found)
        while group := list(itertools.islice(rest, _SIDE_BY_SIDE)):
            yield from self.group(group, rng.choice(_FEATURES))

    def pieces(self, models: Sequence[Path], seeds: range) -> Iterator[str]:
        """A piece that was seen before is left out."""
        seen = set()
        for path, seed in itertools.product(models, seeds):
            data = piece(path, seed)
            if data is None or (digest := hashlib.sha256(data).digest()) in seen:
                continue
            seen.add(digest)
            feature = random.Random(seed).choice(_FEATURES)
            try:
                said, fault = self.judge(
                    with_feature(data, feature) if feature in FEATURES else data
                )
            except REFUSALS:
                said, fault = "not run by the CPU", ""
            self.counts[said] += 1
            if fault:
                yield f"{path.stem} {seed} {feature}: {fault}"


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("kind", choices=["chains", "pieces"])
    parser.add_argument("which", help="the number of steps, or FIRST:END of the seeds")
    parser.add_argument("models", nargs="*", type=Path)
    parser.add_argument("--sample", type=int, help="so many chains, drawn at random")
    parser.add_argument("--build", choices=["native", "web"], default="native")
    args = parser.parse_args()
    faults = 0
    with tempfile.TemporaryDirectory() as folder, Accelerator() as accelerator:
        hunt = Hunt(Path(folder), accelerator, args.build)
        if args.kind == "pieces":
            found = hunt.pieces(args.models, range(*map(int, args.which.split(":"))))
        else:
            every = list(shapes(int(args.which)))
            found = hunt.chains(
                random.Random(0).sample(every, args.sample) if args.sample else every
            )
        for fault in found:
            faults += 1
            print(fault, flush=True)
    print(f"{hunt.counts.total()} graphs, {faults} with a fault; results: {dict(hunt.counts)}")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
