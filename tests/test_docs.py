"""The manual's examples run, and its links lead somewhere."""

import re
import runpy
from pathlib import Path

import pytest

import frugalfit as ff

ROOT = Path(__file__).parents[1]
MANUAL = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL]
REFERENCE = ROOT / "docs" / "reference" / "python.md"
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [p for p in PAGES if EXAMPLE.search(p.read_text())], ids=name_of)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "example"}
    for example in EXAMPLE.findall(page.read_text()):
        exec(compile(example, page.name, "exec"), namespace)
    assert "ff" in namespace


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@pytest.mark.parametrize("index", [ROOT / "README.md", ROOT / "docs" / "README.md"], ids=name_of)
def test_an_index_lists_every_page(index):
    listed = {index.parent / path for path in re.findall(r"\]\(([^)#]*)", index.read_text())}
    assert set(MANUAL) <= listed | {index}


def test_the_reference_is_what_the_docstrings_say():
    written = runpy.run_path(str(ROOT / "docs" / "make_reference.py"))["reference"]()
    assert REFERENCE.read_text() == written, "Run docs/make_reference.py."


def test_the_reference_lists_every_public_name():
    listed = set(re.findall(r"^### `(.*)`", REFERENCE.read_text(), re.MULTILINE))
    assert {*ff.__all__, *(f"plots.{name}" for name in ff.plots.__all__)} <= listed
    assert all(getattr(module, name) for module in (ff, ff.plots) for name in module.__all__)
