"""Runs a real litefit-server on free loopback ports."""

import json
import re
import signal
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

from tests.kit.paths import program

T = TypeVar("T")

PATIENCE_SECONDS = 60
ANY_PORT = "127.0.0.1:0"


def wait_for(condition: Callable[[], T | None], what: str, seconds: float = PATIENCE_SECONDS) -> T:
    """Polls until `condition` gives something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.02)
    return result


def fetch(url: str) -> str:
    """A page on this machine, whatever proxy the environment names."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(url, timeout=PATIENCE_SECONDS) as page:
        return str(page.read().decode())


class Server:
    """A context manager. On leaving, the server must stop cleanly unless it was killed."""

    def __init__(
        self, *flags: str | Path, binary: Path | None = None, prefix: Sequence[str] = ()
    ) -> None:
        """`prefix` is a command that runs the server, such as prlimit."""
        self._folder = tempfile.TemporaryDirectory(prefix="litefit-server-")
        self._log = Path(self._folder.name) / "log"
        ports = [
            f"{flag}={ANY_PORT}" for flag in ("--listen", "--metrics-listen") if flag not in flags
        ]
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [*prefix, binary or program("litefit-server"), *ports, *flags], stderr=log
            )
        wait_for(lambda: self.events("listening") or self.process.poll() is not None, "the server")
        if not self.events("listening"):
            raise RuntimeError(f"the server did not start: {self._log.read_text()}")
        (started,) = self.events("listening")
        self.address: str = started["listen"]
        self.metrics_address: str = started.get("metrics_listen", "")
        self.health_address: str = started.get("health_listen", "")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # The second signal cuts the drain short.
        self.process.send_signal(signal.SIGTERM)
        self.process.send_signal(signal.SIGINT)
        try:
            status = self.process.wait(PATIENCE_SECONDS)
        finally:
            self.process.kill()
        log = self._log.read_text()
        self._folder.cleanup()
        if status not in (0, -signal.SIGKILL):
            raise RuntimeError(f"the server ended with status {status}: {log[-2000:]}")

    def events(self, name: str) -> list[dict[str, Any]]:
        """The log's lines of one kind, such as "call". Every line must be JSON."""
        lines = map(json.loads, self._log.read_text().split("\n")[:-1])
        return [line for line in lines if line["event"] == name]

    def metrics_page(self) -> str:
        return fetch(f"http://{self.metrics_address}/metrics")

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the series that have these labels. There must be one."""
        series = re.findall(rf"^{name}(\{{.*\}})? (\S+)$", self.metrics_page(), re.MULTILINE)
        wanted = [f'{key}="{value}"' for key, value in labels.items()]
        values = [float(value) for have, value in series if all(w in have for w in wanted)]
        if not values:
            raise KeyError(f"no series {name} {labels}")
        return sum(values)

    def memory(self, field: str = "VmRSS") -> int:
        """Bytes now, or at the peak for "VmHWM"."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split(f"{field}:")[1].split()[0]) * 1024

    def cpu_seconds(self) -> float:
        return self.metric("process_cpu_seconds_total")
