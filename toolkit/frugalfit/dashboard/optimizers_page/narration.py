"""What happened at each step of a run, in words."""

import math
from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter
from typing import Any

import pandas as pd

from frugalfit.dashboard.widgets.formatting import percent, priced
from frugalfit.plots.style import variable_list
from frugalfit.studies.study import Study
from frugalfit.wording import counted, listed


def annotate_steps(steps: pd.DataFrame) -> pd.DataFrame:
    """Add each proposal's `move`, `gain` and `verdict` to the table of `step_through`.

    The gain is over the current model, and is NaN unless the move flips one of its variables.
    """
    notes = []
    current = None
    proposals: Iterable[Any] = steps.itertuples()  # each field has its column's own type
    for _, group in groupby(proposals, attrgetter("step")):
        rows = list(group)
        taken = [row for row in rows if row.accepted]
        flips = [set(row.variables) ^ set(current.variables) for row in rows] if current else []
        single_flips = (
            current and isinstance(rows[0].current, tuple) and all(len(x) == 1 for x in flips)
        )
        for i, row in enumerate(rows):
            move = variable_list(row.variables)
            gain = math.nan
            if current and single_flips:
                [name] = flips[i]
                move = f"{'add' if name in row.variables else 'drop'} {name}"
                gain = row.utility - current.utility
            notes.append((move, gain, _verdict(row, taken)))
        # Annealing's starting model is the last of its opening, and is not noted as accepted.
        current = taken[0] if taken else rows[-1] if rows[0].phase == "opening" else current
    return steps.join(pd.DataFrame(notes, columns=["move", "gain", "verdict"]))


def _verdict(row: Any, taken: list[Any]) -> str:
    """What became of a proposal. `taken` holds those that its step accepted."""
    if row.utility == -math.inf:
        return "Over the limit"
    if row.phase == "opening":
        return "Opening"
    if row.accepted:
        return "Accepted"
    # Tabu search passes over a better move only if that move is tabu.
    barred = isinstance(row.tabu, tuple) and row.utility > taken[0].utility
    return "Tabu" if barred else "Rejected"


def narrate(rows: pd.DataFrame, study: Study) -> str:
    """Describe one step in a sentence or two, given its rows of `annotate_steps`."""
    first = rows.iloc[0]
    models = counted(len(rows), "model")
    taken = rows[rows["accepted"]]
    phase = first["phase"]
    if phase == "opening":
        if len(rows) == 1:
            return f"Starts from {first['move']}."
        return f"Opens by scoring {models}, to fill the league table of the best 20."
    if phase == "restart":
        return f"Stuck for too long, so it starts again, hot, from {first['move']}."
    if pd.notna(first["temperature"]):
        return _narrate_annealing(first, study)
    if isinstance(first["tabu"], tuple):
        barred = int((rows["verdict"] == "Tabu").sum())
        passed = f", passing over {counted(barred, 'better move')} as tabu" if barred else ""
        verb = "moves to" if math.isnan(first["gain"]) else "chooses to"
        return (
            f"{phase.capitalize()} stage: scores {counted(len(rows), 'neighbour')} and {verb} "
            f"{taken['move'].iloc[0]}{passed}. Tabu now: {listed(first['tabu']) or 'nothing'}."
        )
    if phase == "newcomers":
        return f"Fills the population with {models}, drawn at random."
    if isinstance(first["population"], tuple):
        return (
            f"{phase.capitalize()}: breeds {models}, and {len(taken)} of them are in the new "
            f"population, which has {counted(len(set(first['population'])), 'different model')}."
        )
    doing = {
        "exploring": f"tries {models} that its guess favours, on one round of splits",
        "refining": f"gives more splits to {models} near the edge of the best 20",
    }.get(phase)
    if doing is None:
        return f"{phase.capitalize()}: scores {models}, and accepts {len(taken)}."
    return f"{phase.capitalize()}: {doing}. Accepted into its best 20: {len(taken)}."


def _narrate_annealing(row: pd.Series, study: Study) -> str:
    proposal = f"Proposes to {row['move']}"
    gain = row["gain"]
    temperature = row["temperature"]
    if row["verdict"] == "Over the limit":
        return f"{proposal}, which is over the spending limit. Rejected."
    if gain >= 0:
        return f"{proposal}, which seems {priced(study, gain)} better. Accepted, as any gain is."
    chance = math.exp(gain / temperature)
    odds = f"of {percent(chance)}" if chance >= 0.001 else "below 0.1%"
    return (
        f"{proposal}, which seems {priced(study, -gain)} worse. At a temperature of "
        f"{priced(study, temperature)} that has a chance {odds}. {row['verdict']}."
    )
