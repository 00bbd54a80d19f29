"""One headless Chromium that runs web/page.html, and the messages exchanged with that page."""

import contextlib
import json
import os
import queue
import shutil
import signal
import struct
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from tests.kit.paths import NODE_MODULES, WEB

# A JSON object, and the byte strings that go with it.
Message = tuple[dict[str, Any], list[bytes]]

_START_SECONDS = 120
_MIME = {".html": "text/html", ".js": "text/javascript", ".wasm": "application/wasm"}
_OFFLINE_FLAGS = [
    "--headless",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-extensions",
    "--disable-quic",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
_SOFTWARE_GPU_FLAGS = [
    "--enable-unsafe-webgpu",
    "--enable-unsafe-swiftshader",
    "--use-webgpu-adapter=swiftshader",
    "--disable-gpu-watchdog",
    "--disable-background-timer-throttling",
]
# LiteRT's wrapper lists only three element types, though the runtime under it takes these too.
_TYPE_LIST = b"var DATATYPES = Object.freeze(["
_MORE_TYPES = b"""
  {dtype: "bool", typedArrayConstructor: Uint8ClampedArray, elementType: ElementType.BOOL},
  {dtype: "int8", typedArrayConstructor: Int8Array, elementType: ElementType.INT8},
  {dtype: "int16", typedArrayConstructor: Int16Array, elementType: ElementType.INT16},
  {dtype: "int64", typedArrayConstructor: BigInt64Array, elementType: ElementType.INT64},"""


def chromium_command(profile: Path) -> list[str]:
    """The start of a command line for a headless Chromium that stays on loopback."""
    names = [os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    found = next(filter(None, map(shutil.which, names)), None)
    if found is None:
        raise FileNotFoundError("no Chromium on PATH: run tests/run.sh, or set CHROMIUM")
    # Chromium will not start its sandbox as root.
    sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []
    return [found, f"--user-data-dir={profile}", *_OFFLINE_FLAGS, *sandbox]


def _encode(header: dict[str, Any], blobs: Sequence[bytes]) -> bytes:
    parts = [json.dumps(header).encode(), *blobs]
    return b"".join(piece for part in parts for piece in (struct.pack("<I", len(part)), part))


def _decode(body: bytes) -> Message:
    parts, at = [], 0
    while at < len(body):
        (size,) = struct.unpack_from("<I", body, at)
        parts.append(body[at + 4 : at + 4 + size])
        at += 4 + size
    return json.loads(parts[0]), parts[1:]


class _Server(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.to_page: queue.Queue[bytes] = queue.Queue()
        self.from_page: queue.Queue[Message] = queue.Queue()
        self.files = {"/": WEB / "page.html", "/page.js": WEB / "page.js"}
        for file in (NODE_MODULES / "@litertjs").glob("*/*/*"):
            self.files[f"/{file.relative_to(NODE_MODULES)}"] = file


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # The browser may be killed at any time.
            super().handle()

    def do_GET(self) -> None:
        file = self.server.files.get(self.path)
        if file is None:
            self.send_error(404)
        else:
            body = file.read_bytes().replace(_TYPE_LIST, _TYPE_LIST + _MORE_TYPES)
            self._reply(body, {"Content-Type": _MIME[file.suffix], "Cache-Control": "max-age=3600"})

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/job":
            self._reply(self.server.to_page.get(), {})
        else:
            self.server.from_page.put(_decode(body))
            self._reply(b"", {})

    def _reply(self, body: bytes, headers: dict[str, str]) -> None:
        self.send_response(200)
        for name, value in {**headers, "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Keeps requests out of the tests' output."""


class Browser:
    def __init__(self) -> None:
        if not (NODE_MODULES / "@litertjs").is_dir():
            raise FileNotFoundError(f"no LiteRT in {NODE_MODULES}: run `npm ci` in {WEB}")
        self._profile = Path(tempfile.mkdtemp(prefix="litefit-chromium-"))
        command = chromium_command(self._profile) + _SOFTWARE_GPU_FLAGS
        self._server = _Server()
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        log = self._profile / "log"
        with log.open("wb") as sink:
            self._process = subprocess.Popen(
                [*command, f"http://127.0.0.1:{self._server.server_port}/"],
                stdin=subprocess.DEVNULL,
                stdout=sink,
                stderr=sink,
                start_new_session=True,
            )
        try:
            greeting, _ = self.receive(_START_SECONDS)
        except TimeoutError:
            greeting = {"error": log.read_text(errors="replace")[-2000:]}
        if "error" in greeting:
            self.close()
            raise OSError(f"LiteRT did not start in Chromium: {greeting['error']}")

    def send(self, header: dict[str, Any], blobs: Sequence[bytes]) -> None:
        self._server.to_page.put(_encode(header, blobs))

    def receive(self, seconds: float) -> Message:
        """Raises TimeoutError if the page is silent for that long, or the browser has gone."""
        for _ in range(int(seconds * 2) + 1):
            with contextlib.suppress(queue.Empty):
                return self._server.from_page.get(timeout=0.5)
            if self._process.poll() is not None:
                raise TimeoutError("Chromium exited")
        raise TimeoutError(f"no answer in {seconds:g} s")

    def close(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._server.to_page.put(b"")
        self._server.shutdown()
        self._server.server_close()
        shutil.rmtree(self._profile, ignore_errors=True)
