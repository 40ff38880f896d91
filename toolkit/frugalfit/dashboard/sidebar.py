"""What stands beside every page: the study, its payoffs and its prices."""

from functools import partial
from html import escape
from typing import Any

import pandas as pd
import param
from panel.custom import JSComponent

from frugalfit.dashboard.stakes_editor import StakesEditor
from frugalfit.dashboard.state import State
from frugalfit.dashboard.view import View
from frugalfit.dashboard.widgets.controls import Collapsible
from frugalfit.dashboard.widgets.fields import Field, choice_field, number_field, payoff_field
from frugalfit.dashboard.widgets.formatting import amount, cutoff_in_use
from frugalfit.dashboard.widgets.layout import heading, html, in_line, side_by_side, stack, tag
from frugalfit.dashboard.widgets.learner_picker import LearnerPicker
from frugalfit.dashboard.widgets.price_grid import PriceGrid, PriceRow
from frugalfit.dashboard.widgets.tables import downloadable
from frugalfit.dashboard.work import save_button
from frugalfit.datasets.examples import EXAMPLES, example_titles
from frugalfit.display import percent
from frugalfit.plots.style import with_unit
from frugalfit.studies.payoffs import Payoffs, Ratios
from frugalfit.studies.study import Study
from frugalfit.wording import listed


class LeaveGuard(JSComponent):
    """While `armed`, the browser asks before it closes or reloads the tab."""

    armed = param.Boolean(False)

    _esm = """
    export function render({model}) {
      const ask = (event) =>
        model.armed && !globalThis.frugalfitIsReloading && event.preventDefault()
      window.addEventListener("beforeunload", ask)
      model.on("remove", () => window.removeEventListener("beforeunload", ask))
    }"""


class StudyPicker(View):
    """Switches between the examples and the user's own studies, each as it was last edited."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        studies = state.studies
        self.field = choice_field(
            state, "Study", {"": studies.key}, lambda: studies.key, self._open
        )
        self._about = html()
        self.unsaved = html(align="center")
        self._saving = in_line(self.unsaved, save_button(state, "Save work", align="center"))
        self.guard = LeaveGuard(margin=0, height=0)
        about = stack(self._about, self.guard, gap=0)
        self.layout = stack(self.field, about, self._saving, gap=6)
        self.follow(self._draw, "changed", "fault", of=studies)

    def _open(self, key: str) -> None:
        self.state.study = self.state.studies.study(key)

    def _options(self) -> dict[str, str]:
        studies = self.state.studies
        options = dict[str, str]()
        for key, original in example_titles().items():
            title = studies.entries[key].study.title if key in studies.entries else original
            options[title if title and title not in options else f"{title} ({key})".strip()] = key
        own = {key: x.study for key, x in studies.entries.items() if key not in EXAMPLES}
        for number, (key, x) in enumerate(own.items(), 1):
            name = x.title or x.sample.source.file_name or x.outcome
            options[f"Your study{f' {number}' * (len(own) > 1)}: {name}"] = key
        return options

    def _draw(self) -> None:
        study = self.state.study
        studies = self.state.studies
        if (options := self._options()) != (widget := self.field.widget).options:
            widget.param.update(options=options, value=studies.key)
            widget.param.trigger("value")  # the browser knows it by its label, which may be new
        self.field.refresh()
        size = f"{study.y.size:,} rows, {int(study.y.sum()):,} with the event."
        self._about.object = tag("p", study.about or size, "caption")
        self._saving.visible = studies.needs_saving(studies.current)
        risk = f" A reload would lose it. {studies.fault}" * bool(studies.fault)
        self.unsaved.object = tag("p", f"Not saved to a file.{risk}", "warning")
        self.guard.armed = any(map(studies.needs_saving, studies.entries.values()))


class Sidebar(View):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.picker = StudyPicker(state)
        self.payoffs = PayoffsEditor(state)
        self.prices = PricesEditor(state)
        self.learner = LearnerPicker(state)
        self.editors = stack(self.picker, self.payoffs, self.learner, self.prices, gap=12)
        self.pending = html()
        self.layout = stack(self.pending, self.editors, gap=12, margin=16)
        self.follow(self._draw_pending, "pending_file", "page")

    def _draw_pending(self) -> None:
        """Keep the last study's prices from standing beside a table that has just been uploaded."""
        name = self.state.pending_file
        is_beside = bool(name) and getattr(self.state, "page", "") == "Data"
        if is_beside:
            said = heading(name, "Choose its outcome. Its prices and payoffs will then be here.")
        else:
            said = tag("p", f"{name} is waiting for its outcome, on the Data page.", "warning")
        self.pending.param.update(object=said, visible=bool(name))
        self.editors.visible = not is_beside


