"""Makes docs/dashboard.png from the demo's simulated loops: python -m docs.screenshot"""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from loopscope_cli import demo
from tests.dashboard.visitor import Visitor
from tests.serving import Server, eventually

PICTURE = Path(__file__).with_name("dashboard.png")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        server = Server(Path(folder), config=demo.CONFIG.read_text()).start()
        try:
            demo.fill(server.url)
            eventually(lambda: server.sql("from alerts where rule = 'drift.acceptance'"))
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            size = {"viewport": {"width": 1360, "height": 770}, "device_scale_factor": 1.5}
            Visitor(browser, server.url, **size).open("/").page.screenshot(path=PICTURE, animations="disabled")
        finally:
            server.stop()
    print(f"{PICTURE}: {PICTURE.stat().st_size // 1000} KB")


if __name__ == "__main__":
    main()
