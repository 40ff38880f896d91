"""Write reference/python.md from the public docstrings. A test checks that it is current."""

import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from numpydoc.docscrape import NumpyDocString

import frugalfit as ff

SECTIONS = {
    "Studies": ("start/data.md", ("studies", "datasets", "errors")),
    "Searching": ("start/guide.md", ("selection", "estimator")),
    "Rules and pathways": ("how-to/rules.md", ("decisions", "pathways")),
    "Assessing an answer": ("how-to/trust.md", ("assessment",)),
    "Files": ("how-to/files.md", ("files",)),
    "Comparing optimizers": ("how-to/optimizers.md", ("comparison",)),
    "Harrell's methods": ("how-to/shrink.md", ("models",)),
    "The dashboard": ("start/notebooks.md", ("dashboard",)),
}
"""For each heading, the page that explains it and the packages whose names it lists."""


def docstring(thing: Any) -> NumpyDocString:
    return NumpyDocString(inspect.getdoc(thing) or "")


def one_line(lines: list[str]) -> str:
    return " ".join(" ".join(lines).split()).replace("|", "\\|")


def members(kind: type) -> Iterator[str]:
    """A line for each method meant for users, which are those that describe their arguments."""
    for name, method in inspect.getmembers(kind, inspect.isroutine):
        parts = docstring(method)
        is_ours = str(getattr(method, "__module__", "")).startswith("frugalfit")
        if is_ours and not name.startswith("_") and (parts["Parameters"] or parts["Returns"]):
            arguments = ", ".join(x.name for x in parts["Parameters"])
            yield f"- `.{name}({arguments})`: {one_line(parts['Summary'])}"


def entry(name: str, thing: Any) -> Iterator[str]:
    """The paragraphs for one name."""
    parts = docstring(thing)
    yield f"### `{name}`"
    yield one_line(parts["Summary"] + parts["Extended Summary"])
    if parameters := parts["Parameters"] + parts["Other Parameters"]:
        rows = [f"| `{x.name}` | {one_line([x.type])} | {one_line(x.desc)} |" for x in parameters]
        yield "\n".join(["| Argument | Type | Meaning |", "|---|---|---|", *rows])
    for returned in parts["Returns"]:
        if returned.desc:
            yield f"Returns `{returned.type}`. {one_line(returned.desc)}"
    if inspect.isclass(thing) and "dashboard" not in thing.__module__:
        yield "\n".join(members(thing))


def package_of(thing: Any) -> str:
    return str(thing.__name__ if inspect.ismodule(thing) else thing.__module__).split(".")[1]


def paragraphs() -> Iterator[str]:
    yield "# Reference"
    yield (
        "Every public name, after `import frugalfit as ff`. `help(ff.search)` adds an example. "
        "`python docs/make_reference.py` writes this page from the docstrings."
    )
    public = {name: getattr(ff, name) for name in sorted(ff.__all__, key=str.lower)}
    for title, (page, packages) in SECTIONS.items():
        yield f"## {title}"
        yield f"The manual explains these in [{page}](../{page})."
        for name, thing in public.items():
            if package_of(thing) in packages:
                yield from entry(name, thing)
    yield "## `plots`"
    yield one_line(docstring(ff.plots)["Summary"] + docstring(ff.plots)["Extended Summary"])
    yield "\n".join(
        f"- `{name}`: {one_line(docstring(getattr(ff.plots, name))['Summary'])}"
        for name in sorted(ff.plots.__all__)
    )


def reference() -> str:
    return "\n\n".join(filter(None, paragraphs())) + "\n"


if __name__ == "__main__":
    (Path(__file__).parent / "reference" / "python.md").write_text(reference(), encoding="utf-8")
