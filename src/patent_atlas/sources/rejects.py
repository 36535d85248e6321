"""The rows that ingest could not use: counted in full, and kept for inspection up to a limit."""

from collections import Counter
from collections.abc import Sequence

import polars as pl

from patent_atlas.sources.source import as_lines
from patent_atlas.store.draft import Draft
from patent_atlas.store.output import Output

KEPT = 100_000
_SCHEMA = dict.fromkeys(("origin", "reason", "row"), pl.String)


class Rejects:
    """A `Reject` that remembers."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.rows: list[tuple[str, str, str]] = []

    def __call__(self, origin: str, reason: str, rows: Sequence[str]) -> None:
        if rows:
            self.counts[f"{origin}: {reason}"] += len(rows)
            self.rows += [(origin, reason, row[:2000]) for row in rows[: KEPT - len(self.rows)]]

    def without(self, rows: pl.DataFrame, bad: pl.Expr | pl.Series, origin: str, reason: str) -> pl.DataFrame:
        """`rows` less the bad ones, which are recorded."""
        dropped = rows.filter(bad)
        if dropped.is_empty():
            return rows
        shown = dropped.head(max(1, KEPT - len(self.rows)))
        self(origin, reason, as_lines(shown))
        self.counts[f"{origin}: {reason}"] += dropped.height - shown.height
        return rows.remove(bad)

    def extend(self, other: "Rejects") -> None:
        self.counts += other.counts
        self.rows += other.rows[: KEPT - len(self.rows)]

    def include(self, output: Output) -> None:
        """Add those that `save` wrote into an output."""
        if output.meta["rejected"]:
            self.counts += Counter(output.meta["rejected"])
            self.rows += output.table().head(KEPT - len(self.rows)).rows()

    def save(self, draft: Draft) -> None:
        """Write them as the draft's main table."""
        draft.write_table(pl.DataFrame(self.rows, schema=_SCHEMA, orient="row"))
        draft.meta["rejected"] = dict(self.counts)

    def summary(self) -> str:
        return "; ".join(f"{count:,} in {reason}" for reason, count in self.counts.items()) or "none"
