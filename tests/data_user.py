"""Drives the Data and Use pages without a browser."""

from functools import cached_property
from pathlib import Path

import frugalfit as ff

CASES = Path(__file__).parent / "data" / "hard-inputs"
CLEAN = (CASES / "clean" / "data.csv").read_bytes()
PAYOFFS = ff.Payoffs(0, -1000, -500, 0)
EVENTS = {"outcome_text": "Died", "outcome_one_two": "2"}


class User:
    def __init__(self, page):
        self.page = page
        self.state = page.state

    @cached_property
    def use(self):
        return ff.UsePage(self.state)

    def at(self, step):
        page = self.use if step in ("Rule", "New cases") else self.page
        page.step = step
        self.page.page_state.wait()
        if page is not self.page:
            page.wait()
        return page.steps[step]

    def drop(self, step, name, content):
        """What the page says about the file."""
        upload = self.at(step).upload
        upload.dropper.receive(1, name, len(content), 0, content)
        upload.reading.wait()
        self.page.page_state.wait()
        return upload.reading.error or self.state.message or upload.status.object

    def set(self, step, field, value):
        field = self.at(step).fields[field]
        field.widget.value = value
        self.page.page_state.wait()
        return field.refusal or self.state.message

    def load(self, case):
        """Everything that the page says on the way."""
        said = self.drop("Table", "data.csv", (CASES / case / "data.csv").read_bytes())
        if self.page.page_state.pending:
            said += self.set("Table", "outcome", "outcome")
            if case in EVENTS:
                assert (
                    self.page.page_state.pending and "Choose the event" in self.page.guidance.object
                )
                self.set("Table", "event", EVENTS[case])
            if not self.page.page_state.pending:
                said += self.drop("Prices", "costs.csv", (CASES / case / "costs.csv").read_bytes())
        return said
