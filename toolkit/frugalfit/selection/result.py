"""What a search found."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from types import EllipsisType
from typing import Any

import numpy as np
import pandas as pd

from frugalfit.decisions.rule import Rule
from frugalfit.display import cutoff_text, summary_html
from frugalfit.errors import InputError
from frugalfit.runs.jobs import Job, Snapshot
from frugalfit.runs.workers import Workers
from frugalfit.scoring.criteria import Criterion
from frugalfit.scoring.pricing import Pricer, Ranking
from frugalfit.scoring.scorer import retally, tally
from frugalfit.scoring.subsets import (
    Constraints,
    as_masks,
    feasible_subsets,
    from_positions,
    names_in,
)
from frugalfit.scoring.tallies import Tallies, TallyBlock
from frugalfit.selection.model import SubsetModel, is_fitted
from frugalfit.selection.plans import Bookmark
from frugalfit.selection.recipe import Recipe
from frugalfit.selection.repeats import Procedure
from frugalfit.studies.costs import Costs
from frugalfit.studies.payoffs import Payoffs
from frugalfit.studies.study import Study
from frugalfit.tables.table import TableSource
from frugalfit.wording import counted, listed, whole_number

_SAME_FITS = ("fingerprint", "criterion", "learner_key")
STAND_IN_SECONDS = 0.15
"""What may be spent on tallies at new payoffs, where they only stand in until a search ends."""
_KEPT_SHARE = 0.3
"""Roughly what a tally from kept fits takes, as a share of the time for a quick learner's fits."""


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The tallies of a search, ranked at the study's prices.

    Its utilities are the search's own scores, and the best of many scores flatters its model.
    `search` makes one, and `load` opens one that was saved.

    Parameters
    ----------
    study : Study
        The data, at the prices and payoffs of this ranking.
    recipe : Recipe
        The settings of the search.
    criterion : Criterion
        What made the tallies.
    tallies : Tallies
        The counts of right and wrong decisions of each model scored.
    method : str
        What ran, in words.
    evaluations : int
        The (model, split) pairs charged to the budget.
    finished : bool
        False if the search was stopped, or is still going.
    provisional : bool, default False
        Prices have changed since the search, and a model that it skipped might now be better.
    bookmark : Bookmark, optional
        Where an unfinished search stands.

    Examples
    --------
    >>> result = ff.search(ff.example("heart"), "race", evaluations=500, progress=False)
    >>> result.reprice(max_cost=0).top(1)["variables"].tolist()
    [()]
    """

    study: Study
    recipe: Recipe
    criterion: Criterion
    tallies: Tallies
    method: str
    evaluations: int
    finished: bool
    provisional: bool = False
    bookmark: Bookmark | None = None

    @cached_property
    def _pricer(self) -> Pricer:
        return Pricer(self.study, self.recipe.cutoff)

    @property
    def splits(self) -> int:
        """The splits in a full tally."""
        return self.criterion.full_splits

    @cached_property
    def ranking(self) -> Ranking:
        """Every allowed model that has a tally, as arrays. Once the search is over, those that
        it scored in full come first, since a brief score can be high by luck."""
        settled = self.splits if self.finished and not self.provisional else 0
        priced = Ranking.unsorted(
            self.tallies, self.study, self.criterion.splits_per_round, self._pricer
        )
        return priced.best_first(self.tallies, self.study, settled)

    @property
    def safe_fits(self) -> int:
        """How many fits behind the stored tallies needed the safe path and its weak ridge."""
        return int(self.tallies.rescued[self.tallies.latest].sum())

    def top(self, count: int | None = 20) -> pd.DataFrame:
        """The best models.

        Parameters
        ----------
        count : int or None, default 20
            How many to list. None lists all.

        Returns
        -------
        DataFrame
            Variables, size, cost, payoff, utility, se, cutoff and splits, best first.
        """
        return self._best(count).table(self.tallies, self.study)

    def frequencies(self, count: int | None = 20) -> pd.Series:
        """How often each variable appears among the best models.

        Parameters
        ----------
        count : int or None, default 20
            How many of the best to count. None counts all.

        Returns
        -------
        Series
            Each variable's share of them, highest first.
        """
        variables = self.study.variables
        masks = as_masks(self.tallies.packed[self._best(count).row], len(variables))
        shares = masks.sum(axis=0) / max(len(masks), 1)
        series = pd.Series(shares, pd.Index(variables, name="variable"), name="share")
        return series.sort_values(ascending=False, kind="stable")

    def _best(self, count: int | None) -> Ranking:
        return self.ranking[: None if count is None else whole_number(count, "count", 0)]

    def model(self, which: int | Iterable[str] = 0) -> SubsetModel:
        """Look closely at one model. It is scored now if the search did not score it in full.

        Parameters
        ----------
        which : int or list of str, default 0
            A row of `top`, or any variables, which need not meet the constraints.

        Returns
        -------
        SubsetModel
            Its figures and 2×2 table, with `rule`, `risk`, `coefficients` and `validate`.
        """
        subset = self._subset(which)
        blocks = self._known(subset)
        if not blocks:
            with Workers(1) as pool:
                blocks = [
                    x for x in tally(self.criterion, [subset], self.criterion.rounds, pool) if x
                ]
        tallies = Tallies(tuple(blocks))
        priced = Ranking.unsorted(
            tallies, self.study, self.criterion.splits_per_round, self._pricer
        )
        return SubsetModel(
            names_in(subset, self.study),
            **{name: x.item() for name, x in priced.columns().items() if name != "cost"},
            study=self.study,
            _tally=tallies.tally(0),
            _pricer=self._pricer,
            _criterion=self.criterion,
            _procedure=self.procedure,
            _rank=None if isinstance(which, Iterable) else int(which),
        )

    def _known(self, subset: int) -> list[TallyBlock]:
        """A block of the subset's full tally alone, if that has been made."""
        criterion = self.criterion
        blocks, _ = criterion.store.index(criterion.identity, criterion.rounds).take([subset])
        row = None if blocks else self.tallies.row_of.get(subset)
        if row is not None and self.tallies.rounds[row] == criterion.rounds:
            return list(self.tallies.keeping([row]).blocks)
        return blocks

    def is_ready(self, names: Iterable[str]) -> bool:
        """Whether `model(names)`, with its rule and pseudo-R², can be had without a fit."""
        subset = self._subset(names)
        return is_fitted(self.criterion, names_in(subset, self.study)) and bool(self._known(subset))

    def prepare_job(self, models: Sequence[Iterable[str]]) -> Job[int]:
        """Make these models ready, at these and any later prices. Its value counts those done."""
        yield Snapshot(0, 0.0)
        with Workers(1) as pool:
            for done, names in enumerate(models):
                subset = self._subset(names)
                missing = [] if self._known(subset) else [subset]
                with closing(tally(self.criterion, missing, self.criterion.rounds, pool)) as blocks:
                    yield from (Snapshot(done, done / len(models)) for _ in blocks)
                model = self.model(names)
                _ = model.pseudo_r2, model.capacity_value
                yield Snapshot(done + 1, (done + 1) / len(models))

    def procedure(self) -> Procedure:
        """How to repeat this search on other rows."""
        return Procedure.of(
            self.study, self.recipe, self.criterion, self.evaluations, self.finished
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

    def rule(self, which: int | Iterable[str] = 0) -> Rule:
        """The decision rule of the best model, or of another.

        Parameters
        ----------
        which : int or list of str, default 0
            A row of `top`, or any variables.

        Returns
        -------
        Rule
            Those variables fitted to all rows, with the cutoff that they were scored at.
        """
        return self.model(which).rule()

    def reprice(
        self,
        *,
        costs: Costs | Mapping[str, Any] | TableSource | None = None,
        payoffs: Payoffs | Mapping[str, Any] | None = None,
        max_cost: float | EllipsisType | None = ...,
        max_share: float | EllipsisType | None = ...,
        required: Sequence[str] | EllipsisType = ...,
        excluded: Sequence[str] | EllipsisType = ...,
        cutoff: str | float | EllipsisType | None = ...,
        **labels: Any,
    ) -> "Result":
        """Rank the same tallies again, with no fit. What is left out stays as it is.

        Parameters
        ----------
        costs : dict, table or path, optional
            Prices. A dict need name only the variables and shared fees that change.
        payoffs : Payoffs or dict, optional
            What decisions are worth. With an `Amount`, a change takes a pass over the rows for
            each model, and the first such change repeats the models' fits to keep them.
        max_cost : float or None, optional
            The most that a model may cost. None lifts the cap.
        max_share : float or None, optional
            The largest share of cases to act on. None lifts the cap.
        required : list of str, optional
            Variables that every model must have.
        excluded : list of str, optional
            Variables that no model may have. Only under cross-validation.
        cutoff : str or float, optional
            "tuned", "break-even" or a risk.
        **labels
            The study's `title`, `currency` and other words.

        Returns
        -------
        Result
            It is `provisional` unless every allowed model has been scored in full.
        """
        recipe = self.recipe if cutoff is ... else replace(self.recipe, cutoff=cutoff)
        amounts = {"costs": costs, "payoffs": payoffs}
        constraints = {"max_cost": max_cost, "required": required, "excluded": excluded}
        constraints["max_share"] = max_share
        labels |= {name: x for name, x in amounts.items() if x is not None}
        labels |= {name: x for name, x in constraints.items() if x is not ...}
        return replace(self, recipe=recipe).for_study(self.study.replace(**labels))

    def applies_to(self, study: Study) -> bool:
        """Whether that study differs from this one only in ways that change no fit."""
        return study.fit_key == self.study.fit_key

    def for_study(self, study: Study, seconds: float = np.inf) -> "Result":
        """The same models, ranked at the prices, payoffs and constraints of that study.

        Payoffs that differ by case need new tallies. They are made for as many of the best models
        as take about `seconds`, by formula, and the other models are dropped.
        """
        if not self.applies_to(study):
            raise InputError(self._why_not(study))
        if (criterion := self.criterion.for_study(study)) is not self.criterion:
            Pricer(study, self.recipe.cutoff)  # so that a bad cutoff is refused before the work
            tallies = retally(criterion, self.tallies, self._affordable(criterion, seconds))
            moved = replace(self, criterion=criterion, tallies=tallies, bookmark=None)
            return moved.for_study(study)
        rounds = self.criterion.rounds
        row_of = self.tallies.row_of
        settled = (self.tallies.rounds == rounds).tolist()
        allowed = feasible_subsets(Constraints(study))
        complete = all(subset in row_of and settled[row_of[subset]] for subset in allowed)
        result = replace(self, study=study, provisional=not complete)
        _ = result.ranking  # now, so that a bad cutoff is reported here
        return result

    def _affordable(self, criterion: Criterion, seconds: float) -> np.ndarray:
        """The rows of the best tallies that the criterion can make again in about this time."""
        tallies = self.tallies
        if seconds == np.inf:
            return tallies.latest
        quick = criterion.proposer
        for count, row in enumerate(self.ranking.row.tolist()):
            size, rounds = tallies.subsets[row].bit_count(), int(tallies.rounds[row])
            if criterion.has_fits(tallies.packed[row], rounds):
                seconds -= _KEPT_SHARE * quick.seconds(size, rounds)
            else:
                seconds -= criterion.seconds(size, rounds)
            if seconds < 0:
                return self.ranking.row[:count]
        return self.ranking.row

    def _why_not(self, study: Study) -> str:
        if all(getattr(study, key) == getattr(self.study, key) for key in _SAME_FITS):
            return (
                "Under the reference criterion, what is excluded alters the reference model, and "
                "so every tally. Use ff.search(result.study.replace(excluded=...), resume=result)."
            )
        return (
            "That change alters the fits (the data, variables, prevalence, criterion or learner), "
            "so the stored tallies do not apply. Run a new search."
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
        warnings = "".join(f"\nWarning: {text}" for text in self.study.warnings)
        return f"{self.study.title or 'Search'}. {self.status}\n{best}{warnings}"

    def _repr_html_(self) -> str:
        table = self.top(10)
        money = self.study.money
        table["variables"] = [", ".join(names) or "(none)" for names in table["variables"]]
        for column in ("cost", "payoff", "utility", "se"):
            table[column] = ["" if np.isnan(amount) else money(amount) for amount in table[column]]
        table["cutoff"] = table["cutoff"].map(cutoff_text)
        facts = {
            "About": self.study.about,
            "Search": self.status,
            "Utility": "The search's own score per case; ff.assess says what to expect in use.",
            "Safe-path fits": f"{self.safe_fits:,}" if self.safe_fits else "",
            "Warnings": " ".join(self.study.warnings),
        }
        return summary_html(self.study.title or "Best models", facts, table)


def need_result(result: Any, caller: str) -> None:
    """Refuse anything but a `Result`, in the name of the function that was given it."""
    if not isinstance(result, Result):
        raise InputError(
            f"{caller} takes the result of a search, not {type(result).__name__}. Get one with "
            "ff.search(study)."
        )
