"""One headless Chromium for the whole process, with a software GPU and no network but loopback."""

import atexit
import os
import shutil
from functools import cache

from playwright.sync_api import Browser, Page, Playwright, sync_playwright

_FLAGS = [
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--enable-unsafe-webgpu",
    "--enable-unsafe-swiftshader",
    "--use-webgpu-adapter=swiftshader",
    "--disable-gpu-watchdog",
]


@cache
def _playwright() -> Playwright:
    driver = sync_playwright().start()
    atexit.register(driver.stop)
    return driver


@cache
def _browser() -> Browser:
    program = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    if program is None:
        raise FileNotFoundError("no Chromium on PATH: run tests/run.sh, or set CHROMIUM")
    return _playwright().chromium.launch(executable_path=program, args=_FLAGS)


def new_page() -> Page:
    return _browser().new_page()


def restart() -> None:
    """Closes every page. After a hang or a few crashes, Chromium gives up on its GPU process."""
    _browser().close()
    _browser.cache_clear()
