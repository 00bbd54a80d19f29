"""The pip package, run from its sources over the built program."""

import os
import subprocess
import sys
from pathlib import Path

from tests.kit.native_build import lavapipe_variables
from tests.kit.paths import REPO, program

TIMEOUT_SECONDS = 1800


def environment(gpu: bool = True) -> dict[str, str]:
    """Without `gpu`, Vulkan has no driver."""
    return {
        **{name: value for name, value in os.environ.items() if name != "LITEFIT_SERVER"},
        **(lavapipe_variables() if gpu else {"VK_ICD_FILENAMES": os.devnull}),
        "LITEFIT_PROGRAM": str(program("litefit")),
        "PYTHONPATH": str(REPO / "client" / "python"),
    }


def verify(*words: str | Path, gpu: bool = True) -> subprocess.CompletedProcess[str]:
    """Its output comes as one line, with single spaces."""
    done = subprocess.run(
        [sys.executable, "-m", "litefit", "verify", *words],
        capture_output=True,
        text=True,
        env=environment(gpu),
        timeout=TIMEOUT_SECONDS,
    )
    done.stdout = " ".join(done.stdout.split())
    return done
