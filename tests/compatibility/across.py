"""Runs a release's CLI against today's server, and today's CLI against its server.

python -m tests.compatibility.across RELEASE_BIN
"""

import sys
import tempfile
from pathlib import Path

from tests.bench.measure import Scoreboard
from tests.bench.models import large_lookup
from tests.kit import CASES
from tests.kit.paths import BIN
from tests.kit.processes import run
from tests.kit.server import Server


def main(release: Path, folder: Path) -> None:
    board = Scoreboard()
    small = CASES / "gather" / "embedding_ids_rank2.tflite"
    for client, server in ((release, BIN), (BIN, release)):
        what = "the old client" if client == release else "the old server"
        with Server(binary=server / "litefit-server") as running:
            at = f"--server={running.address}"
            board.check(what, "health", run(client / "litefit", "health", at) == "SERVING\n")
            for model in (small, large_lookup(folder / "large.tflite", 32 << 20)):
                remote, local = folder / "remote", folder / "local"
                run(client / "litefit", "analyze", model, at)
                run(client / "litefit", "rewrite", model, "-o", remote, "--target=mldrift", at)
                run(
                    server / "litefit",
                    "rewrite",
                    model,
                    "-o",
                    local,
                    "--target=mldrift",
                    "--server",
                    "",
                )
                board.check(
                    what,
                    model.name,
                    remote.read_bytes() == local.read_bytes() != model.read_bytes(),
                )
    board.exit()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(sys.argv[1]), Path(name))
