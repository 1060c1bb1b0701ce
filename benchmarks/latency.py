"""From a key press on a slider to redrawn plots, in Chromium: ECG200, FCN, one series."""

import shutil
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

import tsadv_core as ts
from benchmarks.common import print_table
from tests.running import opened, running_app
from tsadv_app.server import LOOPBACK, free_port

PRESSES = 12

# Resolves once the first plot, and then all plots of curves, have been painted anew.
WATCH = """() => {
  const shapes = () => [...document.querySelectorAll('.js-plotly-plot')]
    .filter((plot) => plot.data?.some((trace) => trace.y.length > 20))
    .map((plot) => [...plot.querySelectorAll('path.js-line')])
    .map((paths) => paths.map((path) => path.getAttribute('d')).join());
  const before = shapes();
  const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  window.measured = new Promise((resolve) => addEventListener('keydown', async ({ timeStamp }) => {
    let first;
    while (performance.now() - timeStamp < 20000) {
      const changed = shapes().map((shape, index) => shape && shape !== before[index]);
      await painted();
      if (changed[0]) first ??= performance.now() - timeStamp;
      if (changed.length === before.length && changed.every(Boolean)) break;
    }
    resolve([first, performance.now() - timeStamp]);
  }, { once: true, capture: true }));
}"""


def presses(page, slider):
    """Median milliseconds to the series' plot and to all curves. Each press is a new value."""
    page.focus(slider)
    times = []
    for _ in range(PRESSES + 2):
        time.sleep(0.4)
        page.evaluate(WATCH)
        page.keyboard.press("ArrowRight")
        times.append(page.evaluate("measured"))
    curves, every = (statistics.median(column) for column in zip(*times[2:], strict=True))
    return {"series plot (ms)": curves, "all curves (ms)": every}


@contextmanager
def stock_app():
    port = free_port(LOOPBACK, 0)
    script = Path(__file__).with_name("stock_explorer.py")
    command = [sys.executable, "-m", "streamlit", "run", script, f"--server.port={port}"]
    with subprocess.Popen(command, cwd=script.parents[1]) as server:
        try:
            time.sleep(4)
            yield f"http://{LOOPBACK}:{port}"
        finally:
            server.kill()


def rows(browser, attacks):
    with stock_app() as url:
        for name, query in (("stock widgets", ""), ("stock widgets with gc.freeze", "?tuned=1")):
            with opened(browser, f"{url}/{query}") as page:
                page.wait_for_function("document.querySelectorAll('path.js-line').length > 4")
                yield {"page": name, "attack": "SFAttack"} | presses(page, "input[type=range]")
    with running_app() as url:
        for name in attacks:
            kind = ts.ATTACKS[name]
            with opened(browser, f"{url}/?data=ECG200&series=0&attack={name}") as page:
                page.wait_for_selector("[data-name=sizes] table")
                slider = f"[data-name={kind.budget_field or 'steps'}] [type=range]"
                yield {"page": "Explorer", "attack": kind.title} | presses(page, slider)


if __name__ == "__main__":
    ts.train(ts.load_dataset("ECG200"), "fcn")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        print_table("Slider to redrawn curves", rows(chromium, sys.argv[1:] or ts.ATTACKS))
