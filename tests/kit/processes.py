"""Other people's programs: finding them, running them, and giving them free ports."""

import contextlib
import os
import shutil
import socket
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tests.kit.paths import TOOLS


def tool(name: str) -> str:
    """A program's path."""
    found = shutil.which(name, path=f"{TOOLS}/bin:{os.environ['PATH']}:/usr/sbin")
    if found is None:
        raise FileNotFoundError(f"no {name}: run tests/run.sh")
    return str(found)


def run(*command: str | Path, **options: Any) -> str:
    """The output of a command that must succeed."""
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    if done.returncode != 0:
        raise RuntimeError(f"{command}: status {done.returncode}: {done.stdout}{done.stderr}")
    return str(done.stdout)


@contextlib.contextmanager
def running(*command: str | Path, env: Mapping[str, str] | None = None) -> Iterator[None]:
    """Keeps a program in the background. Its output shows if the test fails."""
    with subprocess.Popen(command, env={**os.environ, **(env or {})}) as process:
        try:
            yield
        finally:
            process.kill()


def free_address() -> str:
    """For a program that cannot pick a port and tell it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"
