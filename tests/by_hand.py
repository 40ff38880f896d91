"""Following the words of a rule's table, as a reader would."""

import math
import re

import pandas as pd


def add_up(points, case):
    """The total for one case, given as a dict."""
    blank = {name for name, value in case.items() if pd.isna(value)}
    fills = points[points["if_missing"] != ""]
    case = case | {x.variable: x.if_missing for x in fills.itertuples() if x.variable in blank}

    def amount(text):
        if cube := re.fullmatch(r"max\((\w+) − (.+), 0\)³", text):
            return max(float(case[cube[1]]) - float(cube[2]), 0) ** 3
        if piece := re.fullmatch(r"(\w+) above (\S+) \(at most (\S+) units?\)", text):
            return min(max(float(case[piece[1]]) - float(piece[2]), 0), float(piece[3]))
        return float(case[text])

    def holds(text):
        name, negated, level = re.fullmatch(r"(\w+) is (not )?(.+?)( \(on top.*)?", text).groups()[
            :3
        ]
        return name in blank if level == "blank" else (case[name] == level) != bool(negated)

    total = points["points"].iloc[0]
    for row in points.iloc[1:].itertuples():
        each, when = re.fullmatch(
            r"(?:for each unit of (.+?))?(?:(?:, )?if (.+))?", row.item
        ).groups()
        if not when or all(map(holds, when.split(" and "))):
            total += row.points * math.prod(map(amount, each.split(" × ") if each else ()))
    return total
