"""From a table as given to the rows and variables of a study."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from frugalfit.errors import InputError
from frugalfit.studies.cells import label_of
from frugalfit.studies.encoding import Encoding
from frugalfit.studies.sample import Roles, Sample
from frugalfit.studies.tables import Table


def clean(table: Table, roles: Roles, excluded: Collection[str]) -> Sample:
    outcome = table.labels(roles.outcome)
    event = label_of(roles.event) if roles.event is not None else outcome.categories[-1]
    if len(outcome.categories) != 2 or event not in outcome.categories:
        raise InputError(f"The outcome {roles.outcome!r} must have two values, one the event.")
    rows = np.flatnonzero(outcome.codes >= 0)
    frame = table.frame.take(rows).reset_index(drop=True)
    variables = []
    for name in table.columns:
        if name in (roles.outcome, roles.groups) or not (
            roles.priced is None or name in roles.priced
        ):
            continue
        if name in roles.categorical or frame[name].dtype.kind not in "iuf":
            frame[name] = table.labels(name)[rows].remove_unused_categories()
        if frame[name].nunique() > 1:
            variables.append(name)
    encoding = Encoding.learn(frame, variables, roles.knots, roles.interactions)
    codes = None if roles.groups is None else pd.factorize(frame[roles.groups])[0]
    y = np.asarray(outcome[rows] == event, dtype=float)
    return Sample(table, rows, replace(roles, event=event), frame, y, encoding, codes, {}, ())
