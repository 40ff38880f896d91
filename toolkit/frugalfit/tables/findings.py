"""One entry of the audit."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    """Something found in the data, and the action taken.

    A "warning" can change whether an answer should be trusted; a "note" only informs.
    """

    severity: Literal["warning", "note"]
    kind: str
    column: str
    finding: str
    action: str
