"""Opening the JSON file of a rule or a pathway, and explaining one that cannot be opened."""

import json
from typing import TYPE_CHECKING, TypeVar

from frugalfit.errors import InputError

if TYPE_CHECKING:
    from frugalfit.decisions.policy import Policy

P = TypeVar("P", bound="Policy")


def read_policy(content: str | bytes, name: str, *kinds: type[P]) -> P:
    """The policy in this JSON, which must be of one of these kinds."""
    found = None
    try:
        data = json.loads(content)
        stated = data.get("kind") if isinstance(data, dict) else None
        found = next((x for x in kinds if stated == f"frugalfit {x.kind}"), None)
        if found and data["format"] in range(1, found.format + 1):
            return found.from_data(data)
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise InputError(
            f"{name} is damaged: {cause.rstrip('.')}. Restore a copy, or save the "
            f"{(found or kinds[0]).kind} again."
        ) from None
    if found is None:
        raise InputError(
            f"{name} is not a frugalfit {' or '.join(x.kind for x in kinds)}. Give a file that "
            f"{' or '.join(f'{x.__name__}.save' for x in kinds)} wrote."
        )
    raise InputError(
        f"{name} has format {data['format']!r}, so a newer frugalfit wrote it: this one reads "
        f"format {found.format}. Upgrade frugalfit."
    )
