"""What the user can set on the Shrink page."""

import param

from frugalfit.models.penalized.penalties import LARGEST


class ShrinkSettings(param.Parameterized):
    source = param.Selector(
        objects={
            "The sidebar’s study": "study",
            "Simulation: 5 splines": "splines",
            "Simulation: 15 correlated": "correlated",
        },
        label="Data",
        doc="The study in the sidebar, or a simulation from Harrell (2001).",
    )
    seed = param.Integer(
        None, bounds=(0, 2**32), doc="Draws a simulation. If empty, the talk's count of events."
    )
    knots = param.Selector(
        objects={"As in the study": "study", "Straight lines": 0}
        | {f"Splines, {count} knots": count for count in (3, 4, 5)},
        label="Continuous variables",
        doc="Splines let an effect bend. They apply on this page only.",
    )
    chosen_by = param.Selector(
        objects={
            "Automatic": "auto",
            "Corrected AIC": "aicc",
            "AIC": "aic",
            "BIC": "bic",
            "Cross-validation": "cv",
        },
        label="Best penalty by",
        doc="Automatic is corrected AIC, or cross-validation where rows are grouped.",
    )
    penalty = param.Number(None, bounds=(0, LARGEST), doc="None follows the best penalty.")
    curves = param.List(item_type=str, doc="The variables to draw. If empty, the strongest.")
    accuracy = param.Number(
        0.95, bounds=(0, 1), doc="The R² with the full model that an approximation must reach."
    )
    by_price = param.Boolean(
        False, label="Drop costly variables first", doc="Delete what gives the least for its price."
    )
    rival = param.Selector(
        objects={
            "Stepwise": "stepwise",
            "Lasso": "lasso",
            "Garrote": "garrote",
            "Cheapest first": "entry",
        },
        label="Compare with",
    )


def label_of(parameter: param.Selector, value: object) -> str:
    return next(label for label, option in parameter.get_range().items() if option == value)
