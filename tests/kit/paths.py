"""Where things are. An environment variable overrides each place outside the sources."""

import os
from pathlib import Path

REPO = Path(__file__).resolve().parents[2]
# Small models, one pattern each.
CASES = REPO / "tests" / "cases"
# Real models, in models/, and cases too large to commit, in cases/. The folder may be absent.
CORPUS = Path(os.environ.get("LITEFIT_CORPUS", REPO / "corpus"))
# Where it is named, as in CI, a test that needs it fails without it. Elsewhere it is skipped.
CORPUS_IS_REQUIRED = "LITEFIT_CORPUS" in os.environ
BIN = Path(os.environ.get("LITEFIT_BIN", REPO / "build" / "bin"))
# Where tests/setup.sh puts the programs that Debian lacks.
TOOLS = Path(os.environ.get("LITEFIT_TOOLS", REPO / ".tools"))
LAVAPIPE = TOOLS / "vulkan"
MEDIAPIPE = TOOLS / "mediapipe"
OLD_LITERT = TOOLS / "litert-2.1"
OPENCL = TOOLS / "opencl"
ANDROID = TOOLS / "android"
# Mesa keeps it under 1 GB.
SHADER_CACHE = TOOLS / "shaders"
WEB = REPO / "tests" / "kit" / "web"
NODE_MODULES = Path(os.environ.get("LITEFIT_NODE_MODULES", WEB / "node_modules"))


def program(name: str) -> Path:
    """A built program, such as "litefit-server"."""
    path = BIN / name
    if not path.is_file():
        raise FileNotFoundError(f"{path} is not built: run tests/run.sh, or set LITEFIT_BIN")
    return path
