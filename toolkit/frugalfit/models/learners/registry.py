"""Which learner a study asks for."""

from collections.abc import Callable

from frugalfit.models.learners.base import Learner
from frugalfit.models.learners.linear import LinearLearner
from frugalfit.models.learners.points import PointsLearner
from frugalfit.models.learners.refitted import ClassifierLearner, TreesLearner
from frugalfit.models.reference.risks import ReferenceFit
from frugalfit.studies.study import Study

_LEARNERS: dict[str, Callable[[Study, ReferenceFit | None], Learner]] = {
    "linear": LinearLearner,
    "points": PointsLearner,
    "trees": TreesLearner,
}


def make_learner(study: Study, reference: ReferenceFit | None) -> Learner:
    """The study's learner, fitting the reference model's risks or else the outcomes."""
    kind = _LEARNERS[study.learner] if isinstance(study.learner, str) else ClassifierLearner
    return kind(study, reference)
