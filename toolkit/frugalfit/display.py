"""Money and risks as text, and small HTML summaries in which the user's text is escaped."""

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


def percent(share: float, decimals: int | None = None) -> str:
    """A risk or a share, as it is written everywhere: '25%' or '33.3%'.

    It has three digits, or these `decimals`, and any more that keep it from reading as 0 or 100%.
    """
    if decimals is None:
        return f"{100 * share:.{3 if share < 0.99 else 5}g}%"
    while decimals < 4 and 0 < share < 1 and round(100 * share, decimals) in (0, 100):
        decimals += 1
    return f"{100 * share:.{decimals}f}%"


def cutoff_text(cutoff: float) -> str:
    """A model's cutoff, which is NaN where each case has its own."""
    return "by case" if math.isnan(cutoff) else percent(cutoff)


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
