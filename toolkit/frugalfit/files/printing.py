"""Text that is safe in a terminal, and strict JSON. Predicting loads this, so it loads no numba."""

import json
import re
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

FORMAT = 1
"""The version of the JSON that the command line prints."""
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Blank out control characters, so that users' text cannot steer a terminal."""
    return _CONTROLS.sub(" ", text)


def predictions_json(predictions: pd.DataFrame) -> str:
    """The object that `frugalfit predict --json` prints."""
    return strict_json({"format": FORMAT, "predictions": records(predictions.reset_index())})


def records(table: pd.DataFrame) -> list[dict[Hashable, Any]]:
    """A dict for each row, with None for a blank."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def strict_json(data: dict[str, Any]) -> str:
    """JSON that any parser reads: NaN and infinity raise a ValueError."""
    return json.dumps(data, allow_nan=False, default=np.generic.item)
