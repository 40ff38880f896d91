"""What a table's columns hold, and how a study reads each."""

from typing import NamedTuple

import numpy as np

from frugalfit.errors import InputError
from frugalfit.runs.jobs import Job, Snapshot
from frugalfit.studies.cleaning.columns import MANY_VALUES, column_kind
from frugalfit.studies.cleaning.outcomes import outcome_counts, plain_event
from frugalfit.studies.study import Study
from frugalfit.tables.cells import distinct_texts
from frugalfit.tables.codes import Codes
from frugalfit.tables.table import Table
from frugalfit.wording import quoted

NUMBER, CATEGORY = "number", "category"
CURVES = {f"curve, {knots} knots": knots for knots in (3, 4, 5)}
TYPES = (NUMBER, *CURVES, CATEGORY)
_EXAMPLES = 5


class ColumnProfile(NamedTuple):
    """One column. `counts` has the rows of each value, and is empty where there are many."""

    kind: str
    missing: int
    examples: str
    counts: dict[str, int]


Profiles = dict[str, ColumnProfile]


def profile_job(table: Table) -> Job[Profiles | None]:
    """The last snapshot has a profile of every column."""
    profiles: Profiles = {}
    for name in table.columns:
        yield Snapshot(None, len(profiles) / len(table.columns))
        codes, texts = distinct_texts(table.column(name))
        counts = outcome_counts(table, name) if len(texts) <= MANY_VALUES else {}
        values = list(counts) or texts[: _EXAMPLES + 1].to_pylist()
        examples = ", ".join(x[:40] for x in values[:_EXAMPLES]) + ", …" * (len(values) > _EXAMPLES)
        missing = int(np.count_nonzero(codes < 0))
        profiles[name] = ColumnProfile(column_kind(table, name), missing, examples, counts)
    yield Snapshot(profiles, 1.0)


def outcome_options(profiles: Profiles) -> list[str]:
    """Order the columns by how like an outcome they are: yes/no first, and identifiers last.

    All are offered, so that a refusal can say what is amiss.
    """

    def unlikeness(name: str) -> tuple[float, bool, bool, int]:
        profile = profiles[name]
        values = len(profile.counts)
        is_yes_no = plain_event(list(profile.counts)) is not None
        # An outcome is known last, so it tends to stand on the right.
        place = -places[name] if values == 2 else places[name]
        return values if values > 1 else np.inf, not is_yes_no, profile.kind == "identifier", place

    places = {name: place for place, name in enumerate(profiles)}
    return sorted(profiles, key=unlikeness)


def type_of(study: Study, name: str, profile: ColumnProfile) -> str:
    if name in (study.outcome, study.groups):
        return "outcome" if name == study.outcome else "groups"
    if name in study.knots:
        return f"curve, {study.knots[name]} knots"
    if name in study.variables:
        return CATEGORY if study.encoding.coding(name).kind == CATEGORY else NUMBER
    if name in study.categorical:
        return CATEGORY
    return "identifier" if study.sample.unused[name].kind == "identifier" else profile.kind


def with_missing_codes(study: Study, name: str, text: str) -> Study:
    """The study with one column's codes for missing, which are typed with commas between them."""
    codes = [code.strip() for code in text.split(";" if ";" in text else ",") if code.strip()]
    return study.replace(missing=study.missing | {name: codes})


def missing_codes_text(study: Study, name: str) -> str:
    """The reverse of `with_missing_codes`. Codes such as 99,9 are separated by semicolons."""
    codes = study.missing.get(name, ())
    return "; ".join(codes) + ";" if any("," in code for code in codes) else ", ".join(codes)


def retyped(study: Study, name: str, wanted: str) -> Study:
    """The study with one column read as one of `TYPES`."""
    if name in (study.outcome, study.arguments()["groups"]):
        raise InputError(f"{quoted(name)} is the outcome or the groups, so it has no type to set.")
    table = study.sample.source.decoded(name, Codes(study.missing.get(name, ())))
    if wanted != CATEGORY and (kind := column_kind(table, name)) != NUMBER:
        table.read_numbers(name, "Correct the file and upload it again; your settings will stay.")
        if kind != "identifier":
            raise InputError(f"{quoted(name)} is stored as {kind}. Export it as plain numbers.")
    categorical = [x for x in study.categorical if x != name] + [name] * (wanted == CATEGORY)
    knots = {x: count for x, count in study.knots.items() if x != name}
    if wanted in CURVES:
        knots[name] = CURVES[wanted]
    return study.replace(categorical=categorical, knots=knots)
