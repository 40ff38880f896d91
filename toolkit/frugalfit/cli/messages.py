"""The library's messages, reworded to name the command line's options in place of arguments."""

import shlex

from frugalfit.studies.audit.remedies import Remedy
from frugalfit.wording import reworded

_NUMBERS = "seconds|evaluations|splits|seed|workers|steps|rows|bands|points"
_CHOICES = "method|learner|criterion|cutoff"
_COLUMNS = "outcome|categorical|knots|groups|missing|required|excluded|acknowledged|after"
_REWORDINGS = {
    r" An optimizer's settings, such as .*| To start from a table of data, .*": "",
    r"^interactions is .*": "--interaction needs two different variables, as in age,sex.",
    r"with required, excluded or": "with --required, --excluded or",
    r"\bmax_mean_cost(?=[ ,]|\.( |$))": "--max-mean-cost",
    r"\b(max|step)_(cost|share)(?=[ ,]|\.( |$))": r"--\1-\2",
    rf'(?<![\w/])({_NUMBERS}|{_CHOICES})=("?)([^\s"]+)\2': r"--\1 \3",
    rf"^({_COLUMNS}|prevalence) (is|has|names|asks) ": r"--\1 \2 ",
    rf"\b(in|out of) ({_COLUMNS})(?=[.,]| or | for )": r"\1 --\2",
    r"\b([Ss]et|Leave) (event|groups|cutoff) ": r"\1 --\2 ",
}


def with_options(message: str) -> str:
    """Reword a refusal or a finding for the command line."""
    return reworded(message, _REWORDINGS)


def as_option(remedy: Remedy) -> str:
    """A remedy as it would be typed."""
    if remedy.argument == "missing":
        text = ",".join(f"{name}={x}" for name, codes in remedy.value.items() for x in codes)
    else:
        text = remedy.value if remedy.argument == "groups" else remedy.value[0]
    return f"--{remedy.argument} {shlex.quote(text)}"
