"""Write reference/python.md from the public docstrings. A test checks that it is current."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from numpydoc.docscrape import NumpyDocString

import frugalfit as ff

# For each heading, the page that explains it and its entries, the most used first.
# "module:Class" is a class that a call returns, and that has no name in `ff`.
SECTIONS = {
    "Studies": (
        "start/data.md",
        "Study Payoffs Amount Costs InputError",
    ),
    "Examples and populations": (
        "start/examples.md",
        """example populations populations.simulated populations.pneumonia populations.pneumonia83
        populations.harrell_splines populations.harrell_correlated populations.Population""",
    ),
    "Searching": (
        "start/guide.md",
        "search Result selection.model:SubsetModel evaluate IndependentSplits FrugalClassifier",
    ),
    "Rules": (
        "how-to/rules.md",
        "Rule confirm_units decisions.exports.card:Card",
    ),
    "Pathways": (
        "how-to/pathways.md",
        "pathway Pathway pathways.planned:PlannedPathway",
    ),
    "Assessing an answer": (
        "how-to/trust.md",
        "assess assessment.holdout.assessment:Assessment",
    ),
    "Asking what if": (
        "how-to/what-if.md",
        "frontier break_even_prices payoff_map decision_curve compare_providers",
    ),
    "Files": (
        "how-to/files.md",
        "save load report show_code",
    ),
    "Optimizers": (
        "how-to/optimizers.md",
        """Optimizer Request Race Annealing ImprovedAnnealing Genetic Tabu
        compare comparison.comparison:Comparison grid contest step_through""",
    ),
    "Harrell's methods": (
        "how-to/shrink.md",
        """penalize models.penalized.model:PenalizedModel
        models.penalized.approximation:Approximation stepwise
        models.selectors.stepwise:StepwiseModel lasso garrote enter_in_order generalized_df
        shrink_means shrink_group_means""",
    ),
    "The dashboard": (
        "start/notebooks.md",
        """Explorer DataPage SelectPage PathwayPage TrustPage UsePage OptimizersPage ShrinkPage
        interact""",
    ),
    "Plots": (
        "start/notebooks.md",
        " ".join(["plots", *(f"plots.{name}" for name in sorted(ff.plots.__all__))]),
    ),
}

# The properties that are meant for users. Nothing in the code tells them from the others.
PROPERTIES = {
    "Study": "table y variables candidates audit warnings",
    "Payoffs": "break_even ratios",
    "Result": "status safe_fits",
    "SubsetModel": """cost table sensitivity specificity by_cutoff coefficients pseudo_r2
        capacity_value""",
    "Rule": "variables cost instructions has_points coefficients",
    "Card": "threshold instructions rounding",
    "Pathway": "variables instructions bills mean_spending",
    "PlannedPathway": "fixed_rule mistakes result options",
    "Assessment": """headline verdicts cautions saving utility interval beats_nothing beats_fixed
        trees_are_better stability""",
    "Comparison": "ranking runs truth",
    "PenalizedModel": "coefficients cost se df_by_term unpenalised",
    "StepwiseModel": "kept steps path approximate_coefficients",
}

# Classes that users get from a call. Their constructors' arguments are listed as attributes.
RETURNED = {"Costs", "Result", "Rule", "Pathway"}

INTRODUCTION = """\
Every public name, after `import frugalfit as ff`, and the objects that the calls return. In Python,
`help(ff.search)` adds an example. `python docs/make_reference.py` writes this page from the
docstrings.

