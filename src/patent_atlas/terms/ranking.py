"""Popular, emerging and declining lists.

The monthly counts give every feature a score that it cannot exceed. Terms are then examined in that order, from their
postings, for their assignees and their grammar, until no unexamined term can reach the list.
"""

from collections.abc import Callable, Iterator
from datetime import date
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from patent_atlas.corpus.view import Mask
from patent_atlas.terms import emergence, smoothing
from patent_atlas.terms.emergence import Values, Windows
from patent_atlas.terms.firms import Firms
from patent_atlas.terms.likeness import Likeness
from patent_atlas.terms.matrix import MIN_PHRASE_USE
from patent_atlas.terms.periods import MONTHS, months_in
from patent_atlas.terms.selection import Selection, TooFewPeriodsError
from patent_atlas.terms.variants import Variant, group_variants

KINDS = ("popular", "emerging", "declining")
INDICES = ("share", "porter", "net-growth")
USUAL_TOP = 50
"""A shorter list is the head of one this long."""
LIKE_REACH = 5000
"""How many terms, from the top, --like looks through."""
WORD_KEEPS = 1 / 3
"""A single word is declining only if it keeps no more than this part of its share."""
_LEADING = 200
_FIT_BLOCK = 1 << 17
_BATCH_CELLS = 4_000_000


def _batches(selection: Selection, order: Values) -> Iterator[slice]:
    """Slices of `order` that grow, but never hold more than a few million postings."""
    start, size = 0, 256
    while start < len(order):
        cells = np.cumsum(selection.index.matrix.document_frequency[order[start : start + size]])
        end = start + max(int(np.searchsorted(cells, _BATCH_CELLS, side="right")), 1)
        yield slice(start, end)
        start, size = end, min(2 * size, 4096)


def _best(
    selection: Selection,
    terms: Values,
    bounds: Values,
    examine: Callable[[Values], pl.DataFrame],
    count: int,
    *,
    mask: Mask,
    like: Likeness | None,
) -> pl.DataFrame:
    """The `count` best of what `examine` keeps, with their labels. It is given indices of `terms`."""
    order = np.flatnonzero(bounds > 0)
    order = order[np.argsort(-bounds[order].round(9), kind="stable")]
    best, seen = examine(order[:0]), 0
    for batch in _batches(selection, terms[order]):
        if (best.height == count and best["score"][-1] > bounds[order[batch.start]] + 1e-9) or seen >= LIKE_REACH:
            break
        found = examine(order[batch]).filter(pl.col("score") > 0)
        if like and found.height:
            seen += found.height
            found = found.filter(like(selection.labels(found["term_id"].to_numpy(), mask)))
        best = pl.concat([best, found]).with_columns(pl.col("score").round(9))
        best = best.sort("score", "term_id", descending=[True, False]).head(count)
    return best.with_columns(term=pl.Series(selection.labels(best["term_id"].to_numpy(), mask), dtype=pl.String))


def _share_limits(selection: Selection, terms: Values) -> Values:
    settings = selection.index.settings
    return np.where(selection.index.matrix.words[terms] == 1, settings.max_word_share, settings.max_phrase_share)


def _is_phrase(owner: Values, cells: Values, count: int) -> NDArray[np.bool_]:
    uses = np.bincount(owner, cells["use"] & 1, count)
    return np.asarray(uses >= MIN_PHRASE_USE * np.bincount(owner, minlength=count))


def popular(
    selection: Selection,
    start: date | None = None,
    end: date | None = None,
    top: int = USUAL_TOP,
    min_words: int | None = None,
    like: Likeness | None = None,
) -> pl.DataFrame:
    """Noun phrases by summed tf-idf."""
    matrix, features, mask = selection.index.matrix, selection.index.features, selection.between(start, end)
    sums, families = features.array("popularity"), features.array("families")
    if selection.filtered or start or end:
        sums, families = np.zeros(len(matrix.keys)), np.zeros(len(matrix.keys), np.int64)
        for ids, cells in matrix.scan(mask):
            np.add.at(sums, ids, matrix.weights(ids, cells).astype(np.float64))
            np.add.at(families, ids, 1)
    terms, total = np.flatnonzero(features.array("kept") & (sums > 0)), int(np.count_nonzero(mask))
    listed = families[terms] <= np.maximum(_share_limits(selection, terms) * total, selection.index.settings.admission)
    terms = terms[listed & (matrix.words[terms] >= (min_words or 1))]
    phrases = terms[matrix.words[terms] > 1]
    if min_words is None and not like and len(phrases):
        # Everyday words are in many documents and matter to few, so a word must weigh what a leading phrase does.
        leading = phrases[np.argsort(-sums[phrases], kind="stable")[:_LEADING]]
        usual = np.median(sums[leading] / families[leading])
        terms = terms[(matrix.words[terms] > 1) | (sums[terms] >= usual * families[terms])]

    def examine(which: Values) -> pl.DataFrame:
        ids = terms[which]
        rows = pl.DataFrame({"term_id": ids, "score": sums[ids], "families": families[ids].astype(np.int64)})
        return rows.filter(_is_phrase(*matrix.gather(ids, mask), len(ids)))

    best = _best(selection, terms, sums[terms], examine, top, mask=mask, like=like)
    rank = pl.int_range(1, pl.len() + 1).alias("rank")
    return best.select(rank, "term", "score", "families", percent=100 * pl.col("families") / total)


