"""Counts over a landscape's patents: by year, assignee, inventor and CPC code, and the most cited."""

from datetime import date

import numpy as np
import polars as pl

from patent_atlas.corpus.view import Corpus
from patent_atlas.retrieval.index import SearchIndex

TOP = 15
GRID_ROWS, GRID_COLUMNS = 12, 16


def by_year(counts: pl.DataFrame, corpus: Corpus, start: date | None = None, end: date | None = None) -> pl.DataFrame:
    """`counts` (year and one number) with empty years filled in, and whether the data covers all of each year."""
    if counts.is_empty():
        return counts.with_columns(complete=pl.lit(True))
    first = max(corpus.first_date() or date.min, start or date.min)
    last = min(corpus.last_date() or date.max, end or date.max)
    every = pl.select(year=pl.int_range(min(counts["year"]), last.year + 1, dtype=pl.Int32))
    # Grants are weekly, so a whole year may start or end a week inside the calendar's.
    year = pl.col("year")
    complete = (
        (pl.date(year, 1, 8) >= first) & (pl.date(year, 12, 24) <= last) & year.cast(pl.String).is_in(corpus.years)
    )
    return every.join(counts, on="year", how="left", maintain_order="left").fill_null(0).with_columns(complete=complete)


def linked(index: SearchIndex, kind: str, members: pl.DataFrame) -> pl.DataFrame:
    """A row for each assignee, inventor or CPC code of each member, with its name and the member's year and cluster."""
    links = index.links[kind]
    owners, entities = links.entities.gather(members["position"].to_numpy())
    distinct, inverse = np.unique(entities, return_inverse=True)
    names = pl.Series([links.label(entity) for entity in distinct], dtype=pl.String).gather(inverse)
    return members.select("position", "cluster", "year")[owners].with_columns(entity=entities, name=names)


def leaders(rows: pl.DataFrame, heading: str, total: int) -> pl.DataFrame:
    """The entities of `linked` with the most families."""
    counted = rows.group_by("entity").agg(
        pl.first("name").alias(heading), families=pl.len(), first_year=pl.min("year"), last_year=pl.max("year")
    )
    top = counted.sort("families", heading, "entity", descending=[True, False, False]).head(TOP)
    return top.insert_column(3, (100 * pl.col("families") / total).round(1).alias("percent"))


def cross(rows: pl.DataFrame, top: pl.DataFrame, column: str, values: list[int], rest: str) -> pl.DataFrame:
    """Families of the leading assignees for each of `values` of a column, and for all other values as `rest`."""
    counts = {str(value): (pl.col(column) == value).sum() for value in values}
    others = {rest: (~pl.col(column).is_in(values)).sum()} if not rows[column].drop_nulls().is_in(values).all() else {}
    counted = rows.group_by("entity").agg(**(others | counts if column == "year" else counts | others))
    return (
        top.head(GRID_ROWS)
        .select("entity", "assignee")
        .join(counted, on="entity", maintain_order="left")
        .drop("entity")
    )


def cpc_breakdown(index: SearchIndex, members: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The commonest CPC subclasses, with titles where the source gives them, and the commonest groups."""
    codes = linked(index, "cpc", members).filter(pl.col("name").str.contains("/", literal=True))
    years = index.corpus.tables("classifications").values()
    known = [year.table("titles") for year in years if year.has("titles.parquet")]

    def counted(code: pl.Expr) -> pl.DataFrame:
        rows = codes.group_by(cpc=code).agg(families=pl.n_unique("position"))
        rows = rows.sort("families", "cpc", descending=[True, False]).head(TOP)
        return rows.with_columns(percent=(100 * pl.col("families") / members.height).round(1))

    subclasses = counted(pl.col("name").str.head(4))
    if known:
        titles = pl.concat(known).unique("cpc", keep="last")
        subclasses = subclasses.join(titles, on="cpc", how="left", maintain_order="left")
    return subclasses, counted(pl.col("name"))


def most_cited(index: SearchIndex, members: pl.DataFrame) -> pl.DataFrame:
    """The members that most patents of the corpus cite, and how many of those are members."""
    positions = members["position"].to_numpy()
    owners, citing = index.links["citation"].patents.gather(positions)
    rows = members.select("patent_id", "title", "date").with_columns(
        cited_by=np.bincount(owners, minlength=len(positions)),
        within_landscape=np.bincount(owners[np.isin(citing, positions)], minlength=len(positions)),
    )
    return rows.filter(pl.col("cited_by") > 0).sort("cited_by", "patent_id", descending=[True, False]).head(TOP)
