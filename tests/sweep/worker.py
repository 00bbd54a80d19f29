"""A share of a sweep, for one process."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from tests.kit import Accelerator
from tests.kit.accelerator import BuildName
from tests.sweep.case import Case
from tests.sweep.promises import Outcome, judge
from tests.sweep.random_models import random_case
from tests.sweep.shrink import shrink


def _judged(
    case: Case, accelerator: Accelerator, builds: Sequence[BuildName], originals: bool
) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        return judge(case, Path(folder), accelerator, builds, originals)


def _try_case(
    name: str,
    accelerator: Accelerator,
    builds: Sequence[BuildName],
    originals: bool,
    keep: Path | None,
) -> Outcome:
    case = random_case(int(name)) if name.isdigit() else Case.load(Path(name))
    outcome = _judged(case, accelerator, builds, originals)
    for fault in outcome.faults:
        print(f"{name}: {fault.kind}: {fault.detail}", flush=True)
    if outcome.faults and keep:
        kind, _, needed = outcome.faults[0]

        def fails(smaller: Case) -> bool:
            found = _judged(smaller, accelerator, needed, originals and "before" in kind)
            return any(fault.kind == kind for fault in found.faults)

        keep.mkdir(parents=True, exist_ok=True)
        shrink(case, fails).save(keep / Path(name).stem)
    return outcome


def try_cases(
    names: list[str], builds: Sequence[BuildName], originals: bool, keep: Path | None
) -> list[Outcome]:
    """Each name is a seed or a kept model. Prints the faults. A case that fails is shrunk and
    written into `keep`."""
    with Accelerator() as accelerator:
        return [_try_case(name, accelerator, builds, originals, keep) for name in names]
