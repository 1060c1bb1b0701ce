"""The manual's examples run, on small made-up sets that stand in for the archive's."""

import re
import shlex
from dataclasses import replace
from pathlib import Path

import pytest

from docs.make_reference import reference
from tests.running import write_ucr
from tests.synthetic import bumps
from tsadv_app.cli import COMMANDS, main, parse
from tsadv_core.models import store, worker

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SERVERS = re.compile(r"tsadv( app| study serve|$)")


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


@pytest.fixture
def small_world(tmp_path, monkeypatch):
    for name, count in {"ECG200": 16, "ECGFiveDays": 16, "GunPoint": 16, "ECG5000": 420}.items():
        data = bumps(count, length=24, seed=len(name))
        faint = replace(
            data, x_train=data.x_train / 10, x_test=data.x_test / 10
        )  # so that ε 1 flips
        write_ucr(faint, tmp_path / "archive", name)
    monkeypatch.setenv("TSADV_DATA", str(tmp_path / "archive"))
    monkeypatch.setenv("TSADV_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)

    def brief_fit(card, data, device, progress):
        brief = replace(card, recipe=replace(card.recipe, steps=25, epochs=0))
        return worker.fit(brief, worker.splits(data), device, progress)

    monkeypatch.setattr(store, "fit_in_child", brief_fit)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda p: p.name)
def test_examples_run(page, small_world):
    namespace = {}
    for language, code in blocks(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        elif language == "toml":
            Path(re.match(r"# (\S+)", code)[1]).write_text(code)
        for line in re.findall(r"^tsadv\b.*", code.replace("\\\n", ""), re.MULTILINE):
            words = shlex.split(line, comments=True)
            # A `text` block takes long or needs the reader's files; its flags must still exist.
            if language == "sh" and not SERVERS.match(" ".join(words)):
                assert main(words[1:]) == 0, line
            elif words[1:]:
                assert parse(words[1:]).command in COMMANDS


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings]


def test_the_reference_is_current():
    assert (ROOT / "docs" / "reference.md").read_text("utf-8") == reference()
