"""How long each command and page keeps a user waiting, with the FCN and its data at hand."""

import shutil
import subprocess
import sys
import time

from playwright.sync_api import sync_playwright

import tsadv_core as ts
from benchmarks.common import print_table, timed
from tests.running import opened, running_app

SETS = sys.argv[1:] or ("ECG200", "ECG5000", "Phoneme")
COMMANDS = (
    "--help",
    "data {}",
    "train {} fcn",
    "attack {} fcn sfattack --eps 1 --limit 100",
    "attack {} fcn wasserstein --radius 3 --limit 100 --stop flip",
    "certify {} fcn --limit 5",
    "certify {} certifiable",
)
# What each page shows once a user can act on it.
PAGES = {
    "explorer": "[data-name=sizes] table",
    "certify": ".ts-canvas svg",
    "study": "text=Prepare the stimuli",
    "audit": "text=Pre-flight check",
    "data": ".ts-canvas svg",
}


def command_row(command):
    row = {"tsadv …": f"`{command.format('SET')}`"}
    for name in SETS:
        words = [sys.executable, "-m", "tsadv_app", *command.format(name).split()]
        row[name], _ = timed(lambda w=words: subprocess.run(w, check=True, capture_output=True))
    return row


def page_row(browser, url, path, sign):
    row = {"page": path}
    for name in SETS:
        began = time.perf_counter()
        with opened(browser, f"{url}/{path.removeprefix('explorer')}?data={name}") as page:
            page.wait_for_selector(sign)
            row[name] = time.perf_counter() - began
    return row


if __name__ == "__main__":
    for data in map(ts.load_dataset, SETS):
        ts.train(data, "fcn"), ts.train_certifiable(data)
    print_table("Commands, in seconds", map(command_row, COMMANDS))
    with sync_playwright() as playwright, running_app() as url:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        rows = (page_row(chromium, url, *page) for page in PAGES.items())
        print_table("Pages, in seconds from a new browser tab", rows)
