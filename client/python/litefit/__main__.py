"""The `litefit` command. All but `verify` is the compiled program's."""

import importlib.util
import os
import signal
import sys

from litefit.api import program

_NEEDS_EXTRA = (
    "litefit: verify needs LiteRT, which comes with the extra 'verify'. "
    "Run: pip install ai-edge-litert, or install litefit as 'litefit[verify]'"
)


def main() -> None:
    # Python handles or ignores these, and the program would inherit that.
    for number in (signal.SIGINT, signal.SIGPIPE):
        signal.signal(number, signal.SIG_DFL)
    if sys.argv[1:2] != ["verify"]:
        os.execv(program(), ["litefit", *sys.argv[1:]])
    if importlib.util.find_spec("ai_edge_litert") is None:
        print(_NEEDS_EXTRA, file=sys.stderr)
        sys.exit(2)
    from litefit.verify import command

    sys.exit(command.main(sys.argv[2:]))


if __name__ == "__main__":
    main()
