"""Isolation from the user's folders and the network, and fixtures that many tests share."""

import os
import shutil
from pathlib import Path

import pytest
import torch
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    max_examples=25,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")

REAL_DATA = Path(os.environ.get("TSADV_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session", autouse=True)
def isolated_home(tmp_path_factory):
    """One private TSADV_HOME per test process, so that stored models are shared between tests."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TSADV_HOME", str(home))
        patch.setenv("TSADV_OFFLINE", "1")
        patch.delenv("TSADV_DATA", raising=False)
        patch.delenv("TSADV_ARCHIVE_URL", raising=False)
        yield home


@pytest.fixture(scope="session")
def real_data():
    """The folder with `ucr/` and `formats/`. Archive data may not be redistributed."""
    if not REAL_DATA.is_dir():
        pytest.skip("set TSADV_TEST_DATA to a folder of real data")
    return REAL_DATA


@pytest.fixture(scope="session")
def browser():
    """A headless Chromium, driven by Playwright."""
    names = ("chromium", "chromium-browser", "google-chrome")
    program = os.environ.get("TSADV_CHROMIUM") or next(filter(None, map(shutil.which, names)), None)
    if program is None:
        pytest.skip("install Chromium or set TSADV_CHROMIUM")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """With TSADV_NO_SKIPS set, only GPU tests may be skipped."""
    report = yield
    if report.skipped and os.environ.get("TSADV_NO_SKIPS") and not item.get_closest_marker("gpu"):
        report.outcome = "failed"
        report.longrepr = f"skipped, which TSADV_NO_SKIPS forbids: {report.longrepr}"
    return report