_ANCHOR_AND_MISS = {"false_alarm", "miss_ratio"}
_PAGES_OF_THE_MODEL = ("Data", "Select", "Trust")
"""The others show rules with cutoffs of their own."""
_AMOUNTS = ("tp", "fn", "fp", "tn")
_WHOLE_LABEL = {"& .MuiInputLabel-root:not(.MuiInputLabel-shrink)": {"fontSize": 12.5}}


def _labels(study: Study) -> dict[str, tuple[str, str]]:
    """Each field's label and help, in the study's own words."""
    hit = f"“{study.action}” was right"
    alarm = f"“{study.action}” was wrong"
    miss = f"“{study.no_action}” was wrong"
    clear = f"“{study.no_action}” was right"
    return {
        "false_alarm": (with_unit("A false alarm", study), alarm),
        "miss_ratio": ("A miss (times worse)", miss),
        "hit_ratio": ("A hit (times)", hit),
        "clear_ratio": ("An all-clear (times)", clear),
        "tp": (with_unit("Hit, tp", study), hit),
        "fn": (with_unit("Miss, fn", study), miss),
        "fp": (with_unit("False alarm, fp", study), alarm),
        "tn": (with_unit("All-clear, tn", study), clear),
    }


def _payoff_values(study: Study) -> dict[str, Any]:
    if (payoffs := study.payoffs) is None:
        return {}
    return vars(payoffs) | ({} if study.amounts else payoffs.ratios._asdict())


def _with_payoff(study: Study, typed: dict[str, float], name: str) -> Study:
    """Apply an edit of the field `name`, once enough has been typed to make payoffs."""
    group = _AMOUNTS if name in _AMOUNTS else Ratios._fields
    values = typed | _payoff_values(study) | {name: typed[name]}
    given = {key: x for key, x in values.items() if key in group}
    if given.keys() >= _ANCHOR_AND_MISS:
        return study.replace(payoffs=Payoffs.from_ratios(**given))
    if given.keys() == set(_AMOUNTS):
        return study.replace(payoffs=Payoffs(**given))
    return study


class PayoffsEditor(View):
    """The payoffs as a false alarm's cost with three ratios, and as four amounts, kept in step."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._draft: dict[str, float] = {}
        """What has been typed for a study that has no payoffs yet."""
        self._table = state.study.sample.source
        self.fields: dict[str, Field] = {}
        self._break_even = html(margin=(4, 0, 0, 0))
        self.more = Collapsible("Rewards, and all four amounts", self._build_more)
        heading = html(tag("h3", "What mistakes cost"), margin=(0, 0, 6, 0))
        self._ratios = [self._pair("false_alarm", "miss_ratio")]
        """What shows ratios, which payoffs that differ by case do not have."""
        self.stakes = StakesEditor(state)
        self.layout = stack(heading, *self._ratios, self._break_even, self.more, self.stakes, gap=4)
        self.follow(self._draw, "study")
        self.follow(self._draw_cutoff, "models", *{"page"}.intersection(state.param))

    def _build_more(self) -> list[Any]:
        rewards = [
            html(tag("p", "Rewards, as multiples of the cost of a false alarm.", "caption")),
            self._pair("hit_ratio", "clear_ratio"),
        ]
        self._ratios += rewards
        self.fields |= {name: self._field(name) for name in _AMOUNTS}
        hint = "The payoffs as amounts, or as formulas such as -0.4 * balance. Losses are negative."
        self._draw()
        return [*rewards, html(tag("p", hint, "caption")), *(self.fields[x] for x in _AMOUNTS)]

    def _pair(self, *names: str) -> Any:
        self.fields |= {name: self._field(name) for name in names}
        return side_by_side(*((stack(self.fields[name]), 100) for name in names), gap=10)

    def _field(self, name: str) -> Field:
        make = payoff_field if name in _AMOUNTS else partial(number_field, label="")
        return make(
            self.state,
            read=lambda: (_payoff_values(self.state.study) or self._draft).get(name),
            write=lambda x: self._set(name, x),
            sx=_WHOLE_LABEL,
        )

    def _set(self, name: str, number: float) -> None:
        typed = self._draft | {name: number}
        self.state.edit(partial(_with_payoff, typed=typed, name=name))
        if self.state.study.payoffs is None:
            self._draft = typed

    def _draw(self) -> None:
        study = self.state.study
        labels = _labels(study)
        if study.sample.source is not self._table:
            self._table = study.sample.source
            self._draft = {}
        for name, field in self.fields.items():
            field.widget.label, field.widget.helper_text = labels[name]
            field.refresh()
        for row in self._ratios:
            row.visible = not study.amounts
        if study.payoffs is None:
            self._break_even.object = tag("p", "Fill in both boxes to start.", "warning")
            return
        self._draft = {}
        if study.amounts:
            own = f"Each case has its own break-even risk, from its {listed(study.amounts)}."
            self._break_even.object = tag("p", own)
            self.more.open = True
            return
        self._draw_cutoff()

    def _draw_cutoff(self) -> None:
        """Give the cutoff of the rule on screen, or the break-even risk until there is a rule."""
        study = self.state.study
        if study.payoffs is None or study.amounts:
            return
        if getattr(self.state, "page", "Select") not in _PAGES_OF_THE_MODEL:
            self._break_even.object = "<p>&nbsp;</p>"  # so that the sidebar does not jump
            return
        model = self.state.models.selected
        if model and model.variables:
            source, risk = "Selected model", cutoff_in_use(model)
        else:
            source, risk = "Break-even", study.payoffs.break_even
        self._break_even.object = (
            f"<p>{source}: {escape(study.action)} above a risk of <b>{percent(risk)}</b>.</p>"
        )


USE, REQUIRE, NEVER = "use", "require", "never"


def price_rows(study: Study) -> pd.DataFrame:
    """A row for each variable, below the row of any fee that it shares. `covers` lists the
    variables that a row's status applies to."""
    costs = study.costs
    rows = []
    statuses = dict.fromkeys(study.variables, USE)
    statuses |= dict.fromkeys(study.required, REQUIRE) | dict.fromkeys(study.excluded, NEVER)
    groups: dict[int | str, list[tuple[str, float]]] = {}
    for name, price, fee in zip(costs.variables, costs.prices, costs.fee_of.tolist(), strict=True):
        groups.setdefault(fee if fee >= 0 else name, []).append((name, price))
    for key, members in groups.items():
        if isinstance(key, int):
            covers = [name for name, _ in members]
            first, *others = {statuses[name] for name in covers}
            status = "mixed" if others else first
            rows.append((costs.fee_names[key], "fee", costs.fees[key], status, covers))
        kind = "member" if isinstance(key, int) else "alone"
        rows += [(name, kind, price, statuses[name], [name]) for name, price in members]
    return pd.DataFrame(rows, columns=["name", "kind", "price", "status", "covers"])


