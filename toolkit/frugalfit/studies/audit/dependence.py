"""Checks of the variables together: exact relations, joint separation and repeated rows."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from frugalfit.studies.sample import Sample
from frugalfit.tables.findings import Finding
from frugalfit.wording import counted, named, quoted

EXACT = 1e-11
"""A column is determined by others if they leave less than this share of its variance."""
MOST_RELATIONS = 20
QUICK_FIT = 5e7
"""Rows times columns squared, up to which a trial fit takes a few milliseconds a step."""
_TRIAL_ROWS = 5_000


def relations(sample: Sample, names: Sequence[str]) -> Iterator[Finding]:
    """Variables that earlier ones determine exactly."""
    columns = sample.encoding.columns_of(names)
    if columns.size >= sample.y.size - 1:
        return
    owners = [term.name for term in sample.encoding.select(names).terms for _ in term.columns]
    sketch = _sketch(sample.design, columns)
    gram = sketch @ sketch.T
    # Row k of `basis` combines the columns into the k-th of an orthonormal set.
    basis = np.zeros_like(gram)
    rank = 0
    sources: dict[str, dict[str, None]] = {}
    for index, owner in enumerate(owners):
        earlier = basis[:rank, :index]
        loadings = earlier @ gram[index, :index]
        weights = loadings @ earlier
        if (left := gram[index, index] - loadings @ loadings) > EXACT:
            basis[rank, : index + 1] = np.append(-weights, 1.0) / np.sqrt(left)
            rank += 1
        elif found := [
            owners[x] for x in np.flatnonzero(abs(weights) > 1e-6) if owners[x] != owner
        ]:
            sources.setdefault(owner, {}).update(dict.fromkeys(found))
    for owner, others in list(sources.items())[:MOST_RELATIONS]:
        if len(others) == 1 and owners.count(owner) == 1 == owners.count(*others):
            kind = "duplicate"
            finding = f"{quoted(owner)} repeats {named(others)}."
        else:
            subject = quoted(owner) if owners.count(owner) == 1 else f"Part of {quoted(owner)}"
            kind = "collinear"
            finding = f"{subject} follows exactly from {named(others)}."
        action = "All are kept: the same information is bought in the cheapest way."
        yield Finding("note", kind, owner, finding, action)


def _sketch(design: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """A count sketch: the centred columns, as rows of unit length, with cases summed at random.

    The sums keep every exact relation and make no new one, in one pass over the data.
    """
    rows = len(design)
    size = min(rows, 3 * columns.size + 500)
    random = np.random.default_rng(0)
    buckets = random.permutation(rows) % size
    weights = random.uniform(0.5, 1.5, rows)
    sketch = np.empty((columns.size, size))
    for index, column in enumerate(columns):
        centred = design[:, column] - design[:, column].mean()
        sums = np.bincount(buckets, weights * centred, size)
        sketch[index] = sums / (np.linalg.norm(sums) or 1.0)
    return sketch


def joint_separation(sample: Sample, names: Sequence[str]) -> Iterator[Finding]:
    """Warn if these variables together separate the outcome. Large tables are not checked."""
    columns = sample.encoding.columns_of(names)
    if not 0 < sample.y.size * columns.size**2 <= QUICK_FIT:
        return
    # Outcomes that overlap in a part of the rows overlap in them all.
    strides = dict.fromkeys([1 + sample.y.size // _TRIAL_ROWS, 1])
    if all(_separates(sample.design[::k, columns], sample.y[::k]) for k in strides):
        finding = f"Together, the {counted(len(names), 'candidate')} separate the outcome."
        action = "That perfect fit is chance or a leak, and is never reported as performance."
        yield Finding("warning", "separation", "", finding, action)


def _separates(design: np.ndarray, y: np.ndarray) -> bool:
    """Whether Newton's method finds a logistic fit that classifies every row correctly."""
    spread = design.std(axis=0)
    design = (design - design.mean(axis=0)) / np.where(spread > 0, spread, 1.0)
    design = np.column_stack([np.ones(len(design)), design])
    log_odds = np.zeros(len(design))
    sign = 2 * y - 1
    loss = np.inf
    for _ in range(25):
        risk = (1 + np.tanh(log_odds / 2)) / 2
        information = (design.T * (risk * (1 - risk))) @ design + 1e-8 * np.eye(design.shape[1])
        log_odds += design @ np.linalg.solve(information, design.T @ (y - risk))
        if (sign * log_odds > 0).all():
            return True
        before = loss
        loss = np.logaddexp(0.0, -sign * log_odds).sum()
        if loss > 0.99 * before:
            break
    return False


def repeated_rows(sample: Sample) -> Iterator[Finding]:
    """Rows that are copies of others, where the variables are too varied for that to be chance."""
    if sample.groups is not None or not sample.encoding.variables:
        return
    frame = sample.frame[list(sample.encoding.variables)]
    copies = pd.util.hash_pandas_object(frame, index=False).duplicated().to_numpy()
    if copies.mean() < 0.02:
        return
    matches = [(x.value_counts(normalize=True, dropna=False) ** 2).sum() for _, x in frame.items()]
    # The margin is wide because correlated variables match more often than independent ones.
    if copies.mean() > 100 * np.prod(matches) * len(frame):
        finding = (
            f"Earlier rows are repeated in {counted(int(copies.sum()), 'row')}: "
            f"{sample.source.place(sample.rows[copies])}."
        )
        action = "Kept, but copies flatter every score. Remove them, or set groups."
        yield Finding("warning", "repeated rows", "", finding, action)
