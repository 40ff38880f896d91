"""The studies that come with the package."""

from importlib.resources import as_file, files

from frugalfit.errors import InputError
from frugalfit.studies.study import Study
from frugalfit.studies.study_file import read_study

EXAMPLES = ("heart", "pneumonia", "pneumonia83", "credit")


def example(name: str = "heart") -> Study:
    """One of the `EXAMPLES`. Its `about` gives the credit and says what is illustrative."""
    if name not in EXAMPLES:
        raise InputError(f"There is no example called {name!r}. Choose from {', '.join(EXAMPLES)}.")
    with as_file(files("frugalfit.data") / f"{name}.toml") as path:
        return read_study(path)