def limit_field(state: State) -> Field:
    return number_field(
        state,
        "",
        lambda: state.study.max_cost,
        lambda limit: state.change(max_cost=limit),
        optional=True,
        placeholder="No limit",
    )


def _with_status(study: Study, names: list[str], status: str) -> Study:
    required = [x for x in study.required if x not in names]
    excluded = [x for x in study.arguments()["excluded"] if x not in names]
    return study.replace(
        required=required + names * (status == REQUIRE),
        excluded=excluded + names * (status == NEVER),
    )


class PricesEditor(View):
    """The spending limit and the editable price list."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._heading = html()
        self.grid = PriceGrid(
            state,
            self._rows,
            lambda study, amounts: study.replace(costs=amounts),
            set_status=self.set_status,
            titles=["Variable", "Price", "Use?"],
            columns="minmax(0, 1fr) 70px 70px",
            statuses=[USE, REQUIRE, NEVER],
        )
        self._limit = limit_field(state)
        table = downloadable(self._heading, self.grid, "prices", lambda: state.study.costs.table())
        self.layout = stack(self._limit, table, gap=14)
        self.follow(self._draw, "study")
        self.follow(self.grid.draw, "running", of=state.editing)

    def set_status(self, name: str, status: str) -> None:
        """Use, require or exclude a variable, or all those that share a fee."""
        rows = price_rows(self.state.study)
        for covers in rows["covers"][rows["name"] == name]:
            self.state.edit(partial(_with_status, names=covers, status=status))

    def _rows(self) -> list[PriceRow]:
        study = self.state.study

        def remark(row: dict[Any, Any]) -> str:
            if row["kind"] != "member":
                return ""
            return f"{amount(study.costs.total([row['name']]))} with the fee"

        rows = price_rows(study).to_dict("records")
        return [PriceRow(x["name"], x["price"], [x["status"]], x["kind"], remark(x)) for x in rows]

    def _draw(self) -> None:
        study = self.state.study
        hint = "Type or paste." + " Shared fees count once." * bool(study.costs.fee_names)
        self._heading.object = heading(
            with_unit("Prices per case", study),
            hint if study.variables else "Give some on the Data page.",
        )
        self._limit.widget.label = with_unit("Spending limit per case", study)
        self._limit.refresh()
        self.grid.draw()
