"""One entry of the audit."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    """Something found in the data, and the action taken.

    A "warning" can change whether an answer should be trusted; a "note" only informs. A warning
    that the user has accepted is "acknowledged". `values` holds the cells that may mean missing.
    """

    severity: Literal["warning", "note", "acknowledged"]
    kind: str
    column: str
    finding: str
    action: str
    values: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        """The name by which a study acknowledges this finding."""
        return f"{self.kind}:{self.column}" if self.column else self.kind
