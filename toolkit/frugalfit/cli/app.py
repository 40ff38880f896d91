"""The command line's options and help. Each command loads its code only when it runs."""

import gc
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

import typer

from frugalfit.cli.streams import guarded_streams
from frugalfit.errors import AuditWarning, InputError

# Exit codes.
BAD_INPUT = 2
INTERRUPTED = 130

_OBJECTS_PER_COLLECTION = 200_000
"""At Python's 700, the garbage collector takes a fifth of the time to import and to compile."""

# The headings under which --help lists options.
_STUDY = "The problem"
_TERMS = "The model"
_SEARCH = "The search"
_STEPS = "Buying in steps"
_EVIDENCE = "The evidence"
_OUTPUT = "Output"
_CARD = "The card"
_FORMULAS = "The workbook and the query"

_SOURCE = (
    "A study file (.toml), saved work (.frugalfit), a table (CSV, TSV, xlsx or Parquet), or an "
    "example: heart, pneumonia, pneumonia83 or credit."
)
_SCHEDULER = "Send the work, and so the data, to this Dask cluster, as in tcp://127.0.0.1:8786."
_RuleFile = Annotated[
    Path,
    typer.Argument(help="A rule or pathway (.json), or saved work (.frugalfit).", metavar="RULE"),
]
_Finished = Annotated[
    bool,
    typer.Option(
        "--finished", help="For a pathway: a blank is a missing result, not one still to come."
    ),
]
_CONFIRM_UNITS = (
    "A column of the cases that is in the study's units, though it was refused as being on another "
    "scale. Repeat for more."
)
_Confirmed = Annotated[
    list[str] | None, typer.Option("--confirm-units", metavar="COLUMN", help=_CONFIRM_UNITS)
]


class _App(typer.Typer):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        with guarded_streams():
            return super().__call__(*args, **kwargs)


app = _App(
    help="Which measurements are worth paying for? To see, try: frugalfit select heart",
    epilog=f"Exit codes: 0 done, {BAD_INPUT} a fault in the input, {INTERRUPTED} stopped by "
    "Ctrl-C, 1 anything else.",
    no_args_is_help=True,
    add_completion=False,
    # A decorated traceback can print variables, and with them rows of data.
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _option(heading: str, metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel=heading)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"frugalfit {version('frugalfit')}")
        raise typer.Exit


