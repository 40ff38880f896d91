"""Money as text, and small HTML summaries in which the user's text is escaped."""

import math
from collections.abc import Mapping
from html import escape

import pandas as pd


def money(amount: float, currency: str) -> str:
    """'$1,234.50' or '1,234.50 CAD'. Small amounts keep two significant digits."""
    size = abs(amount)
    decimals = 1 - math.floor(math.log10(size)) if 1e-9 < size < 0.01 else 2
    digits = f"{size:,.{decimals}f}"
    sign = "-" if amount < -1e-9 else ""
    return f"{sign}{digits} {currency}" if currency.isalpha() else f"{sign}{currency}{digits}"


def summary_html(heading: str, facts: Mapping[str, str], table: pd.DataFrame) -> str:
    """A heading, the facts that are not empty, and a table if it has rows."""
    items = "".join(
        f"<li><b>{escape(label)}:</b> {escape(text)}</li>" for label, text in facts.items() if text
    )
    grid = table.to_html(index=False, na_rep="", border=0, justify="left") if len(table) else ""
    # Jupyter would otherwise typeset whatever stands between two dollar signs.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"<h4>{escape(heading)}</h4><ul>{items}</ul>{grid}</div>"
    )
