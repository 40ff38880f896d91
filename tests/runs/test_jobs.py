import inspect
import subprocess
import sys
import threading

import pytest
from numba import njit

from frugalfit.runs import progress as bars
from frugalfit.runs.background import Run
from frugalfit.runs.jobs import Job, Snapshot, blocking, drain
from frugalfit.runs.workers import Workers


def counting(fault=None):
    for step in range(1, 5):
        yield Snapshot(step, step / 5)
    if fault:
        raise fault
    yield Snapshot(5, 1.0)


def test_a_bar_shows_only_in_a_terminal_on_a_long_call_that_wants_one(monkeypatch, capsys):
    with monkeypatch.context() as patch:
        patch.setattr(bars, "_QUIET_SECONDS", -1)
        drain(counting(), "Counting")
        patch.setattr(sys, "stderr", None)
        drain(counting(), "Counting")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert drain(counting(), "Counting") == 5
    monkeypatch.setattr(bars, "_QUIET_SECONDS", -1)
    drain(counting(), "Counting", progress=False)
    assert capsys.readouterr().err == ""
    drain(counting(), "Counting")
    assert "Counting:" in capsys.readouterr().err


def test_a_background_run_keeps_its_error_and_its_last_snapshot():
    run = Run(counting(ValueError("broken")))
    run.wait()
    assert (run.latest.value, str(run.error), run.running) == (4, "broken", False)


def test_results_come_in_order_and_a_slow_task_does_not_block_the_caller():
    released = threading.Event()
    with Workers(3) as workers:
        results = workers.poll(lambda gate, n: (n or gate.wait()) and n, released, range(20))
        assert next(results) is None
        released.set()
        assert [n for n in results if n is not None] == list(range(20))


def test_a_tasks_own_timeout_is_not_taken_for_a_wait():
    def fail(*_):
        raise TimeoutError("its own")

    with Workers(1) as workers, pytest.raises(TimeoutError, match="its own"):
        list(workers.map(fail, None, [1]))


def test_the_library_loads_no_drawing_code():
    program = (
        "import sys, frugalfit as ff\n"
        "assert 'numba' not in sys.modules\n"
        "ff.evaluate(ff.example('heart'), [()])\n"
        "print(*{'panel', 'holoviews', 'bokeh', 'sklearn', 'statsmodels'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""


def test_a_wait_for_the_compiler_is_explained(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)

    def compiling():
        yield Snapshot(njit(lambda: 7)(), 1.0)

    assert drain(compiling(), "Counting", progress=False) == 7
    assert capsys.readouterr().err == ""
    assert drain(compiling(), "Counting") == 7
    assert "Compiling the engine" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("declared", "returned"),
    [
        (Job[int | None], int),
        (Job[list[int]], list[int]),
        (Job[int | str | None], int | str),
        (Job["int | None"], "int"),
        ("Job[list[int] | None]", "list[int]"),
    ],
)
def test_a_blocking_call_has_its_jobs_help_and_returns_its_value(declared, returned):
    def count_job(to: int = 5, *, progress: bool = True) -> declared:
        """Count."""
        yield Snapshot(to, 1.0)

    count = blocking(count_job, "Counting")
    signature = inspect.signature(count)
    assert (count(), count.__name__, count.__doc__) == (5, "count", "Count.")
    assert signature.parameters == inspect.signature(count_job).parameters
    assert signature.return_annotation == count.__annotations__["return"] == returned