@app.callback()
def _main(
    _: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


@contextmanager
def _explained() -> Iterator[None]:
    """Print a command's errors and warnings as plain lines."""
    from frugalfit.cli.messages import say, say_error

    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
            warnings.simplefilter("ignore", AuditWarning)  # the whole audit is printed
            yield
    except InputError as error:
        say_error(error)
        raise typer.Exit(BAD_INPUT) from None


# fmt: off
@app.command(no_args_is_help=True)
def select(
    context: typer.Context,
    source: Annotated[str, typer.Argument(help=_SOURCE, metavar="SOURCE")],
    outcome: Annotated[str | None, _option(_STUDY, "COLUMN",
        "The yes/no column to predict. A table needs it.")] = None,
    event: Annotated[str | None, _option(_STUDY, "VALUE",
        "The outcome's value to predict, unless it is 1, true or yes.")] = None,
    costs: Annotated[str | None, _option(_STUDY, "PRICES",
        "A file of variable, cost and optionally shared, shared_cost. Or age=0.2,urea=5, which "
        "changes only those prices of a study.")] = None,
    payoffs: Annotated[str | None, _option(_STUDY, "AMOUNTS",
        "What each decision is worth, losses negative: tp=35,fn=-139,fp=-70,tn=9. Or "
        "false_alarm=70,miss_ratio=2. One can depend on a column, as in "
        "'fn=-0.4*balance-10'.")] = None,
    required: Annotated[list[str] | None, _option(_STUDY, "NAMES",
        "Variables that every model has, separated by commas.")] = None,
    excluded: Annotated[list[str] | None, _option(_STUDY, "NAMES",
        "Variables that no model has.")] = None,
    max_cost: Annotated[float | None, _option(_STUDY, "AMOUNT",
        "The most to spend on one case.")] = None,
    max_share: Annotated[float | None, _option(_STUDY, "SHARE",
        "The largest share of cases that can be acted on, such as 0.05.")] = None,
    groups: Annotated[str | None, _option(_STUDY, "COLUMN",
        "Keep rows with one value of this column together. By default, an identifier that "
        "repeats; false takes the rows as independent.")] = None,
    missing: Annotated[list[str] | None, _option(_STUDY, "CODES",
        "Codes for a missing value, as in age=998,age=999,bmi=0.")] = None,
    acknowledged: Annotated[list[str] | None, _option(_STUDY, "FINDING",
        "A warning that need not be shown again, as in leak:icu. Repeat it for more.")] = None,
    prevalence: Annotated[float | None, _option(_STUDY, "SHARE",
        "The true share of events, if they were oversampled.")] = None,
    learner: Annotated[str | None, _option(_TERMS, "NAME",
        "The kind of rule: points, linear or trees. By default points, or linear under crossval.")
    ] = None,
    categorical: Annotated[list[str] | None, _option(_TERMS, "NAMES",
        "Columns of numbers that are codes.")] = None,
    knots: Annotated[str | None, _option(_TERMS, "COUNTS",
        "Fit curves, as in age=4,urea=3.")] = None,
    interactions: Annotated[list[str] | None, _option(_TERMS, "A,B",
        "A pair that interacts. Repeat for more.", "--interaction")] = None,
    method: Annotated[str | None, _option(_SEARCH, "NAME",
        "auto (the default), exhaustive, race, annealing, improved-annealing, genetic or tabu.")
    ] = None,
    tuning: Annotated[list[str] | None, _option(_SEARCH, "KEY=VALUE",
        "A setting of the optimizer, as in n_star=5.", "--set")] = None,
    evaluations: Annotated[float | None, _option(_SEARCH, "COUNT",
        "A budget, in fits of one model to one split.")] = None,
    seconds: Annotated[float | None, _option(_SEARCH, "TIME", "A budget, in seconds.")] = None,
    splits: Annotated[int | None, _option(_SEARCH, "COUNT",
        "Validation splits in a full score under crossval; 48 by default.")] = None,
    seed: Annotated[int | None, _option(_SEARCH, "NUMBER",
        "The same seed gives the same result; 0 by default.")] = None,
    criterion: Annotated[str | None, _option(_SEARCH, "NAME",
        "How models are scored: reference (the default) or crossval.")] = None,
    cutoff: Annotated[str | None, _option(_SEARCH, "RISK",
        "Act above this risk: tuned (the default), break-even or a number.")] = None,
    workers: Annotated[int | None, _option(_SEARCH, "COUNT",
        "Cores to use; all by default.")] = None,
    scheduler: Annotated[str | None, _option(_SEARCH, "ADDRESS", _SCHEDULER)] = None,
    checkpoint: Annotated[Path | None, _option(_SEARCH, "FILE",
        "Keep progress in this file, rather than in the user's cache.")] = None,
    period: Annotated[str | None, _option(_EVIDENCE, "COLUMN",
        "A column of dates or numbers. Learn from the earlier cases, and judge on the later.")
    ] = None,
    since: Annotated[str | None, _option(_EVIDENCE, "DATE",
        "Where the later cases start. By default they are the last quarter.")] = None,
    test: Annotated[Path | None, _option(_EVIDENCE, "FILE",
        "Judge the rule on this other table, such as another site's.")] = None,
    confirm_units: Annotated[list[str] | None, _option(_EVIDENCE, "COLUMN", _CONFIRM_UNITS)] = None,
    by: Annotated[list[str] | None, _option(_EVIDENCE, "COLUMN",
        "Give the performance for each sex, age band or site. Repeat for more.")] = None,
    skip_assessment: Annotated[bool, _option(_EVIDENCE, "",
        "Do not work out what to expect on new cases, which takes about six more searches.",
        "--no-assess")] = False,
    steps: Annotated[int | None, _option(_STEPS, "COUNT",
        "Plan a pathway of at most so many rounds of measuring. The next three options imply 3.")
    ] = None,
    max_mean_cost: Annotated[float | None, _option(_STEPS, "AMOUNT",
        "The most to spend per case on average.")] = None,
    step_cost: Annotated[float | None, _option(_STEPS, "AMOUNT",
        "What each further step costs, such as a return visit.")] = None,
    after: Annotated[list[str] | None, _option(_STEPS, "B,A",
        "Measure B only in a later step than A. Repeat for more.")] = None,
    top: Annotated[int, _option(_OUTPUT, "COUNT", "How many of the best models to list.")] = 20,
    as_json: Annotated[bool, _option(_OUTPUT, "", "Print one JSON object.", "--json")] = False,
    rule: Annotated[Path | None, _option(_OUTPUT, "FILE.json",
        "Write the decision rule or the pathway, for predict.")] = None,
    report: Annotated[Path | None, _option(_OUTPUT, "FILE.html",
        "Write a printable report. It holds no row of data.")] = None,
    save: Annotated[Path | None, _option(_OUTPUT, "FILE.frugalfit",
        "Write the whole piece of work. It holds the data.")] = None,
    title: Annotated[str | None, _option(_OUTPUT, "TEXT", "The study's name.")] = None,
    currency: Annotated[str | None, _option(_OUTPUT, "SIGN", "Such as € or CAD.")] = None,
    action: Annotated[str | None, _option(_OUTPUT, "WORDS",
        "What is done at a high risk, such as refer.")] = None,
    no_action: Annotated[str | None, _option(_OUTPUT, "WORDS", "What is done otherwise.")] = None,
    quiet: Annotated[bool, _option(_OUTPUT, "",
        "Show warnings, but no notes or progress.", "--quiet", "-q")] = False,
) -> None:
    """Find the variables worth paying for, what to expect of them, and their rule.

    Options override what a study says. The answer goes to standard output; progress, notes and
    warnings go to standard error. If a long search is stopped, the same command goes on with it.

    frugalfit select data.csv --outcome died --costs costs.csv --payoffs tp=0,fn=-500,fp=-100,tn=0
    """
    from frugalfit.cli import options, selecting

    given = {name: x for name, x in context.params.items() if x not in (None, (), [])}
    with _explained(), options.cluster(given.pop("scheduler", None)) as executor:
        if not selecting.select(**given, executor=executor):
            raise typer.Exit(INTERRUPTED)
# fmt: on


@app.command(no_args_is_help=True)
def predict(
    rule: _RuleFile,
    cases: Annotated[
        Path, typer.Argument(help="A table that has the rule's variables.", metavar="CASES")
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write a .csv or .xlsx file."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    finished: _Finished = False,
    reasons: Annotated[
        bool, typer.Option("--reasons", help="Add each case's three main reasons.")
    ] = False,
    confirmed: _Confirmed = None,
) -> None:
    """Give each new case its risk and decision.

    Prints the table as CSV with four more columns: risk, decision, the variables that were
    missing and so were filled, and the reason where a case gets no decision. A pathway adds
    each case's last step, and what to measure next.
    """
    from frugalfit.cli import rules

    with _explained():
        rules.predict(rule, cases, output, as_json, finished, reasons, confirmed or ())


# fmt: off
@app.command(no_args_is_help=True)
def export(
    rule: _RuleFile,
    card: Annotated[Path | None, _option(_OUTPUT, "FILE.html",
        "Write a card of whole points, to print.")] = None,
    workbook: Annotated[Path | None, _option(_OUTPUT, "FILE.xlsx",
        "Write a workbook whose formulas decide the cases that are typed into it.")] = None,
    sql: Annotated[Path | None, _option(_OUTPUT, "FILE.sql", "Write a query.")] = None,
    cases: Annotated[Path | None, _option(_CARD, "FILE",
        "Measure the cost of rounding on these cases, rather than on simulated ones.")] = None,
    bands: Annotated[int, _option(_CARD, "COUNT", "The most bands for one number.")] = 6,
    points: Annotated[int, _option(_CARD, "COUNT", "The most points for one band.")] = 20,
    rows: Annotated[int, _option(_FORMULAS, "COUNT", "The workbook's room for cases.")] = 1000,
    table: Annotated[str, _option(_FORMULAS, "NAME", "The table that the query scores.")] = "cases",
    keep: Annotated[list[str] | None, _option(_FORMULAS, "COLUMN",
        "Another column for the query to return, such as an identifier. Repeat for more.")] = None,
    finished: _Finished = False,
    confirmed: _Confirmed = None,
) -> None:
    """Put a rule to work without Python: as a card, a workbook or SQL.

    With no file named, prints the card.
    """
    from frugalfit.cli import rules

    with _explained():
        outputs = {"card": card, "workbook": workbook, "sql": sql}
        rules.export(
            rule, outputs, cases, bands=bands, points=points, rows=rows, table=table,
            keep=keep or (), finished=finished, confirmed=confirmed or (),
        )
# fmt: on


@app.command(no_args_is_help=True)
def recalibrate(
    rule: _RuleFile,
    cases: Annotated[
        Path, typer.Argument(help="A table of the variables and the outcome.", metavar="CASES")
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE.json", help="Write the new rule.")
    ] = None,
    prevalence: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="The true share of events, if they were oversampled."),
    ] = None,
    confirmed: _Confirmed = None,
) -> None:
    """Fit a rule's risks to a new site or period, and say what changed."""
    from frugalfit.cli import rules

    with _explained():
        rules.recalibrate(rule, cases, output, prevalence, confirmed or ())


