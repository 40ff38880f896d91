"""Every public name documents itself with an example that runs, and the package stays tidy."""

import ast
import doctest
import inspect
import tomllib
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpydoc.docscrape import NumpyDocString

import frugalfit as ff

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "toolkit" / "frugalfit"
MOST_LOOSE_MODULES = 15
PUBLIC_NAMES = [*ff.__all__, *(f"plots.{name}" for name in ff.plots.__all__)]


def public(name):
    owner, _, attribute = name.rpartition(".")
    return getattr(ff.plots if owner else ff, attribute)


def own_docstring(thing):
    """Not `inspect.getdoc`, which would accept the docstring of a base class."""
    return inspect.cleandoc(thing.__doc__ or "")


def parameter_names(thing):
    if inspect.ismodule(thing) or (inspect.isclass(thing) and issubclass(thing, Exception)):
        return []
    return [name for name in inspect.signature(thing).parameters if not name.startswith("_")]


@pytest.mark.parametrize("name", PUBLIC_NAMES)
def test_docstring_describes_the_signature(name):
    thing = public(name)
    sections = NumpyDocString(own_docstring(thing))
    documented = [
        word.strip(" *\\")
        for entry in sections["Parameters"] + sections["Other Parameters"]
        for word in entry.name.split(",")
    ]
    assert any(sections["Summary"])
    assert sorted(documented) == sorted(parameter_names(thing))
    if inspect.isfunction(thing) and inspect.signature(thing).return_annotation is not None:
        assert sections["Returns"] or sections["Yields"]


@pytest.mark.parametrize("name", PUBLIC_NAMES)
def test_docstring_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = "\n".join(NumpyDocString(own_docstring(public(name)))["Examples"])
    test = doctest.DocTestParser().get_doctest(text, {"ff": ff, "np": np, "pd": pd}, name, None, 0)
    assert test.examples, "There is no Examples section."
    runner = doctest.DocTestRunner(
        verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    )
    report = []
    outcome = runner.run(test, out=report.append)
    assert not outcome.failed, "".join(report)


def test_no_class_name_is_defined_twice():
    homes = defaultdict(list)
    for path in sorted(PACKAGE.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ClassDef):
                homes[node.name.lstrip("_")].append(str(path.relative_to(PACKAGE)))
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}


def test_no_folder_has_too_many_loose_modules():
    modules = [path for path in PACKAGE.rglob("*.py") if not path.name.startswith("__")]
    counts = Counter(str(path.parent.relative_to(PACKAGE)) for path in modules)
    assert {folder: n for folder, n in counts.items() if n > MOST_LOOSE_MODULES} == {}


def test_pyproject_lists_every_package():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    folders = {path.parent.relative_to(PACKAGE.parent) for path in PACKAGE.rglob("*.py")}
    expected = {".".join(folder.parts) for folder in folders} | {"frugalfit.data"}
    assert set(settings["tool"]["setuptools"]["packages"]) == expected
