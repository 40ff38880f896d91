"""The usual remedy for each kind of finding, as a change to the study's arguments."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from frugalfit.tables.findings import Finding
from frugalfit.wording import listed, quoted

if TYPE_CHECKING:
    from frugalfit.studies.study import Study

_DROPPABLE = ("leak", "separation", "identifier", "outlier", "stray text")


class Remedy(NamedTuple):
    """What a remedy does, in words, and the argument of `Study` that it adds `value` to."""

    label: str
    argument: str
    value: Any

    def apply(self, study: "Study") -> "Study":
        """The study with this remedy, and with all that the argument held before."""
        before = study.arguments()[self.argument]
        changes: dict[str, Any] = {self.argument: self.value}
        if self.argument == "missing":
            added = {name: [*before.get(name, ()), *codes] for name, codes in self.value.items()}
            changes["missing"] = before | added
        elif self.argument != "groups":
            changes[self.argument] = [*before, *self.value]
        if self.argument in ("excluded", "groups"):
            gone = self.value if self.argument == "excluded" else [self.value]
            changes["required"] = [name for name in study.required if name not in gone]
        return study.replace(**changes)


def remedies(study: "Study", finding: Finding) -> Iterator[Remedy]:
    """What can be done about a finding without editing the table. A warning can be acknowledged."""
    if finding.severity == "acknowledged":
        return
    kind = finding.kind
    name = finding.column
    if kind == "repeated ids":
        yield Remedy(f"Group the rows by {quoted(name)}", "groups", name)
    elif kind == "groups" and study.arguments()["groups"] is None:
        yield Remedy("Take the rows as independent", "groups", False)
    elif name in study.candidates:
        if finding.values:
            label = f"Read {listed(finding.values, 3)} in {quoted(name)} as missing"
            yield Remedy(label, "missing", {name: finding.values})
        if kind == "integer codes":
            yield Remedy(f"Read {quoted(name)} as a category", "categorical", [name])
        if kind in _DROPPABLE:
            yield Remedy(f"Never use {quoted(name)}", "excluded", [name])
    if finding.severity == "warning":
        yield Remedy("Acknowledge", "acknowledged", [finding.key])
