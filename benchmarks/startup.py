"""From typing `tsadv` to a flipped ECG200 series in Chromium, at the first start and later."""

import shutil
import tempfile
import time

from playwright.sync_api import sync_playwright

from benchmarks.common import print_table
from tests.running import opened, running_app


def start(browser, home, case):
    began = time.perf_counter()
    with running_app(TSADV_HOME=home) as url, opened(browser, url) as page:
        page.wait_for_selector("[role=progressbar], [data-testid=stSpinner], .ts-panel")
        progress = time.perf_counter() - began
        page.wait_for_selector("[data-tone=flipped] [data-name=curves] .js-line")
        flipped = time.perf_counter() - began
    return {"start": case, "progress visible (s)": progress, "flipped series (s)": flipped}


if __name__ == "__main__":
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as home:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        cases = ("nothing stored", "model stored", "model stored")
        print_table("Start-up", (start(chromium, home, case) for case in cases))
