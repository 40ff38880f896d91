"""Prices from a dict, a table or a file."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from frugalfit.studies.costs import Costs
from frugalfit.studies.tables import read_table
from frugalfit.studies.wording import known_names


def read_costs(
    given: Any, columns: Sequence[str] | None = None, before: Costs | None = None
) -> Costs:
    if before is not None and isinstance(given, Mapping):
        return before.repriced(given)
    if not isinstance(given, Costs):
        if isinstance(given, Mapping):
            rows = {str(k): v if isinstance(v, Mapping) else {"cost": v} for k, v in given.items()}
        else:
            rows = read_table(given).frame.set_index("variable").to_dict("index")
        given = Costs.of(
            {name: row["cost"] for name, row in rows.items()},
            {
                k: (v["shared"], v["shared_cost"])
                for k, v in rows.items()
                if pd.notna(v.get("shared"))
            },
        )
    if columns is not None:
        known_names(given.variables, columns, "costs")
    return given
