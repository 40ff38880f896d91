"""The paper's comparison study: its controls, its job and its pictures."""

import time
from collections.abc import Hashable
from contextlib import closing
from functools import cache

import panel as pn

from frugalfit.comparison.comparison import Comparison
from frugalfit.comparison.experiment import compare_job
from frugalfit.comparison.presets import preset
from frugalfit.comparison.timing import timing_job
from frugalfit.dashboard.optimizers_page.comparison_tables import PapersTables, RankedSettings
from frugalfit.dashboard.optimizers_page.run_view import RunView
from frugalfit.dashboard.optimizers_page.settings import PAPERS_FOUR
from frugalfit.dashboard.searching import problem_of
from frugalfit.dashboard.task import RESOURCES, Background
from frugalfit.dashboard.widgets.layout import card, heading, html, side_by_side, tag
from frugalfit.dashboard.widgets.pictures import Picture
from frugalfit.plots.optimizers import notched_boxes, notched_boxes_table, setting_effects
from frugalfit.runs.jobs import Job, Pace, Snapshot
from frugalfit.wording import counted

_REDRAW_SECONDS = 1.0
_PACE_KNOWN_AFTER_SECONDS = 3.0
_STAGES = [
    (
        "1. Find the truth",
        "The best 20 models are found first, on splits that no run sees: by scoring "
        "every subset or, where there are too many, from long runs.",
    ),
    (
        "2. Run every setting",
        "Boxplots and the effect of each setting fill in as the runs end. The methods take "
        "turns, so a comparison that you stop is still fair.",
    ),
    (
        "3. Adopt one",
        "The settings are ranked by p20. Click a row, and the Select page searches with it.",
    ),
]


@cache
def _size(name: str) -> int:
    return len(preset(name, 1.0))


def duration(seconds: float) -> str:
    """As roughly as an estimate deserves."""
    if seconds < 55:
        return f"{max(5 * round(seconds / 5), 5)} seconds"
    if seconds < 5400:
        return counted(round(seconds / 60), "minute")
    return counted(round(seconds / 3600), "hour")


def _at_a_drawable_pace(job: Job[Comparison]) -> Job[Comparison]:
    """New values about once a second, ranked here and not in the thread that serves the page."""
    pace = Pace(_REDRAW_SECONDS)
    held = None
    with closing(job):
        for snapshot in job:
            if held is None or snapshot.value.finished or pace.due():
                held = snapshot.value
                _ = snapshot.value.ranking
            yield Snapshot(held, snapshot.fraction)


class CompareView(RunView):
    """Runs only when asked, and then goes on behind other pages, since it can take an hour."""

    def build(self) -> pn.Column:
        self.timing = Background()
        self._timed: Hashable = None
        self._first_runs: tuple[float, float] | None = None
        self.timing.param.watch(lambda *_: self.run_bar.refresh(), ["value", "error"])
        self.boxes = Picture(
            "How well each method does, over its settings",
            "The paper’s Figure 2. A dot is a setting. Medians differ if notches do not overlap.",
            self._look_at,
        )
        self.effects = Picture(
            "The effect of each setting",
            "Mean ± standard error at each value. Dashed: the method’s mean. N* is "
            "the splits given to a promising model.",
        )
        self.ranked = RankedSettings(self.state, self.settings, self.field("listed", 190))
        self.papers_tables = PapersTables()
        self._filled = [
            side_by_side(
                (card(self.boxes, min_height=505), 450),
                (card(self.effects, self.field("effects_of", 190)), 400),
            ),
            self.ranked,
            self.papers_tables,
        ]
        stages = [html(heading(*stage)) for stage in _STAGES]
        self.results.objects = [side_by_side(*((card(stage), 190) for stage in stages))]
        self._stale = html(visible=False)
        about = (
            "Each setting of each method gets several runs on the same budget. Its score, p20, is "
            "the share of the true best 20 models that a run finds."
        )
        fields = [self.field("preset", 160), self.field("runs"), self.field("evaluations")]
        return card(
            html(tag("p", about)),
            self.controls(*fields, self.field("seed", 90)),
            self._stale,
        )

    def inputs(self) -> Hashable:
        settings = self.settings
        return settings.preset, settings.runs, settings.evaluations, settings.seed

    def work(self) -> Job[Comparison]:
        settings = self.settings
        self._first_runs = None
        self._stale.visible = False
        self.results.objects = self._filled
        job = compare_job(
            self.study,
            settings.preset,
            settings.runs,
            settings.evaluations,
            seed=settings.seed,
            **RESOURCES,
        )
        return _at_a_drawable_pace(job)

    def steer(self) -> None:
        if stale := self.job.value is not None and not self.current:
            self._stale.object = tag(
                "p",
                "Out of date: the prices, the study or these settings have changed. Press Run, or "
                "undo the change to see the results again.",
                "warning",
            )
        self._stale.visible = stale
        if not self.current:
            self.job.stop()
        if self.shown and self._timed != (problem := problem_of(self.state.study)):
            self._timed = problem
            self.timing.start(timing_job(self.study), self.key("timing"))

    def status(self) -> str:
        settings = self.settings
        found = self.result
        total = _size(settings.preset) * settings.runs
        done = len(found.records) if found else 0
        if not self.current:
            plan = f"{_size(settings.preset)} settings × {counted(settings.runs, 'run')}"
            estimate = self._estimate(total)
            return self.timing.error or plan + (f": about {estimate}." if estimate else ".")
        if not self.job.running:
            if found and found.finished:
                source = "long runs" if found.known.finders else "scoring every subset"
                return f"Finished: {total:,} runs, judged against the best 20 from {source}."
            return f"Stopped after {done:,} of {total:,} runs. Run starts again."
        if not done:
            estimate = self._estimate(total)
            return "Finding the true best 20…" + (f" About {estimate} in all." if estimate else "")
        return f"{done:,} of {total:,} runs done.{self._time_left(done, total)}"

    def _estimate(self, runs: int) -> str:
        timing = self.timing.value
        budget = self.settings.evaluations
        return duration(timing.seconds(runs, budget, RESOURCES["workers"])) if timing else ""

    def _time_left(self, done: int, total: int) -> str:
        now = time.monotonic()
        since, had = self._first_runs = self._first_runs or (now, done)
        if now - since < _PACE_KNOWN_AFTER_SECONDS or done == had:
            return ""
        return f" About {duration((now - since) * (total - done) / (done - had))} left."

    def draw(self, result: Comparison) -> None:
        method = self.settings.effects_of
        ticks = (method, len(result.settings), result.study.payoffs)  # temperatures are money
        self.boxes.show(notched_boxes(result).opts(height=430), "boxes")
        self.effects.show(setting_effects(result, method).opts(height=385), ticks)
        self.ranked.show(result)
        self.papers_tables.show(result)

    def _look_at(self, x: float, _: float) -> None:
        if self.result is not None:
            titles = dict(enumerate(notched_boxes_table(self.result)["method"]))
            if method := PAPERS_FOUR.get(titles.get(round(x), "")):
                self.settings.effects_of = method
