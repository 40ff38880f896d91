"""How far a provider's count of events may stray by chance, given each of its cases' risks."""

from collections.abc import Iterator

import numpy as np


def count_distributions(
    risks: np.ndarray, providers: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield batches of providers, with each one's exact probability of 0, 1, 2, ... events.

    That Poisson-binomial distribution is the product of the polynomials 1 - p + p x, multiplied in
    pairs by FFT. Providers of similar size are padded to one width with cases of no risk, and make
    a batch. `scipy.stats.poisson_binom` gives the same, but takes seconds for a large provider.
    """
    sizes = np.bincount(providers)
    order = np.argsort(providers, kind="stable")
    starts = sizes.cumsum() - sizes
    depths = np.ceil(np.log2(sizes)).astype(int)
    in_order = np.append(risks[order], 0.0)
    for depth in np.unique(depths).tolist():
        batch = np.flatnonzero(depths == depth)
        slots = np.arange(2**depth)
        padded = in_order[np.where(slots < sizes[batch, None], starts[batch, None] + slots, -1)]
        chances = np.stack([1 - padded, padded], axis=-1)
        for level in range(1, depth + 1):
            # The top coefficient wraps round to the bottom, which lets the length be a power of 2.
            top = chances[:, ::2, -1:] * chances[:, 1::2, -1:]
            spectra = np.fft.rfft(chances, 2**level)
            product = np.fft.irfft(spectra[:, ::2] * spectra[:, 1::2], 2**level)
            product[..., :1] -= top
            chances = np.concatenate([product, top], axis=-1)
        yield batch, np.maximum(chances[:, 0], 0)


class UpperTail:
    """Each provider's probability of at least a count, interpolated between whole counts."""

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
        """The count at which the tail falls to this probability, as in Spiegelhalter (2005)."""
        whole = (self._chances >= chance).sum(axis=1) - 1
        here, beyond = self._around(whole)
        return np.asarray(whole + (here - chance) / (here - beyond))


def design_effects(
    y: np.ndarray, risks: np.ndarray, providers: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """The factor by which correlation within groups multiplies each provider's variance.

    One correlation is estimated by moments, from how groups differ within their providers, so
    that a provider's own effect is not mistaken for it.
    """
    keys, cells = np.unique(providers * (groups.max() + 1) + groups, return_inverse=True)
    provider_of = keys // (groups.max() + 1)
    variances = risks * (1 - risks)
    # A cell is one group within one provider. Its variance is independent + correlation * pairs.
    residual = np.bincount(cells, y - risks)
    independent = np.bincount(cells, variances)
    pairs = np.where(
        np.bincount(cells) > 1, np.bincount(cells, variances**0.5) ** 2 - independent, 0
    )
    total = np.bincount(provider_of, independent)
    share = independent / total[provider_of]
    centred = residual - share * np.bincount(provider_of, residual)[provider_of]
    if (denominator := pairs @ (1 - share)) <= 0:
        return np.ones(total.size)
    correlation = np.clip((centred @ centred - independent @ (1 - share)) / denominator, 0, 1)
    return np.asarray(1 + correlation * np.bincount(provider_of, pairs) / total)
