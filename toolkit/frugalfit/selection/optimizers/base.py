"""The interface of an optimizer: what it may know and spend, and how it asks for scores."""

import inspect
import math
import random
import textwrap
import time
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeAlias, dataclass_transform

import numpy as np
import param
from param.parameterized import ParameterizedMetaclass

from frugalfit.errors import InputError
from frugalfit.scoring.criteria import Criterion, CrossValidation
from frugalfit.scoring.subsets import Constraints, names_in, pack, positions_in
from frugalfit.studies.payoffs import Payoffs
from frugalfit.studies.study import Study
from frugalfit.wording import quoted


class Request(NamedTuple):
    """Subsets that an optimizer asks to have scored.

    The reply is a list of their utilities, in which an infeasible subset has minus infinity.

    Parameters
    ----------
    subsets : sequence of int
        Bit j of each says that it buys `problem.variables[j]`.
    splits : int, default 3
        How many splits to score each on. Shared splits are rounded up to whole rounds, and asking
        for more of them later is charged only for the new ones.
    fresh : bool, default False
        Draw new, independent splits for each subset, rather than use those that all share.
    adaptive : bool, default False
        Try one split (or shared round) first, and the rest only for a subset that would enter the
        league table.

    Examples
    --------
    The first variable alone, and then with the third:

    >>> ff.Request([0b001, 0b101], splits=6)
    Request(subsets=[1, 5], splits=6, fresh=False, adaptive=False)
    """

    subsets: Sequence[int]
    splits: int = 3
    fresh: bool = False
    adaptive: bool = False


Proposals: TypeAlias = Generator[Request, list[float], Sequence[int] | None]
"""An optimizer's run. It may return its own choice of the best subsets."""


class Problem:
    """What an optimizer may know: prices, constraints and summaries of the data, but no scores.

    A subset is an int whose bit j says that it buys `variables[j]`.
    """

    def __init__(self, study: Study, criterion: Criterion) -> None:
        self._study = study
        self._criterion = criterion
        self.constraints = Constraints(study)
        self.variables = study.variables
        self.required = self.constraints.required
        """The smallest allowed subset."""
        self.optional = tuple(positions_in(self.constraints.optional))
        """The positions of the variables that are neither required nor excluded."""
        self.costs = study.costs
        self.payoffs = study.typical_payoffs
        """Flat ones, which give the scale of the stakes."""
        self.max_share = study.max_share
        self.rate = float(study.y.mean())
        """The share of events in the table, where `prevalence` is that in the population."""
        self.prevalence = study.prevalence or self.rate
        self.rows = study.y.size
        self.validated = isinstance(criterion, CrossValidation)
        """Whether scores come from rows that the fit did not see."""
        self.round = criterion.splits_per_round
        """Shared splits come in rounds of this many."""
        self.splits = criterion.full_splits
        """How many shared splits there are."""

    def names(self, subset: int) -> tuple[str, ...]:
        """The names of a subset's variables."""
        return names_in(subset, self._study)

    def cost(self, subset: int) -> float:
        """What a subset costs for one case, shared fees included."""
        return self.constraints.cost(subset)

    def feasible(self, subset: int) -> bool:
        """Whether a subset meets the constraints, the cost cap among them."""
        return self.constraints.allow(subset)

    def repair(self, subset: int, rng: random.Random) -> int:
        """Make a subset feasible, dropping variables at random until it is within the cap."""
        subset = subset & self.constraints.optional | self.required
        if self.feasible(subset):
            return subset
        extras = positions_in(subset ^ self.required)
        smaller = []
        rng.shuffle(extras)
        for position in extras:
            subset ^= 1 << position
            smaller.append(subset)
        costs = self.constraints.costs(self.pack(smaller))
        return smaller[int(np.argmax(costs <= self.constraints.cap))]

    def random(self, rng: random.Random) -> int:
        """A subset that takes each optional variable on the toss of a coin, repaired."""
        return self.repair(rng.getrandbits(len(self.variables)), rng)

    def pack(self, subsets: Sequence[int]) -> np.ndarray:
        """Subsets as rows of bytes, which is how the kernels take them."""
        return pack(subsets, len(self.variables))

    @cached_property
    def correlations(self) -> np.ndarray:
        """Each variable's absolute correlation with the outcome; for several columns, multiple."""
        return np.sqrt(self.explained(self.pack([1 << j for j in range(len(self.variables))])))

    def explained(
        self, packed: np.ndarray, near: np.ndarray | None = None, owners: np.ndarray | None = None
    ) -> np.ndarray:
        """Each packed subset's R² for the outcome, from the full model's cross-products alone.

        It is far quicker for large subsets if each is a few variables from one in `near`: the
        first, or the one that `owners` gives.
        """
        near = self.pack([0]) if near is None else near
        owners = np.zeros(len(packed), np.intp) if owners is None else owners
        return self._criterion.learner.explained(packed, near, owners)

    @property
    def widths(self) -> np.ndarray:
        """Each variable's number of model columns."""
        return self._criterion.learner.widths


