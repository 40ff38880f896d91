"""What a dashboard shows, as the query of an address, and back. No data is ever part of it."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import urlencode

from frugalfit.assessment.holdout.periods import later_period
from frugalfit.dashboard.link_parameters import (
    CONTROL,
    as_text,
    prefixed,
    read_optimizer,
    read_setting,
    write_controls,
    write_tuning,
)
from frugalfit.dashboard.server.sharing import example_name, is_variant, shared_example
from frugalfit.dashboard.state import State
from frugalfit.dashboard.view import Page
from frugalfit.dashboard.widgets.fields import read_number, read_payoff
from frugalfit.errors import InputError
from frugalfit.studies.payoffs import CELLS, Amount, Payoffs, with_columns
from frugalfit.studies.study import Study
from frugalfit.wording import quoted, suggestion

_SETTINGS = ("page", "method", "evaluations", "splits", "seed", "cutoff", "steps")
_PATHWAY_AMOUNTS = ("step_cost", "max_mean_cost")
_PATHWAY_LISTS = ("own_steps", "after")
_PATHWAY = (*_PATHWAY_AMOUNTS, *_PATHWAY_LISTS)
_COLUMNS = ("period", "subgroup")
SHOWN = ("study", "optimizer", "pick", "since", *_COLUMNS, *_SETTINGS, *_PATHWAY)
"""The explorer's parameters that a link describes."""
_LISTS = ("required", "excluded")
_NUMBERS = ("max_cost", "max_share", "prevalence")
_KEYS = (
    *("example", "criterion", "learner", "pick", "since", *_COLUMNS),
    *(*_SETTINGS, *CELLS, *_LISTS, *_NUMBERS, *_PATHWAY),
)
_PRICE = "price."
_TUNING = "set."
_OWN = "own"
_NOT_OURS = ("theme", "bokeh-", "utm_", "fbclid", "gclid")
"""Panel's keys, and those that mail and social media add to any link."""


def _aliases(study: Study, is_example: bool) -> dict[str, str]:
    """What a link calls each variable and fee. Only an example's go by name."""
    names = (*study.variables, *study.costs.fee_names)
    return {name: name if is_example else str(place) for place, name in enumerate(names, 1)}


def _column_aliases(study: Study) -> dict[str, str]:
    """What a link calls each column of the table."""
    is_example = example_name(study)
    columns = enumerate(study.sample.source.columns, 1)
    return {name: name if is_example else f"column{place}" for place, name in columns}


def _formula(amount: Amount) -> str:
    """An amount with every digit, as `as_payoff` reads it."""
    return f"{as_text(amount.times)}*{amount.column}{amount.plus:+}"


def write_link(state: State, served: Study, page: Page | None = None) -> str:
    """Write the query for what differs from an example, or from the study that is served.

    Of any other study, the link says only that there is one.
    """
    study = state.study
    name = example_name(state.study)
    original = shared_example(name) if name else served
    if name or is_variant(study, served):
        aliases = _aliases(original, bool(name))
        entries = ({"example": name} if name else {}) | dict(_changes(study, original, aliases))
        if state.pick:
            entries["pick"] = ",".join(aliases[x] for x in state.pick)
        entries |= dict(_pathway_entries(state, aliases)) | _evidence_entries(state, original)
    else:
        entries = {"example": _OWN}
    for key in _SETTINGS:
        if getattr(state, key) != type(state).param[key].default:
            entries[key] = getattr(state, key)
    entries |= write_tuning(state.optimizer, _TUNING) | (write_controls(page) if page else {})
    return urlencode({key: as_text(value) for key, value in entries.items()}, safe=",:")


def _changes(
    study: Study, original: Study, aliases: Mapping[str, str]
) -> Iterator[tuple[str, Any]]:
    now, before = ([*x.costs.prices.tolist(), *x.costs.fees.tolist()] for x in (study, original))
    for alias, new, old in zip(aliases.values(), now, before, strict=True):
        if new != old:
            yield _PRICE + alias, new
    if study.payoffs and study.payoffs != original.payoffs:
        # A link names no column of a user's table, so an amount's column goes by its place.
        columns = _column_aliases(original)
        for cell, payoff in vars(with_columns(study.payoffs, columns.__getitem__)).items():
            yield cell, payoff if isinstance(payoff, float) else _formula(payoff)
    for key in (*_LISTS, *_NUMBERS, "criterion"):
        if (value := getattr(study, key)) != getattr(original, key):
            yield key, ",".join(aliases[x] for x in value) if key in _LISTS else value
    # As it was given, since a learner that is left out follows the criterion.
    learner = study.arguments()["learner"]
    if isinstance(learner, str | None) and learner != original.arguments()["learner"]:
        yield "learner", learner


def _pathway_entries(state: State, aliases: Mapping[str, str]) -> Iterator[tuple[str, Any]]:
    for key in _PATHWAY:
        if (value := getattr(state, key)) == state.param[key].default:
            continue
        if key in _PATHWAY_LISTS:
            value = ":".join(",".join(aliases[x] for x in names) for names in value) or ":"
        yield key, value


