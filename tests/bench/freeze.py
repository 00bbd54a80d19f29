"""`litefit freeze` against TensorFlow's own freezing. Needs 2 GB of disk and 8 GB of memory."""

import sys
import tempfile
from pathlib import Path

from tests.bench.measure import Cost, Scoreboard, measure, medians, peak_memory
from tests.kit import program
from tests.kit.server import Server

TENSORFLOW = (sys.executable, "-m", "tests.bench.freeze_with_tensorflow")
ROW_BYTES = 4000


def compare(board: Scoreboard, folder: Path, table_bytes: int) -> None:
    model, output = folder / f"saved{table_bytes}", folder / "frozen.pb"
    measure(*TENSORFLOW, "save", model, str(table_bytes // ROW_BYTES))
    freeze = (program("litefit"), "freeze", model, "-o", output, "--server")

    def fresh(*command: str | Path) -> Cost:
        output.unlink(missing_ok=True)
        return measure(*command)

    ours, theirs = medians(
        3, lambda: fresh(*freeze, ""), lambda: fresh(*TENSORFLOW, "freeze", model, output)
    )
    what = f"a table of {table_bytes / 1e6:g} MB"
    board.ratio(f"{what}, CPU against TensorFlow", ours.cpu, theirs.cpu, 1 / 50)
    board.ratio(f"{what}, wall time against TensorFlow", ours.wall, theirs.wall, 1 / 50)

    allowed = 2 * table_bytes + 64e6
    board.memory(f"{what}, the peak in-process", peak_memory(*freeze, ""), allowed)
    with Server() as server:
        board.memory(f"{what}, the client's peak", peak_memory(*freeze, server.address), allowed)
        board.memory(f"{what}, the server's peak", server.memory("VmHWM"), allowed)


def main() -> None:
    board = Scoreboard()
    with tempfile.TemporaryDirectory() as folder:
        for table_bytes in (2_400_000, 500_000_000):
            compare(board, Path(folder), table_bytes)
    board.exit()


if __name__ == "__main__":
    main()
