"""A share of a sweep, for one process."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tests.kit import Accelerator
from tests.kit.accelerator import BuildName
from tests.sweep.case import Case
from tests.sweep.magnitudes import judge_magnitudes, scaled_case
from tests.sweep.promises import Outcome, judge
from tests.sweep.random_models import random_case
from tests.sweep.shader_models import shader_case
from tests.sweep.shrink import shrink


@dataclass(frozen=True)
class Sweep:
    builds: Sequence[BuildName]
    originals: bool = False
    magnitudes: bool = False
    shaders: bool = False
    target: str | None = None
    # A case that fails is shrunk and written here.
    keep: Path | None = None

    def try_cases(self, names: list[str]) -> list[Outcome]:
        """Each name is a seed or a kept model. Prints the faults."""
        with Accelerator() as accelerator:
            return [self._try_case(name, accelerator) for name in names]

    def _judged(self, case: Case, accelerator: Accelerator) -> Outcome:
        with tempfile.TemporaryDirectory() as folder:
            if self.magnitudes:
                return judge_magnitudes(case, Path(folder), accelerator, self.builds)
            return judge(case, Path(folder), accelerator, self.builds, self.originals)

    def _try_case(self, name: str, accelerator: Accelerator) -> Outcome:
        draw = scaled_case if self.magnitudes else shader_case if self.shaders else random_case
        case = draw(int(name)) if name.isdigit() else Case.load(Path(name))
        if self.target:
            case = case.for_target(self.target)
        outcome = self._judged(case, accelerator)
        for fault in outcome.faults:
            print(f"{name}: {fault.kind}: {fault.detail}", flush=True)
        if outcome.faults and self.keep:
            kind, _, needed = outcome.faults[0]
            narrow = replace(self, builds=needed, originals=self.originals and "before" in kind)

            def fails(smaller: Case) -> bool:
                return any(f.kind == kind for f in narrow._judged(smaller, accelerator).faults)

            self.keep.mkdir(parents=True, exist_ok=True)
            # A smaller model would need other ranges.
            (case if self.magnitudes else shrink(case, fails)).save(self.keep / Path(name).stem)
        return outcome
