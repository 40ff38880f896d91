"""The part of the Optimizers page that runs the paper's comparison study."""

import time
from collections.abc import Hashable
from contextlib import closing
from functools import cache, partial

import panel as pn

from frugalfit.comparison.comparison import Comparison
from frugalfit.comparison.experiment import compare_job
from frugalfit.comparison.presets import preset
from frugalfit.comparison.timing import Timing, timing_job
from frugalfit.dashboard.optimizers_page.base import PAPER_METHODS, RunView
from frugalfit.dashboard.optimizers_page.comparison_tables import PaperTables, RankedSettings
from frugalfit.dashboard.task import RESOURCES, Task
from frugalfit.dashboard.widgets.layout import card, heading, html, side_by_side, tag
from frugalfit.dashboard.widgets.pictures import Picture
from frugalfit.plots.optimizers import notched_boxes, notched_boxes_table, setting_effects
from frugalfit.runs.jobs import Job, Pace, Snapshot
from frugalfit.wording import counted

_REDRAW_SECONDS = 1.0
_PACE_KNOWN_AFTER_SECONDS = 3.0
"""How long to watch the runs before estimating the time left."""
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
def _preset_size(name: str) -> int:
    return len(preset(name, 1.0))


def rough_duration(seconds: float) -> str:
    """A time in words, rounded as coarsely as suits an estimate."""
    if seconds < 55:
        return f"{max(5 * round(seconds / 5), 5)} seconds"
    if seconds < 5400:
        return counted(round(seconds / 60), "minute")
    return counted(round(seconds / 3600), "hour")


def _throttled(job: Job[Comparison]) -> Job[Comparison]:
    """Pass on a new comparison about once a second, and only progress in between.

    Each is ranked here, to spare the thread that serves the page.
    """
    pace = Pace(_REDRAW_SECONDS)
    drawable = None
    with closing(job):
        for snapshot in job:
            if drawable is None or snapshot.value.finished or pace.due():
                drawable = snapshot.value
                _ = snapshot.value.ranking
            yield Snapshot(drawable, snapshot.fraction)


class CompareView(RunView[Comparison]):
    """The plots and tables of `ff.compare`.

    It can take an hour, so it starts only on Run, and then goes on behind other pages.
    """

    def build(self) -> pn.Column:
        self.timing = Task[Timing]()
        """A brief trial, for the estimate of how long a comparison will take."""
        self._first_runs: tuple[float, float] | None = None
        """When finished runs were first seen, and how many there were."""
        self.timing.param.watch(lambda *_: self.run_bar.refresh(), ["value", "error"])
        self.boxes = Picture(
            "How well each method does, over its settings",
            "The paper’s Figure 2. A dot is a setting. Medians differ if notches do not overlap.",
            self._show_effects_at,
            least_width=410,
        )
        self.effects = Picture(
            "The effect of each setting",
            "Mean ± standard error at each value. Dashed: the method’s mean. N* is "
            "how many splits of the rows score a promising model.",
        )
        self.ranked = RankedSettings(self.state, self.settings, self.field("listed", 190))
        self.paper_tables = PaperTables()
        self._result_rows = [
            side_by_side(
                (card(self.boxes, min_height=505), 450),
                (card(self.effects, self.field("effects_of", 190)), 400),
            ),
            self.ranked,
            self.paper_tables,
        ]
        stages = [html(heading(*stage)) for stage in _STAGES]
        self.results.objects = [side_by_side(*((card(stage), 190) for stage in stages))]
        self._stale_warning = html(visible=False)
        about = (
            "Each setting of each method gets several runs of equally many evaluations. Its "
            "score, p20, is the share of the true best 20 models that a run finds."
        )
        fields = [self.field("preset", 160), self.field("runs"), self.field("evaluations")]
        return card(
            html(tag("p", about)),
            self.controls(*fields, self.field("seed", 90)),
            self._stale_warning,
        )

    def inputs(self) -> Hashable:
        settings = self.settings
        return settings.preset, settings.runs, settings.evaluations, settings.seed

    def make_job(self) -> Job[Comparison]:
        settings = self.settings
        self._first_runs = None
        self._stale_warning.visible = False
        self.results.objects = self._result_rows
        job = compare_job(
            self.study,
            settings.preset,
            settings.runs,
            settings.evaluations,
            seed=settings.seed,
            **RESOURCES,
        )
        return _throttled(job)

    def update_job(self) -> None:
        """Stop a stale comparison, but keep its result, since the change may be undone."""
        if stale := self.job.value is not None and self.is_stale:
            self._stale_warning.object = tag(
                "p",
                "Out of date: the prices, the study or these settings have changed. Press Run, or "
                "undo the change to see the results again.",
                "warning",
            )
        self._stale_warning.visible = stale
        if self.is_stale:
            self.job.stop()
        if self.shown:
            key = self.study.fit_key, self.study.price_key
            share = partial(self.sharing_key, "timing")
            self.timing.request(key, partial(timing_job, self.study), share=share)

    def status(self) -> str:
        settings = self.settings
        found = self.result
        total = _preset_size(settings.preset) * settings.runs
        done = len(found.records) if found else 0
        if self.is_stale:
            plan = f"{_preset_size(settings.preset)} settings × {counted(settings.runs, 'run')}"
            estimate = self._estimate(total)
            return self.timing.error or plan + (f": about {estimate}." if estimate else ".")
        if not self.job.running:
            if found and found.known and found.finished:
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
        return rough_duration(timing.seconds(runs, budget, RESOURCES["workers"])) if timing else ""

    def _time_left(self, done: int, total: int) -> str:
        now = time.monotonic()
        since, had = self._first_runs = self._first_runs or (now, done)
        if now - since < _PACE_KNOWN_AFTER_SECONDS or done == had:
            return ""
        return f" About {rough_duration((now - since) * (total - done) / (done - had))} left."

    def draw(self, result: Comparison) -> None:
        method = self.settings.effects_of
        ticks = (method, len(result.settings), result.study.payoffs)  # temperatures are money
        self.boxes.show(notched_boxes(result).opts(height=430), "boxes")
        self.effects.show(setting_effects(result, method).opts(height=385), ticks)
        self.ranked.show(result)
        self.paper_tables.show(result)

    def _show_effects_at(self, x: float, _: float) -> None:
        """Show the effects of the method whose box was clicked."""
        if self.result is not None:
            titles = dict(enumerate(notched_boxes_table(self.result)["method"]))
            if method := PAPER_METHODS.get(titles.get(round(x), "")):
                self.settings.effects_of = method
