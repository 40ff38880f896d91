"""The interface that every optimizer implements, a user's own included."""

import random
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import param

from frugalfit.errors import InputError
from frugalfit.selection.budget import Budget
from frugalfit.selection.problem import Problem


class Request(NamedTuple):
    """Subsets to score. The reply lists their utilities; an infeasible one gets minus infinity."""

    subsets: Sequence[int]
    splits: int = 3
    fresh: bool = False
    """Draw new, independent splits for each subset, rather than use those that all share."""
    adaptive: bool = False
    """Try one split (or shared round) first, and the rest only for entrants to the league table."""


Proposals: TypeAlias = Generator[Request, list[float], Sequence[int] | None]
"""An optimizer's run. It may return its own choice of the best subsets."""


@dataclass
class Context:
    """What one run has beside its problem."""

    rng: random.Random
    budget: Budget
    watched: bool = False
    notes: dict[str, Any] = field(default_factory=dict)

    def note(self, **facts: Any) -> None:
        """Say what was made of the last reply, for anyone who is stepping through the run."""
        if self.watched:
            self.notes.update(facts)


class Optimizer(param.Parameterized):
    """Settings, declared as parameters, and a generator that proposes subsets."""

    title = "Optimizer"

    def __init__(self, **settings: Any) -> None:
        try:
            super().__init__(**settings)
        except (TypeError, ValueError) as error:
            names = ", ".join(name for name in type(self).param if name != "name")
            raise InputError(f"{error} The settings of {self.title} are: {names}.") from error

    def propose(self, problem: Problem, run: Context) -> Proposals:
        """Yield a `Request` and receive its utilities, until done or out of budget."""
        raise NotImplementedError

    def settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in type(self).param if name != "name"}

    def copy(self, **changes: Any) -> "Optimizer":
        return type(self)(**self.settings() | changes)

    def __repr__(self) -> str:
        changed = (
            f"{k}={v!r}" for k, v in self.settings().items() if v != type(self).param[k].default
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    __str__ = __repr__
