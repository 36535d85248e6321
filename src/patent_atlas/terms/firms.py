"""Terms' counts split by assignee, to tell a trend from one firm's run of patents."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from patent_atlas.terms import emergence
from patent_atlas.terms.emergence import Values, Windows


@dataclass(frozen=True)
class Firms:
    """The families in each window, with one entry for each pair of term and firm. Terms are numbered from 0."""

    term: Values
    firm: Values
    base: Values
    recent: Values
    terms: int

    @classmethod
    def count(cls, term: Values, firm: Values, is_recent: Values, terms: int) -> Self:
        """From one entry for each use of a term by a family."""
        found, counts = np.unique((term << 32 | firm) << 1 | is_recent, return_counts=True)
        opens = np.diff(found >> 1, prepend=-1) != 0
        pair, late, pairs = np.cumsum(opens) - 1, counts * (found & 1), found[opens] >> 1
        return cls(pairs >> 32, pairs & 0xFFFFFFFF, np.bincount(pair, counts - late), np.bincount(pair, late), terms)

    def effective(self, rising: bool) -> Values:
        """How many equal firms would be as concentrated, in the window where a trend has its weight."""
        counts = self.recent if rising else self.base
        return np.asarray(self._total(counts) ** 2 / np.maximum(self._total(counts**2), 1))

    def bound(self, counts: Windows, caution: float, rising: bool) -> Values:
        """The lower bound on growth or loss, with its variance clustered by firm."""
        if rising:
            return emergence.growth(counts, caution, self._total(self.base**2), self._total(self.recent**2))
        # What each firm kept, against what it would have kept had all firms declined alike.
        residual = self.recent - self.base * (counts.recent / counts.base)[self.term]
        return emergence.loss(counts, caution, self._total(residual**2) / counts.recent_total**2)

    def without_leader(self, counts: Windows, sign: int) -> Windows:
        """Each term's counts without the firm that moved its share furthest up (1) or down (-1)."""
        change = sign * (self.recent / counts.recent_total - self.base / counts.base_total)
        leader = np.lexsort((self.base, self.recent, change, self.term))[np.cumsum(np.bincount(self.term)) - 1]
        return counts._replace(base=counts.base - self.base[leader], recent=counts.recent - self.recent[leader])

    def without_crowder(self, counts: Windows, sign: int, everyone: "Firms") -> Windows:
        """Counts and totals without the firm whose share of all patents moved furthest against `sign`."""
        crowder = everyone.movers[sign]
        theirs = self.firm == everyone.firm[crowder]
        return Windows(
            counts.base - self._total(self.base * theirs),
            counts.recent - self._total(self.recent * theirs),
            max(counts.base_total - everyone.base[crowder], 1),
            max(counts.recent_total - everyone.recent[crowder], 1),
        )

    @cached_property
    def movers(self) -> dict[int, int]:
        """For a rise (1) and a fall (-1), the entry whose share of the windows moved furthest the other way."""
        change = self.recent / self.recent.sum() - self.base / self.base.sum()
        return {1: int(change.argmin()), -1: int(change.argmax())}

    def _total(self, values: Values) -> Values:
        return np.bincount(self.term, values, self.terms)