class Budget:
    """A number of evaluations, of seconds, or both. An evaluation is one subset on one split."""

    def __init__(self, evaluations: int | None, seconds: float | None = None) -> None:
        self.evaluations = math.inf if evaluations is None else evaluations
        self.seconds = seconds
        self.spent = 0
        self._began = time.monotonic()

    @property
    def fraction(self) -> float:
        """The share that is gone, of whichever limit is nearer."""
        used = self.spent / self.evaluations
        if self.seconds is None:
            return used
        return min(max(used, (time.monotonic() - self._began) / self.seconds), 1.0)

    @property
    def left(self) -> float:
        """Evaluations that remain; under a time limit, at the pace so far."""
        left = self.evaluations - self.spent
        if self.seconds is None or not self.spent:
            return left
        used = self.fraction
        return min(left, self.spent * (1 - used) / used)

    def charge(self, evaluations: int) -> bool:
        """Spend these evaluations, unless that would exceed the budget.

        The first are never too late, so that a slow start still ends with an answer.
        """
        late = self.seconds and self.spent and self.fraction >= 1
        if late or self.spent + evaluations > self.evaluations:
            return False
        self.spent += evaluations
        return True


@dataclass
class Context:
    """The state of one run: its random numbers, its budget, and its notes for `step_through`."""

    rng: random.Random
    budget: Budget
    watched: bool = False
    notes: dict[str, Any] = field(default_factory=dict)

    def note(self, **facts: Any) -> None:
        """Record what the optimizer did with the last reply, if anyone is stepping through."""
        if self.watched:
            self.notes.update(facts)


class _OptimizerType(ParameterizedMetaclass):
    """Shows an optimizer's settings in its signature and docstring, so each is declared once."""

    def __init__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> None:
        super().__init__(name, bases, namespace)
        text = inspect.cleandoc(namespace.get("__doc__") or "")
        if (settings := _declared_settings(cls)) and "Parameters\n---" not in text:
            summary, heading, examples = text.partition("Examples\n---")
            entries = "".join(map(_docstring_entry, settings.values()))
            text = f"{summary.strip()}\n\nParameters\n----------\n{entries}\n{heading}{examples}"
        cls.__doc__ = text.strip()

    @property
    def __signature__(cls) -> inspect.Signature | None:
        if inspect.getattr_static(cls, "__init__") is not Optimizer.__init__:
            return None  # a subclass's own constructor speaks for itself
        return inspect.Signature(
            [
                inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=declared.default)
                for name, declared in _declared_settings(cls).items()
            ]
        )


def _declared_settings(kind: Any) -> dict[str, Any]:
    """An optimizer class's parameters, without the `name` that param gives to every class."""
    return {name: kind.param[name] for name in kind.param if name != "name"}