def _evidence_entries(state: State, original: Study) -> dict[str, str]:
    """The period and the groups. A table to judge on is data, and so is left out."""
    aliases = _column_aliases(original)
    holdout = state.holdout
    columns = {"period": holdout.get("period"), "subgroup": state.subgroup}
    entries = {key: aliases[name] for key, name in columns.items() if name in aliases}
    return entries | ({"since": holdout["since"]} if holdout.get("since") else {})


def _evidence_settings(entries: Mapping[str, str], original: Study) -> dict[str, str | None]:
    params: dict[str, str | None] = {"since": entries.get("since") or None}
    for key in _COLUMNS:
        params[key] = _column(entries[key], original) if entries.get(key) else None
    if period := params["period"]:
        later_period(original, period, params["since"])  # or it refuses
    return params


def _column(alias: str, original: Study) -> str:
    return _named([alias], {x: name for name, x in _column_aliases(original).items()})[0]


def _pathway_settings(
    entries: Mapping[str, str], names: Mapping[str, str], kind: type[State]
) -> dict[str, Any]:
    params = {key: read_setting(kind.param[key], entries.get(key)) for key in _PATHWAY_AMOUNTS}
    for key in entries.keys() & _PATHWAY_LISTS:
        lists = (tuple(_named(text.split(","), names)) for text in entries[key].split(":"))
        params[key] = tuple(filter(None, lists))
    if params.get("own_steps") == () and entries["own_steps"]:
        params["own_steps"] = ((),)
    if any(len(pair) != 2 for pair in params.get("after", ())):
        raise InputError("after needs pairs of variables, as in after=scan,age:biopsy,scan.")
    return params


def our_entries(arguments: Mapping[str, list[bytes]]) -> dict[str, str]:
    """Pick our keys from a request's arguments. Of a repeated key, the last counts."""
    ours = (key for key in arguments if not key.startswith(_NOT_OURS))
    entries = {key: arguments[key][-1].decode(errors="replace") for key in ours}
    if entries.get("page") == "Data" and entries.get(f"{CONTROL}step") in ("Rule", "New cases"):
        entries["page"] = "Use"  # version 0.1 had these on the Data page
    return entries


def is_own(entries: Mapping[str, str]) -> bool:
    """Whether a link was made on a study that it cannot describe."""
    return entries.get("example") == _OWN


def read_link(entries: Mapping[str, str], served: Study, kind: type[State]) -> dict[str, Any]:
    """The parameters of the dashboard that a link describes. An `InputError` refuses it whole."""
    for key in entries:
        if key not in _KEYS and not key.startswith((_PRICE, _TUNING, CONTROL)):
            raise InputError(f"It has an unknown part, {quoted(key)}. {suggestion(key, _KEYS)}")
    if is_own(entries):
        raise InputError(
            "It was made on someone’s own data, which a link never holds. Ask for their saved "
            "work, and open that on the Data page."
        )
    name = entries.get("example")
    original = served if name is None else shared_example(name[:40])
    names = {alias: x for x, alias in _aliases(original, bool(example_name(original))).items()}
    params = {key: read_setting(kind.param[key], entries.get(key)) for key in _SETTINGS}
    params["study"] = study = _study(entries, original, names)
    params["pick"] = _named(entries.get("pick", "").split(","), names)
    study.positions(params["pick"])
    params |= _pathway_settings(entries, names, kind) | _evidence_settings(entries, original)
    params["optimizer"] = read_optimizer(params["method"], prefixed(entries, _TUNING))
    return params | {"ask_first": True}


def _named(aliases: Iterable[str], names: Mapping[str, str]) -> list[str]:
    for alias in (aliases := list(dict.fromkeys(filter(None, aliases)))):
        if alias not in names:
            raise InputError(f"There is no variable {quoted(alias)}. {suggestion(alias, [*names])}")
    return [names[alias] for alias in aliases]


def _study(entries: Mapping[str, str], original: Study, names: Mapping[str, str]) -> Study:
    changes: dict[str, Any] = {}
    for alias, text in prefixed(entries, _PRICE).items():
        [name] = _named([alias or _PRICE], names)
        changes.setdefault("costs", {})[name] = read_number(text, f"The price of {quoted(name)}")
    if amounts := {key: read_payoff(entries[key], key) for key in CELLS if key in entries}:
        for key, x in amounts.items():
            if isinstance(x, Amount):
                amounts[key] = Amount(_column(x.column, original), x.times, x.plus)
        amounts = (vars(original.payoffs) if original.payoffs else {}) | amounts
        if len(amounts) < len(CELLS):
            raise InputError("It needs all four payoffs: tp, fn, fp and tn.")
        changes["payoffs"] = Payoffs(**amounts)
    for key, text in entries.items():
        if key in _LISTS:
            changes[key] = _named(text.split(","), names)
        elif key in _NUMBERS:
            changes[key] = read_number(text, key) if text else None
        elif key == "criterion":
            changes[key] = text
        elif key == "learner":
            changes[key] = text or None
    if "excluded" in changes:
        # A column that is set aside and is no variable has no alias, and must stay set aside.
        changes["excluded"] += set(original.arguments()["excluded"]) - set(original.variables)
    return original.replace(**changes) if changes else original
