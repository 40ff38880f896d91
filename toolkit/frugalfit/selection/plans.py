"""The ways to carry out a search, and the choice among them."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice

from frugalfit.errors import InputError
from frugalfit.runs.jobs import Steps
from frugalfit.scoring.criteria import Criterion
from frugalfit.scoring.scorer import Scorer
from frugalfit.scoring.subsets import Census, Constraints, census, feasible_subsets, positions_in
from frugalfit.selection.optimizers.base import Budget, Optimizer, Problem
from frugalfit.selection.optimizers.loop import Loop
from frugalfit.selection.optimizers.race.race import Race
from frugalfit.selection.recipe import Recipe
from frugalfit.selection.screening import TOP_K, Screening
from frugalfit.studies.study import Study

MAX_SECONDS = 30 * 86_400
"""An enumeration that would keep the workers longer than this is refused."""
SCREEN_SUBSETS, SCREEN_SECONDS = 2**15, 8.0
"""The most that "auto" screens, rather than races: in subsets, and in seconds of one core."""
_BATCH, _BATCH_SECONDS = 8192, 20.0
"""The most that an enumeration scores between two bookmarks."""
_DEFAULT_SECONDS, _USUAL_SIZE = 20.0, 10
"""A default budget takes at most this long, at this many variables a model."""
_FIRST_TABLE, _TABLE_GROWTH = 250, 1.25
"""The league table is scored after this many evaluations, and then as they grow by this factor."""
_LEADERS, _SIZE_STEPS = 10, (-4, -2, -1, 1, 2, 4, 8)
"""A shortlist has so many of the best models, and the best whose sizes differ by these steps."""
_SURPRISE = 0.7
"""A large model is pruned if it trails the best by less than this share of the expected gap."""
_CLIMBS, _NEIGHBOURS, _FINALISTS = 3, 7, 6


@dataclass(frozen=True, eq=False)
class Bookmark:
    """How far a search had come, beyond its tallies. It holds for one `key` only."""

    key: str = ""
    """A hash of the data, prices, payoffs, constraints and recipe."""
    enumerated: int = 0
    replay_log: Sequence[float] = ()


class Enumeration:
    """Gives every feasible subset its full tally, after skipping the first `done`."""

    def __init__(self, scorer: Scorer, budget: Budget, census: Census, done: int = 0) -> None:
        self._scorer = scorer
        self._budget = budget
        self.done = done
        self.complete = False
        self._splits = scorer.criterion.full_splits
        self._total = census.subsets * self._splits
        each = scorer.criterion.seconds(census.mean_size, scorer.criterion.rounds)
        self._batch = min(_BATCH, 1 + int(_BATCH_SECONDS * scorer.workers.count / each))
        self._skipped = done * self._splits

    @property
    def evaluations(self) -> int:
        return self._skipped + self._scorer.tallied

    @property
    def fraction(self) -> float:
        return max(self.evaluations / self._total, self._budget.fraction)

    def steps(self) -> Steps[None]:
        waiting = islice(feasible_subsets(self._scorer.constraints), self.done, None)
        while batch := list(islice(waiting, self._batch)):
            self._budget.spent = self.evaluations
            room = (self._budget.evaluations - self.evaluations) / self._splits
            affordable = batch[: int(min(max(room, 0 if self.done else 1), len(batch)))]
            for _ in self._scorer.score(affordable, self._scorer.criterion.rounds):
                if self._budget.seconds and self._budget.fraction >= 1 and self._scorer.tallied:
                    return
                yield
            self.done += len(affordable)
            if len(affordable) < len(batch):
                return
        self.complete = True


class Optimizing:
    """Runs an optimizer, and scores its league table in full as it goes and at its end."""

    def __init__(
        self,
        optimizer: Optimizer,
        problem: Problem,
        scorer: Scorer,
        budget: Budget,
        seed: int,
        replay_log: Sequence[float],
    ) -> None:
        self._optimizer = optimizer
        self._scorer = scorer
        self._budget = budget
        self.loop = Loop(problem, scorer, budget, seed, replay_log)

    @property
    def evaluations(self) -> int:
        return self._budget.spent

    @property
    def fraction(self) -> float:
        return self._budget.fraction

    def steps(self) -> Steps[None]:
        # A league table from fresh splits leaves no tally to show or reprice. So it is scored on
        # the common splits, outside the budget, at points that do not depend on who is watching.
        rounds = self._scorer.criterion.rounds
        due = float(_FIRST_TABLE)
        with closing(self.loop.steps(self._optimizer)) as steps:
            for between_requests in steps:
                if between_requests and self._budget.spent >= due:
                    due = _TABLE_GROWTH * self._budget.spent
                    yield from self._scorer.score(self.loop.league.table(), rounds)
                yield None
        # An optimizer may never meet the smallest model, and no answer should be worse than that.
        yield from self._scorer.score([*self.loop.table(), self.loop.problem.required], rounds)


class Shortlisting:
    """For a slow learner: scores only subsets that did well in a search with a quick one.

    The shortlist is that search's leaders, and its best of each size near theirs. If the largest
    does better than the quick learner expects, it is pruned by backward elimination. Then the best
    so far is changed by one variable at a time, in the quick learner's order, while that helps.
    """

    def __init__(self, search: "Plan", proposer: Scorer, scorer: Scorer) -> None:
        self._search = search
        self._proposer = proposer
        self._scorer = scorer
        self._utilities: dict[int, float] = {}

    @property
    def evaluations(self) -> int:
        return self._search.evaluations

    @property
    def fraction(self) -> float:
        done = len(self._utilities)
        return 0.2 * self._search.fraction + 0.8 * done / (done + _LEADERS)

    def steps(self) -> Steps[None]:
        yield from self._search.steps()
        constraints = self._scorer.constraints
        ranked = [self._proposer.tallies.subsets[row] for row in self._proposer.ranking().row]
        best_of_size = {subset.bit_count(): subset for subset in reversed(ranked)}
        sizes = (ranked[0].bit_count() + step for step in _SIZE_STEPS)
        spread = [best_of_size[size] for size in sizes if size in best_of_size]
        best = yield from self._best_with([*ranked[:_LEADERS], *spread, constraints.required])
        widest = max([ranked[0], *spread], key=int.bit_count)
        hoped, feared = yield from self._proposer.score([ranked[0], widest], 1)
        if self._utilities[best] - self._utilities[widest] < _SURPRISE * (hoped - feared):
            best = yield from self._eliminate(widest)
        for _ in range(_CLIMBS):
            flipped = (best ^ 1 << j for j in positions_in(constraints.optional))
            near = [x for x in flipped if constraints.allow(x) and x not in self._utilities]
            guesses = yield from self._proposer.score(near, 1)
            likeliest = [x for _, x in sorted(zip(guesses, near, strict=True), reverse=True)]
            if best == (best := (yield from self._best_with(likeliest[:_NEIGHBOURS]))):
                break
        finalists = sorted(self._utilities, key=self._utilities.__getitem__)[-_FINALISTS:]
        yield from self._scorer.score(finalists, self._scorer.criterion.rounds)

    def _eliminate(self, subset: int) -> Steps[int]:
        """Drop variables while that helps, and return the best of all so far."""
        optional = self._scorer.constraints.optional
        while True:
            bits = [1 << j for j in positions_in(subset & optional)]
            best = yield from self._best_with([subset, *(subset ^ bit for bit in bits)])
            bar = self._utilities[subset]
            needless = [bit for bit in bits if self._utilities[subset ^ bit] > bar]
            if not needless:
                return best
            # Two variables may each be needless only beside the other, so not all go at once.
            needless.sort(key=lambda bit: -self._utilities[subset ^ bit])
            subset ^= sum(needless[: -(-len(needless) // 3)])

    def _best_with(self, subsets: list[int]) -> Steps[int]:
        """Score these on one round, and return the best of all so far."""
        utilities = yield from self._scorer.score(subsets, 1)
        self._utilities.update(zip(subsets, utilities, strict=True))
        return max(self._utilities, key=self._utilities.__getitem__)


Plan = Enumeration | Screening | Optimizing | Shortlisting


def choose_plan(
    recipe: Recipe, scorer: Scorer, bookmark: Bookmark, top_k: int = TOP_K
) -> tuple[Plan, str]:
    """The plan that a recipe asks for, and its description. "auto" screens if it can, or races."""
    method = recipe.method
    criterion = scorer.criterion
    if method != "exhaustive" and (quick := criterion.proposer) is not criterion:
        proposer = Scorer(quick, scorer.study, recipe.cutoff, scorer.workers)
        search, description = choose_plan(recipe, proposer, bookmark, _LEADERS)
        first = description.partition(",")[0]
        slow = "trees" if scorer.study.learner_name == "trees" else "the classifier"
        description = f"{first} with points, then a shortlist with {slow}"
        return Shortlisting(search, proposer, scorer), description
    budget = Budget(recipe.evaluations, recipe.seconds)
    unlimited = recipe.evaluations is None and recipe.seconds is None
    if isinstance(method, str):
        count = census(scorer.constraints)
        if method == "exhaustive":
            if unlimited:
                _refuse_if_endless(criterion, count, scorer.workers.count)
            return Enumeration(scorer, budget, count, bookmark.enumerated), "every subset in full"
        if will_screen(recipe, criterion, count):
            return Screening(scorer, top_k), "every subset, the contenders in full"
        method = Race()
    problem = Problem(scorer.study, criterion)
    if unlimited:
        budget = Budget(default_evaluations(problem, scorer))
    plan = Optimizing(method, problem, scorer, budget, recipe.seed, bookmark.replay_log)
    return plan, method.title.lower()


def bookmark_of(plan: Plan, key: str) -> Bookmark:
    """Where an unfinished plan stands."""
    if isinstance(plan, Optimizing):
        return Bookmark(key, replay_log=plan.loop.replay_log.entries[:])
    return Bookmark(key, enumerated=plan.done if isinstance(plan, Enumeration) else 0)


def will_screen(recipe: Recipe, criterion: Criterion, count: Census) -> bool:
    """Whether the method is "auto", and screening is quick and fits twice into any budget."""
    return (
        recipe.method == "auto"
        and count.subsets <= SCREEN_SUBSETS
        and enumeration_seconds(criterion, count, 1) < SCREEN_SECONDS
        and (not recipe.seconds or 2 * enumeration_seconds(criterion, count) < recipe.seconds)
        and (
            not recipe.evaluations
            or 2 * count.subsets * criterion.full_splits <= recipe.evaluations
        )
    )


def scores_all(study: Study, recipe: Recipe, criterion: Criterion) -> bool:
    """Whether a search would score every allowed subset, and so find the very best."""
    return recipe.method == "exhaustive" or (
        criterion.proposer is criterion
        and will_screen(recipe, criterion, census(Constraints(study)))
    )


def enumeration_seconds(criterion: Criterion, census: Census, rounds: int | None = None) -> float:
    """A rough time on one core to score these subsets, by default in full."""
    return census.subsets * criterion.seconds(census.mean_size, rounds or criterion.rounds)


def _refuse_if_endless(criterion: Criterion, census: Census, workers: int) -> None:
    seconds = enumeration_seconds(criterion, census) / workers
    if seconds > MAX_SECONDS:
        days = seconds / 86_400
        time = f"{days:.0f} days" if days < 730 else f"{days / 365:.2g} years"
        raise InputError(
            f"Scoring all of about {census.subsets:.2g} subsets would take some {time}. Use "
            'method="race", which needs seconds, or narrow the choice with required, excluded or '
            "max_cost."
        )


def default_evaluations(problem: Problem, scorer: Scorer) -> int:
    """More for more variables, and fewer where each evaluation is slow."""
    if not problem.validated:  # no noise to see through
        return max(30 * len(problem.optional), 3000)
    wanted = min(max(600 * len(problem.optional), 20_000), 100_000)
    affordable = _DEFAULT_SECONDS * problem.round / scorer.criterion.seconds(_USUAL_SIZE, 1)
    return int(max(min(wanted, affordable), 3000))
