"""What the Python tests share: the CLI, a model builder, and LiteRT's real runtimes as judges."""

from litefit.verify.seeded import Call, seeded_calls
from tests.kit.accelerator import Accelerator, GpuRun
from tests.kit.builder import Graph, Tensor, build
from tests.kit.cli import Litefit, Report, Rewritten, assessment, verdict
from tests.kit.interpreter import Arrays, CpuModel
from tests.kit.paths import CASES, CORPUS, REPO, program
from tests.kit.same_outputs import Comparison, assert_same, same_outputs

__all__ = [
    "CASES",
    "CORPUS",
    "REPO",
    "Accelerator",
    "Arrays",
    "Call",
    "Comparison",
    "CpuModel",
    "GpuRun",
    "Graph",
    "Litefit",
    "Report",
    "Rewritten",
    "Tensor",
    "assert_same",
    "assessment",
    "build",
    "program",
    "same_outputs",
    "seeded_calls",
    "verdict",
]
