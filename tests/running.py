"""The real app as a child process, for browser tests and benchmarks."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager

from tsadv_core.data import to_ucr_text


@contextmanager
def running_app(*flags, cwd=None, **environment):
    """Start `tsadv app` on a free port of loopback, and yield its address."""
    command = [sys.executable, "-m", "tsadv_app", "app", "--no-browser", "--port", "0", *flags]
    env = os.environ | {name: str(value) for name, value in environment.items()}
    with subprocess.Popen(command, cwd=cwd, env=env, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield next(
                found[0] for line in server.stdout if (found := re.search(r"http://\S+", line))
            )
        finally:
            server.kill()


@contextmanager
def opened(browser, url, width=1440, height=900, **options):
    """A fresh browser session. It fails on a script error or a request to another site."""
    context = browser.new_context(viewport={"width": width, "height": height}, **options)
    context.set_default_timeout(90_000)
    page, faults = context.new_page(), []
    own = (re.match(r"\w+://[^/]*", url)[0], "blob:", "data:")
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    try:
        page.goto(url)
        yield page
    finally:
        context.close()
    assert not faults


def write_ucr(data, folder, name=None):
    """Put a data set where TSADV_DATA=folder finds it."""
    name = name or data.name
    (folder / name).mkdir(parents=True)
    for part, x, y in (("TRAIN", data.x_train, data.y_train), ("TEST", data.x_test, data.y_test)):
        text = to_ucr_text(x, [data.class_names[index] for index in y])
        (folder / name / f"{name}_{part}.{'tsv' if data.channels == 1 else 'ts'}").write_text(text)