@app.command()
def serve(
    source: Annotated[
        str | None,
        typer.Argument(help="A study file, saved work or an example.", metavar="[SOURCE]"),
    ] = None,
    address: Annotated[
        str, typer.Option(help="Where to listen. Any other address lets other machines in.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on.")] = 5006,
    show: Annotated[bool, typer.Option(help="Open the dashboard in a browser.")] = True,
    password: Annotated[
        str | None,
        typer.Option(
            envvar="FRUGALFIT_PASSWORD",
            help="Ask everyone to log in: one password, or a .json file of names and passwords.",
        ),
    ] = None,
    origins: Annotated[
        list[str] | None,
        typer.Option(
            "--allow-websocket-origin",
            metavar="ADDRESS",
            help="Another name by which browsers reach this server, as a URL or HOST:PORT. Repeat "
            "for more.",
        ),
    ] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help=_SCHEDULER)] = None,
) -> None:
    """Open the dashboard."""
    from frugalfit.cli.first_launch import compiling_ahead

    how: dict[str, Any] = {"address": address, "port": port, "show": show, "password": password}
    with compiling_ahead(), _explained():
        from frugalfit.cli import options

        work = options.work_to_serve(source) if source else None
        with options.cluster(scheduler) as executor:
            from frugalfit.dashboard.server import launch

            launch.serve(study=work, **how, origins=origins or (), executor=executor)
