"""The studies that come with the package."""

import tomllib
from functools import cache
from importlib.resources import as_file, files

from frugalfit.errors import InputError
from frugalfit.studies.study import Study
from frugalfit.studies.study_file import read_study

EXAMPLES = ("heart", "pneumonia", "pneumonia83", "credit", "credit_by_amount")


def example(name: str = "heart") -> Study:
    """Load one of the studies that come with the package.

    Parameters
    ----------
    name : {"heart", "pneumonia", "pneumonia83", "credit", "credit_by_amount"}, default "heart"
        Which one. The two of pneumonia are synthetic. In the last, the payoffs depend on the loan.

    Returns
    -------
    Study
        A study with prices and payoffs. Its `about` credits the data, and says what is
        illustrative.

    Examples
    --------
    >>> study = ff.example("heart")
    >>> study.outcome, study.y.size, len(study.candidates)
    ('disease', 303, 13)
    """
    if name not in EXAMPLES:
        raise InputError(f"There is no example called {name!r}. Choose from {', '.join(EXAMPLES)}.")
    with as_file(files("frugalfit.data") / f"{name}.toml") as path:
        return read_study(path)


@cache
def example_titles() -> dict[str, str]:
    """Each example's title, by name. This reads none of their tables."""
    texts = {x: (files("frugalfit.data") / f"{x}.toml").read_text("utf-8") for x in EXAMPLES}
    return {name: tomllib.loads(text)["title"] for name, text in texts.items()}
