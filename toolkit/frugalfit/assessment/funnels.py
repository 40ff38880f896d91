"""How far a provider's count of events may stray by chance, given each of its cases' risks."""

from collections.abc import Iterator

import numpy as np


def count_distributions(
    risks: np.ndarray, providers: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Some providers, and for each the exact (Poisson-binomial) chance of 0, 1, 2, ... events.

    It is the product of the polynomials 1 - p + p x, taken in pairs. Providers of similar size are
    padded to one width with cases of no risk, and go together.
    """
    sizes = np.bincount(providers)
    order = np.argsort(providers, kind="stable")
    starts = sizes.cumsum() - sizes
    depths = np.ceil(np.log2(sizes)).astype(int)
    in_order = np.append(risks[order], 0.0)
    for depth in np.unique(depths).tolist():
        batch = np.flatnonzero(depths == depth)
        place = np.arange(2**depth)
        padded = in_order[np.where(place < sizes[batch, None], starts[batch, None] + place, -1)]
        chances = np.stack([1 - padded, padded], axis=-1)
        for level in range(1, depth + 1):
            # The top coefficient wraps round to the bottom, which lets the length be a power of 2.
            top = chances[:, ::2, -1:] * chances[:, 1::2, -1:]
            spectra = np.fft.rfft(chances, 2**level)
            product = np.fft.irfft(spectra[:, ::2] * spectra[:, 1::2], 2**level)
            product[..., :1] -= top
            chances = np.concatenate([product, top], axis=-1)
        yield batch, np.maximum(chances[:, 0], 0)


class Tail:
    """Each provider's chance of a count or more, joined by straight lines between whole counts."""

    def __init__(self, chances: np.ndarray) -> None:
        self._chances = np.pad(chances[:, ::-1].cumsum(axis=1)[:, ::-1], ((0, 0), (0, 1)))
        self._rows = np.arange(len(chances))

    def _around(self, whole: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._chances[self._rows, whole], self._chances[self._rows, whole + 1]

    def at(self, counts: np.ndarray) -> np.ndarray:
        whole = np.clip(counts.astype(int), 0, self._chances.shape[1] - 2)
        here, beyond = self._around(whole)
        return np.asarray(here + (beyond - here) * (counts - whole))

    def limit(self, chance: float) -> np.ndarray:
        """Where it falls to this chance, interpolated as by Spiegelhalter (2005)."""
        whole = (self._chances >= chance).sum(axis=1) - 1
        here, beyond = self._around(whole)
        return np.asarray(whole + (here - chance) / (here - beyond))


def design_effects(
    y: np.ndarray, risks: np.ndarray, providers: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """By what factor the likeness of rows in a group widens each provider's variance.

    One correlation is estimated by moments, from how groups differ within their providers, so
    that a provider's own effect is not mistaken for it.
    """
    keys, cells = np.unique(providers * (groups.max() + 1) + groups, return_inverse=True)
    owner = keys // (groups.max() + 1)
    variances = risks * (1 - risks)
    residual, alone = np.bincount(cells, y - risks), np.bincount(cells, variances)
    crossed = np.where(np.bincount(cells) > 1, np.bincount(cells, variances**0.5) ** 2 - alone, 0)
    total = np.bincount(owner, alone)
    share = alone / total[owner]
    centred = residual - share * np.bincount(owner, residual)[owner]
    if (evidence := crossed @ (1 - share)) <= 0:
        return np.ones(total.size)
    correlation = np.clip((centred @ centred - alone @ (1 - share)) / evidence, 0, 1)
    return np.asarray(1 + correlation * np.bincount(owner, crossed) / total)
