"""The fourth step: the two decisions, and what it costs to get each wrong."""

from frugalfit.dashboard.data_page.state import DataPageState
from frugalfit.dashboard.data_page.step import DataStep
from frugalfit.dashboard.sidebar.payoffs_editor import PayoffsEditor
from frugalfit.dashboard.widgets.formatting import outcome_words
from frugalfit.dashboard.widgets.layout import (
    card,
    heading,
    html,
    side_by_side,
    tag,
)


class PayoffsStep(DataStep):
    def __init__(self, page_state: DataPageState) -> None:
        super().__init__(page_state)
        self.fields = {
            "action": self.label_field(
                "action", "When the risk is high, you…", "Such as refer, treat or refuse."
            ),
            "no_action": self.label_field(
                "no_action", "Otherwise, you…", "Such as send home, wait or lend."
            ),
            "title": self.label_field("title", "Title", "It heads the report and the rule."),
        }
        self.payoffs = PayoffsEditor(self.state)
        self._meaning = html()
        words = html(
            heading("The decision, in your words", "Every page, the rule and the report use them.")
        )
        self.layout = side_by_side(
            (card(words, *self.fields.values(), gap=14), 340),
            (card(self.payoffs, self._meaning), 460),
        )

    def draw(self) -> None:
        study = self.state.study
        for field in self.fields.values():
            field.refresh()
        event, other = outcome_words(study)
        lines = [
            f"A false alarm is “{study.action}” for a case that turns out “{other}”. Give its cost "
            "in the same unit as the prices.",
            f"A miss is “{study.no_action}” for a case that turns out “{event}”. If one miss is as "
            "bad as three false alarms, give 3.",
            "There is no default, because the answer turns on these two. If you are unsure, try a "
            "low and a high guess: the ranking follows at once.",
        ]
        self._meaning.object = "<br>".join(tag("p", line, "caption") for line in lines)
