"""What the commands print. The library's messages are reworded to name options, not arguments."""

import shlex
import sys

from frugalfit.errors import InputError
from frugalfit.files.printing import printable
from frugalfit.studies.audit.remedies import Remedy, remedies
from frugalfit.studies.study import Study
from frugalfit.studies.study_file import StudyFileError
from frugalfit.wording import reworded

_NUMBERS = "seconds|evaluations|splits|seed|workers|steps|rows|bands|points"
_CHOICES = "method|learner|criterion|cutoff"
_COLUMNS = "outcome|categorical|knots|groups|missing|required|excluded|acknowledged|after"
_REWORDINGS = {
    r" An optimizer's settings, such as .*| To start from a table of data, .*": "",
    r"give ff\.confirm_units\(table, (.*)\) in place of the table": r"add --confirm-units \1",
    r"^confirm_units names ": "--confirm-units names ",
    r"^interactions is .*": "--interaction needs two different variables, as in age,sex.",
    r"with required, excluded or": "with --required, --excluded or",
    r"\bmax_mean_cost(?=[ ,]|\.( |$))": "--max-mean-cost",
    r"\b(max|step)_(cost|share)(?=[ ,]|\.( |$))": r"--\1-\2",
    rf'(?<![\w/])({_NUMBERS}|{_CHOICES})=("?)([^\s"]+)\2': r"--\1 \3",
    rf"^({_COLUMNS}|prevalence) (is|has|names|asks) ": r"--\1 \2 ",
    rf"\b(in|out of) ({_COLUMNS})(?=[.,]| or | for )": r"\1 --\2",
    r"\b([Ss]et|Leave) (event|groups|cutoff) ": r"\1 --\2 ",
}


def show(text: str) -> None:
    """Print to standard output, escaping any character that the console lacks."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def say(text: str) -> None:
    """Print a message to standard error, which leaves standard output to the answer."""
    print(printable(text), file=sys.stderr)


def say_error(error: InputError) -> None:
    """Print a refusal, which names the keys of a study file or else the options."""
    text = str(error) if isinstance(error, StudyFileError) else reworded(str(error), _REWORDINGS)
    say(f"Error: {text}")


def say_audit(study: Study, quiet: bool) -> None:
    """Print the notes unless `quiet`, and then the warnings, where they stay in sight."""
    for x in sorted(study.findings, key=lambda finding: finding.severity == "warning"):
        text = f"{x.finding} {reworded(x.action, _REWORDINGS)}"
        if x.severity == "warning":
            say(f"Warning: {text} Use {' or '.join(map(_as_option, remedies(study, x)))}")
        elif x.severity == "note" and not quiet:
            say(f"Note: {text}")


def _as_option(remedy: Remedy) -> str:
    """A remedy as it would be typed."""
    if remedy.argument == "missing":
        text = ",".join(f"{name}={x}" for name, codes in remedy.value.items() for x in codes)
    else:
        text = remedy.value if remedy.argument == "groups" else remedy.value[0]
    return f"--{remedy.argument} {shlex.quote(text)}"
