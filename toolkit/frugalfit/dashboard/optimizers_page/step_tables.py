"""The table of `step_through`, with each proposal's move and verdict, and with the parents."""

import math
from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter
from typing import Any

import pandas as pd

from frugalfit.plots.style import variable_list

_LOGGED = [
    *("step", "evaluations", "phase", "events", "pair", "role", "move", "variables"),
    *("utility", "gain", "verdict", "temperature", "barred"),
]


def annotate_steps(steps: pd.DataFrame) -> pd.DataFrame:
    """Add each proposal's `move`, `gain` and `verdict` to the table of `step_through`.

    The gain is over the current model, and is NaN unless the move flips one of its variables.
    """
    notes = []
    current = None
    proposals: Iterable[Any] = steps.itertuples()  # each field has its column's own type
    for _, group in groupby(proposals, attrgetter("step")):
        rows = list(group)
        if isinstance(rows[0].parent, tuple):
            notes += [
                (_descent(row, "AB"[i % 2], "BA"[i % 2]), math.nan, _fate(row.accepted))
                for i, row in enumerate(rows)
            ]
        else:
            notes += _moves(rows, current)
        taken = [row for row in rows if row.accepted]
        # Annealing's starting model is the last of its opening, and is not noted as accepted.
        current = taken[0] if taken else rows[-1] if rows[0].phase == "opening" else current
    return steps.join(pd.DataFrame(notes, columns=["move", "gain", "verdict"]))


def proposal_log(steps: pd.DataFrame) -> pd.DataFrame:
    """Lay out rows of `annotate_steps` for reading, without the columns that are empty.

    Each `pair` of children follows its two parents, and `role` tells them apart.
    """
    children = steps[steps["parent"].notna()]
    place = children.groupby("step").cumcount()
    children = children.assign(pair=place // 2 + 1, role="Child")
    parents = children.assign(
        role=(place % 2).map({0: "Parent A", 1: "Parent B"}),
        variables=children["parent"],
        move=children["parent"].map(variable_list),
        utility=children["parent_utility"],
        verdict=children["parent_survived"].map(_fate),
    )
    log = steps
    if len(children):
        log = pd.concat([steps.drop(children.index), parents, children], ignore_index=True)
        log = log.sort_values(["step", "pair"], kind="stable")
    return log.reindex(columns=_LOGGED).dropna(axis="columns", how="all")


def _moves(rows: list[Any], current: Any) -> list[tuple[str, float, str]]:
    """The move, gain and verdict of one step's proposals. `current` is the last accepted row."""
    first = rows[0]
    origin = first.origin if isinstance(first.origin, tuple) else current and current.variables
    flips = [set(row.variables) ^ set(origin or ()) for row in rows]
    has_origin = origin is not None and isinstance(first.current, tuple)
    if not has_origin or first.phase == "restart" or any(len(x) != 1 for x in flips):
        return [(variable_list(row.variables), math.nan, _verdict(row, None)) for row in rows]
    # A model that the search has jumped to has no utility of its own to compare with.
    before = current.utility if current and current.variables == origin else math.nan
    return [
        (
            f"{'add' if name in row.variables else 'drop'} {name}",
            row.utility - before,
            _verdict(row, name),
        )
        for row, [name] in zip(rows, flips, strict=True)
    ]


def _verdict(row: Any, flipped: str | None) -> str:
    if row.utility == -math.inf:
        return "Over the limit"
    if row.phase == "opening":
        return "Opening"
    if row.accepted:
        return "Aspiration" if "aspiration" in row.events else "Accepted"
    return "Tabu" if isinstance(row.barred, tuple) and flipped in row.barred else "Rejected"


def _fate(survived: bool) -> str:
    return "Survives" if survived else "Dropped"


def _descent(child: Any, parent: str, other: str) -> str:
    """How a child differs from its parent: by crossover, and then by mutation or repair."""
    crossed = _changes(child.parent, child.crossed)
    mutated = _changes(child.crossed, child.variables)
    start = f"{parent}, crossed with {other}: {crossed}" if crossed else f"A copy of {parent}"
    return start + f". Then mutated, or cut to the limit: {mutated}" * bool(mutated)


def _changes(before: tuple[str, ...], after: tuple[str, ...]) -> str:
    had = set(before)
    has = set(after)
    added = [f"+{name}" for name in after if name not in had]
    return " ".join(added + [f"−{name}" for name in before if name not in has])
