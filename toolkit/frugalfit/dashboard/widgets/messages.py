"""The library's messages, reworded to name the dashboard's controls in place of arguments."""

from frugalfit import wording

_TYPES = "under Column types, on the Data page"
_REWORDINGS = {
    r"set groups to false\.": "set Groups to None on the Data page.",
    r"([Ss]et) groups\b": r"\1 Groups on the Data page",
    r" If its units are right, give ff\.confirm_units.*": "",
    r"Set event to one of them\.": "Choose one under Event.",
    r'search with learner="points"': "choose Points under Kind of rule",
    r": Study\(path, outcome=\.\.\.\)\.": ": upload it on the Data page.",
    r"max_cost is (\S+)\. Give zero or more, or no cap\.": (
        r"The spending limit cannot be \1. Give zero or more, or empty the box for no limit."
    ),
    r"above max_cost, (\S+)\. Raise the cap,": r"above the spending limit, \1. Raise the limit,",
    r'Use method="race", which needs seconds, or narrow the choice with required, excluded or '
    r"max_cost\.": (
        "Choose the method Race, which needs seconds, or narrow the choice with “require”, “never” "
        "or a spending limit."
    ),
    r"With tp=\S+ and fn=\S+, missing an event pays .*? negative amounts\.": (
        "A miss must be worse than a hit, or it would never pay to act."
    ),
    r"With tn=\S+ and fp=\S+, a false alarm pays .*? negative amounts\.": (
        "A false alarm must be worse than an all-clear, or it would always pay to act."
    ),
    r"declare it in missing\. If the column is no measurement, list it in categorical or in "
    r"excluded\.": (
        f"type it as a missing code {_TYPES}. If the column is no measurement, make it a category "
        "there, or leave it with no price."
    ),
    r"list (it|the column) in categorical\b": rf"make \1 a category {_TYPES}",
    r"declare it in missing\b": f"type it as a missing code {_TYPES}",
    r"declare them in missing\b": f"type them as missing codes {_TYPES}",
    r"set the learner to trees": "choose them under Kind of rule",
    r"take '.*' as the period\.": "choose them under Judge on, on the Trust page.",
    r"To choose a sheet, end the path as in .*": (
        "To read another, choose it under Sheet, on the Data page."
    ),
}


def reworded(message: str) -> str:
    """Reword a refusal or a finding for the dashboard. Any other text is left as it is."""
    return wording.reworded(message, _REWORDINGS)


def refusal_text(reason: str) -> str:
    return f"Not changed. {reworded(reason)}"
