"""How each method works, and what happened at each step of a run, in words."""

import math

import pandas as pd

from frugalfit.dashboard.widgets.formatting import priced
from frugalfit.display import percent
from frugalfit.plots.style import variable_list
from frugalfit.selection.optimizers.base import Optimizer
from frugalfit.selection.storage.records import method_name
from frugalfit.studies.study import Study
from frugalfit.wording import counted, listed

_HOW_IT_WORKS = {
    "race": "Race guesses each model’s utility from correlations and prices, and scores the most "
    "promising on a few splits of the rows. It then gives more splits only to those whose place in "
    "the best 20 is in doubt.",
    "annealing": "Simulated annealing holds one model, and proposes to add or drop one variable "
    "at random. It accepts any gain, and accepts a loss with a chance that falls as the run cools, "
    "so that early on it can climb out of a dead end.",
    "improved-annealing": "Improved annealing starts from the smallest model, and mostly proposes "
    "variables that are cheap and go with the outcome. It accepts a loss with a chance that falls "
    "as the run cools, and restarts from a random model when it is stuck.",
    "genetic": "The genetic algorithm keeps a population of models and pairs them, choosing the "
    "better ones more often, so that each pair swaps variables to make two children. Two of each "
    "family go on: the best two if it is elitist, and otherwise the mutated children.",
    "tabu": "Tabu search scores every model that is one variable away, and moves to the best even "
    "if it is worse. A variable that was lately added or dropped is tabu, and may not change back "
    "unless that beats the best model so far, which is called aspiration.",
}
_TABU_JUMPS = {
    "preliminary": "Jumps to a random model, with an empty tabu list",
    "intensification": "Jumps to the best model so far, and clears the tabu list",
    "diversification": "Jumps to a random model, and makes the commonest moves tabu",
}


def introduce(optimizer: Optimizer) -> str:
    """Say how a method works. A user's own has the first paragraph of its docstring."""
    summary = (type(optimizer).__doc__ or "").partition("Parameters\n---")[0].partition("\n\n")[0]
    return _HOW_IT_WORKS.get(method_name(optimizer) or "", summary)


def narrate(rows: pd.DataFrame, study: Study) -> str:
    """Describe one step in a few sentences, given its rows of `annotate_steps`."""
    first = rows.iloc[0]
    models = counted(len(rows), "model")
    taken = rows[rows["accepted"]]
    phase = first["phase"]
    if phase == "opening":
        if len(rows) == 1:
            return f"Starts from {first['move']}."
        return f"Opens by scoring {models}, to fill the league table of the best 20."
    if isinstance(first["parent"], tuple):
        return _narrate_generation(rows)
    if phase == "restart" and isinstance(first["population"], tuple):
        return f"Restart: makes {models} anew, from the best one and mutated copies of it."
    if phase == "restart":
        return f"Restart: stuck for too long, so it starts again, hot, from {first['move']}."
    if pd.notna(first["temperature"]):
        return _narrate_annealing(first, study)
    if isinstance(first["origin"], tuple):
        return _narrate_tabu(rows)
    if phase == "newcomers":
        return f"Fills the population with {models}, drawn at random."
    doing = {
        "exploring": f"tries {models} that its guess favours, on one round of splits",
        "refining": f"gives more splits to {models} near the edge of the best 20",
    }.get(phase)
    if doing is None:
        return f"{phase.capitalize()}: scores {models}, and accepts {len(taken)}."
    return f"{phase.capitalize()}: {doing}. Accepted into its best 20: {len(taken)}."


def _narrate_tabu(rows: pd.DataFrame) -> str:
    move = rows[rows["accepted"]].iloc[0]
    events = move["events"]
    origin = variable_list(move["origin"]) if len(move["origin"]) < 2 else listed(move["origin"])
    sentences = [f"{move['phase'].capitalize()} stage."]
    if "jump" in events:
        sentences.append(f"{_TABU_JUMPS[move['phase']]}: {origin}.")
    if "restart" in events:
        sentences.append("Restart: it has a new best, so it clears the tabu list and begins again.")
    better = int(((rows["verdict"] == "Tabu") & (rows["utility"] > move["utility"])).sum())
    passed = f", passing over {counted(better, 'better move')} as tabu" if better else ""
    neighbours = counted(len(rows), "neighbour")
    sentences.append(f"Scores {neighbours} and chooses to {move['move']}{passed}.")
    if "aspiration" in events:
        sentences.append("That move is tabu, but aspiration allows it: it beats the best so far.")
    if "forced" in events:
        sentences.append("That move is tabu, but so is every other within the spending limit.")
    return " ".join([*sentences, f"Tabu now: {listed(move['tabu']) or 'nothing'}."])


def _narrate_generation(rows: pd.DataFrame) -> str:
    first = rows.iloc[0]
    children = int(rows["accepted"].sum())
    parents = int(rows["parent_survived"].sum())
    rule = (
        "A child competes only within its own family, whose best two survive"
        if parents
        else "The children replace their parents"
    )
    converged = " It has converged: every child was a copy of a model that it already had."
    return (
        f"{first['phase'].capitalize()}: each of {counted(len(rows) // 2, 'pair')} of parents has "
        f"two children. {rule}: in all, {children:,} of the children and {parents:,} of the "
        f"parents. That leaves {counted(len(set(first['population'])), 'different model')}."
    ) + converged * ("converged" in first["events"])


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