class Comparison:
    """A base window and a recent one, and the change of every admitted term between them by one index."""

    def __init__(
        self, selection: Selection, index: str, start: date | None, end: date | None, period: str | None
    ) -> None:
        self.selection, self.index, self.settings = selection, index, selection.index.settings
        if index == "porter":
            periods = emergence.PORTER_BASE + emergence.PORTER_ACTIVE
            step = months_in(period) if period else self._longest_step(start, end, periods, ("year", "quarter"))
            self.span, recent = selection.span(start, end, step, periods).tail(periods), emergence.PORTER_ACTIVE
        else:
            periods = 2 if index == "share" else smoothing.MIN_PERIODS
            step = months_in(period) if period else self._longest_step(start, end, periods, ("quarter",))
            recent = 12 * self.settings.recent_years // step
            usual = recent + 12 * self.settings.base_years // step
            self.span = selection.span(start, end, step, periods)
            self.span = self.span if start else self.span.tail(max(usual, periods))
            recent = min(recent, max(round(self.span.count * recent / usual), 1))
        self.base, self.recent = self.span.head(self.span.count - recent), self.span.tail(recent)
        self.totals = selection.totals(self.span)
        for name, window in (("base", self.base), ("recent", self.recent)):
            if not selection.totals(window).any():
                raise TooFewPeriodsError(f"No selected patent lies in the {name} window, {window}. Change the dates.")

        base, now = selection.counts(self.base), selection.counts(self.recent)
        admitted = selection.index.features.array("admitted") < self.span.end
        terms = np.flatnonzero(admitted & (base + now >= self.settings.admission))
        counts = Windows(base[terms], now[terms], self.totals[:-recent].sum(), self.totals[-recent:].sum())
        self._tests = len(terms)
        listed = np.minimum(*counts.shares()) <= _share_limits(selection, terms)
        listed &= np.maximum(counts.base, counts.recent) >= self.settings.admission
        self.terms, self.counts = terms[listed], counts.take(listed)

    def __str__(self) -> str:
        return f"{self.recent} against {self.base}"

    def _longest_step(self, start: date | None, end: date | None, periods: int, names: tuple[str, ...]) -> int:
        months = self.selection.span(start, end, 1)
        steps = [MONTHS[name] for name in names]
        return next((s for s in steps if months.end // s - -(-months.first // s) >= periods), 1)

    @cached_property
    def fits(self) -> pl.DataFrame:
        """The local-trend model of every term's series, with its last level and slope and its net growth."""
        series, parts = self.selection.feature_series(self.terms, self.span), []
        for first in range(0, len(self.terms) or 1, _FIT_BLOCK):
            fit = emergence.fit_shares(series[:, first : first + _FIT_BLOCK], self.totals)
            ends = {"level": fit.level[-1], "slope": fit.slope[-1]}
            growth = emergence.net_growth(fit.level, fit.slope)
            parts.append(pl.DataFrame({**fit.model._asdict(), **ends, "net_growth": growth}))
        return pl.concat(parts).insert_column(0, pl.Series("term_id", self.terms))

    @cached_property
    def _clustered(self) -> bool:
        """Whether there are assignees enough to ask that a trend have several."""
        firms = self.selection.index.firms[self.selection.within(self.span)]
        known = np.count_nonzero(np.bincount(firms[firms >= 0]))
        enough = known and known + np.count_nonzero(firms < 0) > self.settings.min_assignees
        return bool(enough) and not self.selection.by_assignee

    def _bounds(self, rising: bool) -> Values:
        sign = 1 if rising else -1
        if self.index == "share":
            return (emergence.growth if rising else emergence.loss)(self.counts, self.settings.caution)
        if self.index == "porter":
            series = self.selection.feature_series(self.terms, self.span)
            passed = emergence.porter_criteria(series, self.counts, rising=rising)
            return np.asarray(sign * emergence.porter_score(series, self.totals) * passed)
        moved = sign * emergence.evidence(self.counts) >= self.settings.caution
        return np.asarray(sign * self.fits["net_growth"].to_numpy() * moved)

    def _firms(self, owner: Values, positions: Values, terms: int) -> Firms:
        index = self.selection.index
        firms = index.firms[positions].view(np.uint32) if self._clustered else positions
        return Firms.count(owner, firms, index.months[positions] >= self.recent.first, terms)

    @cached_property
    def _all_firms(self) -> Firms:
        """Every family of the span, as if all had one term."""
        positions = np.flatnonzero(self.selection.within(self.span))
        return self._firms(np.zeros(len(positions), np.int64), positions, 1)

    def _examine(self, which: Values, bounds: Values, mask: Mask, rising: bool) -> pl.DataFrame:
        terms, counts, caution = self.terms[which], self.counts.take(which), self.settings.caution
        owner, cells = self.selection.index.matrix.gather(terms, mask)
        firms, sign = self._firms(owner, cells["position"], len(terms)), 1 if rising else -1
        effective, views = firms.effective(rising), [counts]
        if self._clustered:
            # One firm can make a trend by using a term, or by crowding one window with patents that lack it.
            views = [firms.without_leader(counts, sign), firms.without_crowder(counts, sign, self._all_firms)]
        scores = bounds[which]
        if self.index == "share":
            bound = emergence.growth if rising else emergence.loss
            scores = np.min([firms.bound(counts, caution, rising), *(bound(view, caution) for view in views)], axis=0)
        base_share, recent_share = counts.shares()
        evidence = np.min([sign * emergence.evidence(view) for view in views], axis=0)
        rows = pl.DataFrame(
            {
                "term_id": terms,
                "score": scores,
                "recent": counts.recent.astype(np.int64),
                "base": counts.base.astype(np.int64),
                "recent_percent": 100 * recent_share,
                "base_percent": 100 * base_share,
                "assignees": effective if self._clustered else np.full(len(terms), np.nan),
                "evidence": evidence,
            }
        )
        spread = (effective >= self.settings.min_assignees) | (not self._clustered)
        return rows.filter(spread & (evidence >= caution) & _is_phrase(owner, cells, len(terms)))

    def ranked(
        self, kind: str, top: int = USUAL_TOP, min_words: int | None = None, like: Likeness | None = None
    ) -> pl.DataFrame:
        """The emerging or declining list, with the fragments of each phrase in one row."""
        rising, matrix = kind == "emerging", self.selection.index.matrix
        enough = (self.counts.recent if rising else self.counts.base) >= self.settings.admission
        words, (base_share, recent_share) = matrix.words[self.terms], self.counts.shares()
        if not rising and min_words is None:
            # Everyday words drift with drafting style, and are common enough to outweigh any technology.
            enough &= (words > 1) | (recent_share <= WORD_KEEPS * base_share)
        bounds = self._bounds(rising) * (enough & (words >= (min_words or 1)))
        mask, carrying = self.selection.within(self.span), self.selection.within(self.recent if rising else self.base)
        pool = 3 * max(top, USUAL_TOP)
        while True:
            best = _best(
                self.selection,
                self.terms,
                bounds,
                lambda which: self._examine(which, bounds, mask, rising),
                pool,
                mask=mask,
                like=like,
            )
            patents = (matrix.postings(term)[0] for term in best["term_id"])
            labels = best["term"].to_list()
            groups = group_variants([Variant(n, each[carrying[each]]) for n, each in zip(labels, patents, strict=True)])
            if len(groups) >= max(top, USUAL_TOP) or best.height < pool:
                break
            pool *= 2
        groups = groups[:top]
        needed = emergence.evidence_needed(best["evidence"].to_numpy(), self._tests)
        rows = best[[group.name for group in groups]].with_columns(
            pl.col("assignees").fill_nan(None).round(6),
            rank=pl.Series(range(1, len(groups) + 1), dtype=pl.Int64),
            score=best["score"].gather([group.best for group in groups]),
            significant=pl.col("evidence") >= needed,
            variants=pl.Series([[labels[member] for member in group.others] for group in groups], dtype=pl.List(str)),
        )
        return rows.select("rank", "term", pl.exclude("rank", "term", "term_id", "evidence"))