Arguments after `*` must be given by name, and a default shown as `...` is described below the call.
A *policy* is a rule or a pathway. [The guide](../start/guide.md#terms) has the other terms."""

LONGEST_DEFAULT = 16


def find(name: str) -> Any:
    return resolve_name(f"frugalfit.{name}" if ":" in name else f"frugalfit:{name}")


def docstring(thing: Any) -> NumpyDocString:
    return NumpyDocString(inspect.getdoc(thing) or "")


def one_line(lines: list[str]) -> str:
    return " ".join(" ".join(lines).split())


def description(thing: Any) -> str:
    parts = docstring(thing)
    return one_line(parts["Summary"] + parts["Extended Summary"])


def table(headings: list[str], rows: list[list[str]]) -> str:
    """A Markdown table, or nothing if it has no rows."""
    lines = [headings, ["---"] * len(headings), *rows] if rows else []
    cells = ([cell.replace("|", "\\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def names_of(item: Any) -> str:
    """The names that one item of a docstring's section describes, as code."""
    return ", ".join(f"`{name}`" for name in item.name.split(", "))


def written(parameter: inspect.Parameter) -> inspect.Parameter:
    """A parameter with no type, and with no default that is too long to read."""
    is_long = len(repr(parameter.default)) > LONGEST_DEFAULT
    if is_long and parameter.default is not parameter.empty:
        parameter = parameter.replace(default=...)
    return parameter.replace(annotation=parameter.empty)


def signature(name: str, thing: Any) -> str:
    parameters = inspect.signature(thing).parameters.values()
    shown = [written(x) for x in parameters if x.name != "self" and not x.name.startswith("_")]
    return "`" + name + re.sub("Ellipsis|<factory>", "...", str(inspect.Signature(shown))) + "`"


def usage(call: str, thing: Any) -> Iterator[str]:
    """How to call a function or a class, what it does, and what it takes and gives."""
    parts = docstring(thing)
    if inspect.isroutine(thing) or parts["Parameters"]:
        yield signature(call, thing)
    yield description(thing)
    arguments = parts["Parameters"] + parts["Other Parameters"]
    rows = [[names_of(x), x.type, one_line(x.desc)] for x in arguments]
    yield table(["Argument", "Type", "Meaning"], rows)
    for verb, items in [("Returns", parts["Returns"]), ("Raises", parts["Raises"])]:
        for item in items:
            yield f"{verb} `{item.type}`. {one_line(item.desc)}".strip()


def methods(kind: type) -> Iterator[tuple[str, Any]]:
    """The methods meant for users, which are those that describe their arguments or result."""
    for name, method in inspect.getmembers(kind, inspect.isroutine):
        is_ours = str(getattr(method, "__module__", "")).startswith("frugalfit")
        if is_ours and not name.startswith("_") and not name.endswith("_job"):
            parts = docstring(method)
            if parts["Parameters"] or parts["Returns"]:
                yield name, method


def attributes(name: str, kind: type) -> str:
    parts = docstring(kind)
    items = (parts["Parameters"] if name in RETURNED else []) + parts["Attributes"]
    rows = [[names_of(x) + (x.type and f": {x.type}"), one_line(x.desc)] for x in items]
    rows += [[f"`{x}`", description(getattr(kind, x))] for x in PROPERTIES.get(name, "").split()]
    return table(["Attribute", "Meaning"], rows)


def members(name: str, kind: type, seen: dict[tuple[str, str], str]) -> Iterator[str]:
    """A class's attributes and methods. `seen` has the class that first listed each method."""
    yield attributes(name, kind)
    own = []
    shared = dict[str, list[str]]()
    for method_name, method in methods(kind):
        first = seen.setdefault((method_name, inspect.getdoc(method) or ""), name)
        if first == name:
            own.append((method_name, method))
        else:
            shared.setdefault(first, []).append(f"`{method_name}`")
    for first, names in shared.items():
        yield f"It shares these methods with `{first}`: {', '.join(names)}."
    for method_name, method in own:
        yield f"#### `{name}.{method_name}`"
        yield from usage(f".{method_name}", method)


def title_of(entry: str) -> str:
    return entry.rpartition(":")[2]


def section(entries: list[str], seen: dict[tuple[str, str], str]) -> Iterator[str]:
    for entry in entries:
        name = title_of(entry)
        thing = find(entry)
        yield f"### `{name}`"
        if inspect.ismodule(thing) or name in RETURNED:
            yield description(thing)
        else:
            yield from usage(f"ff.{name}", thing)
        if inspect.isclass(thing):
            yield from members(name, thing, seen)


def contents() -> str:
    """A table of the sections, with their names. The plots are too many to name."""
    rows = []
    for title, (_, entries) in SECTIONS.items():
        anchor = title.lower().replace("'", "").replace(" ", "-")
        names = [f"`{title_of(x)}`" for x in entries.split() if "." not in title_of(x)]
        rows.append([f"[{title}](#{anchor})", ", ".join(names)])
    return table(["Section", "Names"], rows)


def paragraphs() -> Iterator[str]:
    yield from ["# Python reference", INTRODUCTION, contents()]
    seen = dict[tuple[str, str], str]()
    for title, (page, entries) in SECTIONS.items():
        heading = (Path(__file__).parent / page).read_text(encoding="utf-8").splitlines()[0]
        yield f"## {title}"
        yield f"[{heading.removeprefix('# ')}](../{page}) shows these in use."
        yield from section(entries.split(), seen)


def reference() -> str:
    return "\n\n".join(filter(None, paragraphs())) + "\n"


if __name__ == "__main__":
    (Path(__file__).parent / "reference" / "python.md").write_text(reference(), encoding="utf-8")
