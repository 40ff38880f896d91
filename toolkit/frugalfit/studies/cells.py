"""Cells as labels."""

import re

import numpy as np
import pandas as pd


def spelling_key(label: str) -> str:
    """What the spellings of one level have in common."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", " ".join(label.split())).casefold()


def label_of(value: object) -> str:
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value).strip()


def read_labels(column: pd.Series) -> pd.Categorical:
    labels = pd.Categorical(column)
    return labels.rename_categories([label_of(x) for x in labels.categories])
