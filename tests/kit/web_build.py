"""The accelerator in LiteRT's npm package, in Chromium on SwiftShader."""

import threading
from base64 import b64decode, b64encode
from functools import cache
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from playwright.sync_api import Error, Page, Route

from tests.kit import browser
from tests.kit.gpu_job import TIMEOUT_SECONDS, Answer, GpuCall, Precision
from tests.kit.paths import NODE_MODULES, WEB

_WRAPPER = "@litertjs/core/dist/index.js"
# LiteRT's wrapper lists only three element types, though the runtime under it takes these too.
_TYPE_LIST = "var DATATYPES = Object.freeze(["
_MORE_TYPES = """
  {dtype: "bool", typedArrayConstructor: Uint8ClampedArray, elementType: ElementType.BOOL},
  {dtype: "int8", typedArrayConstructor: Int8Array, elementType: ElementType.INT8},
  {dtype: "int16", typedArrayConstructor: Int16Array, elementType: ElementType.INT16},
  {dtype: "int64", typedArrayConstructor: BigInt64Array, elementType: ElementType.INT64},"""


class _Files(SimpleHTTPRequestHandler):
    # A large model takes minutes to pass through the browser's debugging protocol.
    model = b""

    def do_POST(self) -> None:
        self.send_response(200)
        self.send_header("Content-Length", str(len(self.model)))
        self.end_headers()
        self.wfile.write(self.model)

    def translate_path(self, path: str) -> str:
        self.directory = str(NODE_MODULES if path.startswith("/@") else WEB)
        return super().translate_path(path)

    def log_message(self, format: str, *args: Any) -> None:
        """Keeps requests out of the tests' output."""


@cache
def _origin() -> str:
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Files)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def _with_more_types(route: Route) -> None:
    script = (NODE_MODULES / _WRAPPER).read_text().replace(_TYPE_LIST, _TYPE_LIST + _MORE_TYPES)
    route.fulfill(body=script, content_type="text/javascript")


def _describe(call: GpuCall) -> dict[str, Any]:
    inputs = [
        {
            "name": k,
            "dtype": a.dtype.name,
            "shape": a.shape,
            "data": b64encode(a.tobytes()).decode(),
        }
        for k, a in call.feed.items()
    ]
    return {"entry": call.entry, "inputs": inputs, "outputs": list(call.like)}


class WebBuild:
    dtypes = frozenset({"float32", "int32", "uint8", "bool", "int8", "int16", "int64"})

    def __init__(self) -> None:
        self._page: Page | None = None
        # The WGSL of the last model's kernels, which shows what the runtime fused.
        self.shaders: list[str] = []

    def ask(self, model: bytes, precision: Precision, calls: list[GpuCall]) -> Answer:
        """A page that has run many models may crash of its own, so a new one has the last word."""
        answer = self._ask(model, precision, calls)
        return self._ask(model, precision, calls) if "Target crashed" in answer.error else answer

    def _ask(self, model: bytes, precision: Precision, calls: list[GpuCall]) -> Answer:
        _Files.model = model
        job = {"precision": precision, "calls": [_describe(call) for call in calls]}
        page = self._started()
        try:
            # Unlike evaluate(), this has a time limit.
            handle = page.wait_for_function("serve", arg=job, timeout=TIMEOUT_SECONDS * 1000)
            reply = handle.json_value()
            handle.dispose()
        except Error as error:
            self._page = None
            browser.restart()
            return Answer(error=f"the runtime crashed or hung: {error.message}")
        if not reply["reusable"]:
            self.close()
        self.shaders = reply["shaders"]
        outputs = [b64decode(output) for output in reply["outputs"]]
        return Answer(reply["compiled"], reply["error"], reply["log"], outputs)

    def close(self) -> None:
        if self._page:
            self._page.close()
        self._page = None

    def _started(self) -> Page:
        if not (NODE_MODULES / "@litertjs").is_dir():
            raise FileNotFoundError(f"no LiteRT in {NODE_MODULES}: run `npm ci` in {WEB}")
        if self._page is None or self._page.is_closed():
            self._page = browser.new_page()
            self._page.route(f"**/{_WRAPPER}", _with_more_types)
            self._page.goto(f"{_origin()}/page.html")
            self._page.evaluate("start()")
        return self._page
