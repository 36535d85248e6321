"""The emergence indices as formulas on counts. Series are columns."""

from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from patent_atlas.terms import smoothing

Values = NDArray[Any]
PORTER_BASE, PORTER_ACTIVE = 3, 7
FALSE_DISCOVERIES = 0.05


class Windows(NamedTuple):
    """Each term's families in the base and recent windows, and all the families in each."""

    base: Values
    recent: Values
    base_total: float
    recent_total: float

    def take(self, which: Values) -> "Windows":
        return self._replace(base=self.base[which], recent=self.recent[which])

    def shares(self) -> tuple[Values, Values]:
        return self.base / self.base_total, self.recent / self.recent_total


def growth(counts: Windows, caution: float, base_squares: Any = None, recent_squares: Any = None) -> Values:
    """A lower bound on ln(recent share / base share).

    The squares are sums over assignees of their squared counts, which cluster the variance. Without them each
    family stands alone, and the bound is as high as it can be. One family is added to the base, so new terms qualify.
    """
    base, recent = counts.base + 1.0, np.maximum(counts.recent, 0.5)
    base_squares = base if base_squares is None else base_squares + 1.0
    recent_squares = recent if recent_squares is None else np.maximum(recent_squares, recent)
    error = np.sqrt(base_squares / base**2 + recent_squares / recent**2)
    return np.asarray(np.log(recent / counts.recent_total * counts.base_total / base) - caution * error)


def loss(counts: Windows, caution: float, variance: Any = 0.0) -> Values:
    """A lower bound on the share lost, in percentage points. `variance` is the clustered one, used where larger."""
    base, recent = counts.shares()
    alone = base / counts.base_total + recent / counts.recent_total
    return np.asarray(100 * (base - recent - caution * np.sqrt(np.maximum(alone, variance))))


def evidence(counts: Windows) -> Values:
    """The signed root of the likelihood ratio for a change of share: about standard normal if there is none."""
    both = counts.base + counts.recent
    expected = both * counts.recent_total / (counts.base_total + counts.recent_total)
    recent = counts.recent - np.clip(counts.recent - expected, -0.5, 0.5)  # Yates's correction.
    deviance = sum(
        seen * np.log(np.maximum(seen, 1e-9) / np.maximum(mean, 1e-9))
        for seen, mean in ((recent, expected), (both - recent, both - expected))
    )
    return np.asarray(np.sign(counts.recent - expected) * np.sqrt(2 * np.maximum(deviance, 0)))


def evidence_needed(z: Values, tests: int) -> float:
    """The least z that Benjamini and Hochberg's rule accepts when these are the strongest of so many tests."""
    ordered = np.sort(z)
    levels = np.arange(1.65, 8, 0.01)
    expected = tests * np.array([NormalDist().cdf(-level) for level in levels])
    found = len(z) - np.searchsorted(ordered, levels)
    accepted = levels[(found > 0) & (expected <= FALSE_DISCOVERIES * found)]
    return float(accepted[0]) if len(accepted) else np.inf


def porter_score(counts: Values, totals: Values) -> Values:
    """Porter's e-score from the last seven periods: twice the active trend, the recent trend and the last slope."""
    x, roots = counts[-PORTER_ACTIVE:], np.sqrt(totals[-PORTER_ACTIVE:])

    def rate(first: int, last: int) -> Values:
        return np.asarray(x[first - 1 : last].sum(axis=0) / (roots[first - 1 : last].sum() or 1))

    return 2 * (rate(5, 7) - rate(1, 3)) + 10 * (rate(6, 7) - rate(4, 5)) + 10 * (rate(7, 7) - rate(4, 4)) / 3


def porter_criteria(counts: Values, windows: Windows, *, rising: bool) -> NDArray[np.bool_]:
    """Persistence, novelty and growth, judged on shares. For a fall: persistence, and a share down by a third."""
    base, active = windows.shares()
    persistent = ((counts > 0).sum(axis=0) >= 3) & (counts.sum(axis=0) >= 7)
    return np.asarray(persistent & ((base < 0.15) & (active >= 2 * base) if rising else 1.5 * active <= base))


def net_growth(level: Values, slope: Values) -> Values:
    """The sum of slope / level over the periods in which the level is above one document."""
    return np.asarray(np.divide(slope, level, out=np.zeros_like(slope), where=level > 1).sum(axis=0))


def fit_shares(counts: Values, totals: Values) -> smoothing.Fit:
    """Smooth counts as if every period had the mean total, trusting each period in proportion to its own."""
    exposure = totals / totals.mean()
    inverse = np.divide(1, exposure, out=np.zeros(len(totals)), where=totals > 0)
    return smoothing.fit(counts * inverse[:, None], np.where(totals > 0, inverse, smoothing.MISSING), jumps=False)