def _docstring_entry(parameter: Any) -> str:
    kind = type(parameter).__name__.lower().replace("magnitude", "number from 0 to 1")
    if isinstance(parameter, param.Selector):
        kind = "{" + ", ".join(map(repr, parameter.objects)) + "}"
    meaning = textwrap.indent(textwrap.fill(parameter.doc or "", 92), "    ")
    return f"{parameter.name} : {kind}, default {parameter.default!r}\n{meaning}\n"


class Optimizer(param.Parameterized, metaclass=_OptimizerType):
    """The base class of optimizers: settings, and a generator that proposes subsets.

    A subclass declares each setting as a `param` parameter, which becomes a keyword of its
    constructor and a widget in the dashboard. It sets `title` and implements `propose`. The search
    enforces the budget and the constraints, and keeps the league table of the best subsets.

    Examples
    --------
    >>> class RandomSearch(ff.Optimizer):
    ...     title = "Random search"
    ...
    ...     def propose(self, problem, run):
    ...         while True:
    ...             yield ff.Request([problem.random(run.rng) for _ in range(20)])
    >>> ff.search(ff.example("heart"), RandomSearch(), evaluations=100, progress=False).method
    'random search'
    """

    title = "Optimizer"

    def __init__(self, **settings: Any) -> None:
        known = list(_declared_settings(type(self)))
        choices = f"The settings of {self.title} are: {', '.join(known) or 'none'}."
        if unknown := [name for name in settings if name not in type(self).param]:
            raise InputError(f"There is no setting {quoted(unknown[0])}. {choices}")
        try:
            super().__init__(**settings)
        except (TypeError, ValueError) as error:
            raise InputError(f"{error} {choices}") from error
        self.check_settings()

    def check_settings(self, payoffs: Payoffs | None = None) -> None:
        """Raise an `InputError` if the settings contradict each other.

        Parameters
        ----------
        payoffs : Payoffs, optional
            The study's, once they are known, for settings whose defaults scale with them.
        """

    def inactive_settings(self, criterion: str = "crossval") -> dict[str, str]:
        """Name the settings that have no effect, given the others. The dashboard disables them.

        Parameters
        ----------
        criterion : {"crossval", "reference"}, default "crossval"
            How models are scored.

        Returns
        -------
        dict
            The reason for each, as a sentence.
        """
        return {}

    def propose(self, problem: Problem, run: Context) -> Proposals:
        """Propose subsets, until done or until the budget ends the run.

        Parameters
        ----------
        problem : Problem
            The variables, prices and constraints.
        run : Context
            The budget, and the only random generator to use if runs are to repeat and resume.

        Yields
        ------
        Request
            Subsets to score. The `yield` gives back a list of their utilities.

        Returns
        -------
        sequence of int or None
            The optimizer's own choice of the best subsets, if it has one.
        """
        raise NotImplementedError

    def settings(self) -> dict[str, Any]:
        """Every setting's value, by name."""
        return {name: getattr(self, name) for name in _declared_settings(type(self))}

    def changed_settings(self) -> dict[str, Any]:
        """The settings that are not at their defaults."""
        declared = type(self).param
        return {name: x for name, x in self.settings().items() if x != declared[name].default}

    def copy(self, **changes: Any) -> Self:
        """A new optimizer with the same settings, apart from these changes."""
        return type(self)(**self.settings() | changes)

    def __repr__(self) -> str:
        changed = (f"{name}={value!r}" for name, value in self.changed_settings().items())
        return f"{type(self).__name__}({', '.join(changed)})"

    __str__ = __repr__


def setting(kind: type[param.Parameter], *, default: Any, **options: Any) -> Any:
    """Declare a `param` parameter as a field that type checkers read, with its default."""
    return kind(default=default, **options)


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(setting,))
class TypedOptimizer(Optimizer):
    """A base for optimizers that declare each setting as `name: type = setting(...)`.

    Editors and mypy then know the constructor's keywords. They would reject a plain parameter as a
    keyword, which is why `Optimizer` itself, the base of users' classes, makes no such promise.
    """
