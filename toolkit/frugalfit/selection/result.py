"""What a search found."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from frugalfit.decisions.rule import Rule
from frugalfit.display import summary_html
from frugalfit.errors import InputError
from frugalfit.scoring.criteria import Criterion, is_criterion_of
from frugalfit.scoring.pricing import Pricer
from frugalfit.scoring.subsets import Constraints, as_masks, from_positions, names_in, pack
from frugalfit.scoring.tallies import Tallies, TallyBlock
from frugalfit.selection.feasible import feasible_subsets
from frugalfit.selection.model import SubsetModel
from frugalfit.selection.ranking import Ranking
from frugalfit.selection.recipe import Recipe
from frugalfit.studies.study import Study
from frugalfit.wording import counted, listed, whole_number


@dataclass(frozen=True, eq=False)
class Bookmark:
    """How far a search had come, beyond its tallies. It holds for one `key` only."""

    key: str
    """A hash of the data, prices, payoffs, constraints and recipe."""
    enumerated: int = 0
    journal: Sequence[float] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The tallies of a search, ranked at the study's prices.

    Its utilities are the search's own scores, and the best of many scores flatters its model.
    """

    study: Study
    recipe: Recipe
    criterion: Criterion
    tallies: Tallies
    method: str
    """What ran, in words."""
    evaluations: int
    """(Model, split) requests charged to the budget, cached or not."""
    finished: bool
    """False if the search was stopped, or is still going."""
    provisional: bool = False
    """Prices changed since the search, and a model that it skipped might now be better."""
    bookmark: Bookmark | None = None

    @cached_property
    def _pricer(self) -> Pricer:
        return self.criterion.pricer(self.study, self.recipe.cutoff)

    @property
    def splits(self) -> int:
        """The splits in a full tally."""
        return self.criterion.full_splits

    @cached_property
    def ranking(self) -> Ranking:
        """Every allowed model that has a tally, as arrays. Once the search is over, those that
        it scored in full come first, since a brief score can be high by luck."""
        settled = self.splits if self.finished and not self.provisional else 0
        priced = Ranking.unsorted(self.tallies, self.study, self.criterion, self._pricer)
        return priced.best_first(self.tallies, self.study, settled)

    @property
    def safe_fits(self) -> int:
        """How many fits behind the stored tallies needed the safe path and its weak ridge."""
        return int(self.tallies.rescued[self.tallies.latest].sum())

    def top(self, count: int | None = 20) -> pd.DataFrame:
        """The best models (all, for None): variables, size, cost, payoff, utility, se, cutoff
        and splits."""
        return self._best(count).table(self.tallies, self.study)

    def frequencies(self, count: int | None = 20) -> pd.Series:
        """Each variable's share of the best models, highest first."""
        variables = self.study.variables
        masks = as_masks(self.tallies.packed[self._best(count).row], len(variables))
        shares = masks.sum(axis=0) / max(len(masks), 1)
        series = pd.Series(shares, pd.Index(variables, name="variable"), name="share")
        return series.sort_values(ascending=False, kind="stable")

    def _best(self, count: int | None) -> Ranking:
        return self.ranking[: None if count is None else whole_number(count, "count", 0)]

    def model(self, which: int | Iterable[str] = 0) -> SubsetModel:
        """The model in a row of `top`, or the one with these variables, on all the splits.

        It is scored now if the search did not score it in full. It need not meet the constraints.
        """
        subset = self._subset(which)
        ledger = Tallies((self._full_block(subset),))
        ranking = Ranking.unsorted(ledger, self.study, self.criterion, self._pricer)
        return SubsetModel(
            names_in(subset, self.study),
            **{name: column.item() for name, column in ranking.columns().items()},
            study=self.study,
            _tally=ledger.tally(0),
            _pricer=self._pricer,
            _outcomes=self.criterion.outcomes,
        )

    def _subset(self, which: int | Iterable[str]) -> int:
        if isinstance(which, Iterable):
            subset = from_positions(self.study.positions(which))
            if unseen := [x for x in names_in(subset, self.study) if x not in self.study.scorable]:
                raise InputError(
                    f"This search's reference model was fitted without {listed(unseen)}, so it "
                    "cannot value that model. Use ff.evaluate, or search again without excluding."
                )
            return subset
        if (row := whole_number(which, "row", 0)) >= len(self.ranking):
            hint = "" if self.ranking else " Go on with ff.search(result.study, resume=result)."
            ranked = counted(len(self.ranking), "ranked model")
            raise InputError(f"There is no row {row} among {ranked}.{hint}")
        return self.tallies.subsets[self.ranking.row[row]]

    def _full_block(self, subset: int) -> TallyBlock:
        packed = pack([subset], len(self.study.variables))
        rounds = self.criterion.rounds
        row = self.tallies.row_of.get(subset)
        tallies = self.criterion.blank(1)
        if row is not None and self.tallies.rounds[row] == rounds:
            tallies[0] = self.tallies.tally(row)
            rescued = self.tallies.rescued[row : row + 1]
        else:
            rescued = self.criterion.add_rounds(packed, tallies, 0, rounds, np.zeros(1, np.uint8))
        return TallyBlock([subset], packed, rounds, tallies, rescued)

    def rule(self, which: int | Iterable[str] = 0) -> Rule:
        """The decision rule of the best model, or of another as `model` names it."""
        return self.model(which).rule()

    def reprice(self, **changes: Any) -> "Result":
        """Rank the same tallies again, with no fit.

        It takes `costs` (a dict may name only what changes), `payoffs`, `max_cost`, `required`,
        `cutoff` and, under cross-validation, `excluded`.
        """
        recipe = replace(self.recipe, cutoff=changes.pop("cutoff", self.recipe.cutoff))
        for optional in ("costs", "payoffs"):
            if changes.get(optional) is None:
                changes.pop(optional, None)
        return replace(self, recipe=recipe).for_study(self.study.replace(**changes))

    def applies_to(self, study: Study) -> bool:
        """Whether that study differs from this one only in ways that change no fit."""
        return is_criterion_of(self.criterion, study)

    def for_study(self, study: Study) -> "Result":
        """`reprice`, given the changed study itself."""
        if not self.applies_to(study):
            raise InputError(self._why_not(study))
        rounds = self.criterion.rounds
        row_of = self.tallies.row_of
        settled = (self.tallies.rounds == rounds).tolist()
        allowed = feasible_subsets(Constraints(study))
        complete = all(subset in row_of and settled[row_of[subset]] for subset in allowed)
        result = replace(self, study=study, provisional=not complete)
        _ = result.ranking  # now, so that a bad cutoff is reported here
        return result

    def _why_not(self, study: Study) -> str:
        if (study.fingerprint, study.criterion) == (self.study.fingerprint, self.study.criterion):
            return (
                "Under the reference criterion, what is excluded alters the reference model, and "
                "so every tally. Use ff.search(result.study.replace(excluded=...), resume=result)."
            )
        return (
            "That change alters the fits (the data, variables, prevalence or criterion), so the "
            "stored tallies do not apply. Run a new search."
        )

    @property
    def next_recipe(self) -> Recipe:
        """The settings to resume with: its own, less a budget that cut an enumeration short."""
        recipe = self.recipe
        spent = recipe.evaluations and self.evaluations + self.splits > recipe.evaluations
        is_stuck = spent and recipe.method == "exhaustive" and not self.finished
        return replace(recipe, evaluations=None) if is_stuck else recipe

    @property
    def status(self) -> str:
        """One sentence on how far the ranking can be relied on."""
        work = f"{self.method}, {counted(self.evaluations, 'evaluation')}"
        if not self.finished:
            return f"Unfinished ({work}): resume the search to complete it."
        if self.provisional:
            return f"Provisional ({work}): prices have changed, so resume the search to confirm it."
        return f"Finished ({work})."

    def __repr__(self) -> str:
        best = self.top(5).to_string() if self.ranking else "No allowed model has been scored."
        return f"{self.study.title or 'Search'}. {self.status}\n{best}"

    def _repr_html_(self) -> str:
        table = self.top(10)
        money = self.study.money
        table["variables"] = [", ".join(names) or "(none)" for names in table["variables"]]
        for column in ("cost", "payoff", "utility", "se"):
            table[column] = ["" if np.isnan(amount) else money(amount) for amount in table[column]]
        table["cutoff"] = table["cutoff"].map("{:g}".format)
        facts = {
            "About": self.study.about,
            "Search": self.status,
            "Utility": "The search's own score per case; ff.assess says what to expect in use.",
            "Safe-path fits": f"{self.safe_fits:,}" if self.safe_fits else "",
            "Warnings": " ".join(self.study.warnings),
        }
        return summary_html(self.study.title or "Best models", facts, table)
