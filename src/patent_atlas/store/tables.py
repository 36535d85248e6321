"""The five tables that every source yields, declared once for ingest, the Dagster UI and the data dictionary."""

from dataclasses import dataclass

import polars as pl


@dataclass(frozen=True)
class Column:
    """One column of a stored table."""

    name: str
    type: pl.DataType
    meaning: str


@dataclass(frozen=True)
class Table:
    """A stored table. Its rows are unique in `key` and sorted by it."""

    name: str
    meaning: str
    key: tuple[str, ...]
    columns: tuple[Column, ...]

    @property
    def schema(self) -> pl.Schema:
        return pl.Schema({column.name: column.type for column in self.columns})

    def conform(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Exactly this table's columns, in order and in type. Absent ones are null."""
        return rows.with_columns(
            pl.lit(None, type).alias(name) for name, type in self.schema.items() if name not in rows.columns
        ).select(pl.col(name).cast(type) for name, type in self.schema.items())


_TEXT = pl.String()
_OWNER = (
    Column("patent_id", _TEXT, "The patent this row belongs to."),
    Column("row", pl.UInt32(), "That patent's row in the same year of `patents`."),
)
_SEQUENCE = Column("sequence", pl.Int32(), "The position on the patent, from 0.")

PATENTS = Table(
    "patents",
    "One row a document. Every yearly array keeps this row order.",
    ("patent_id",),
    (
        Column("patent_id", _TEXT, "A US grant's number as PatentsView spells it; other documents keep their own id."),
        Column("date", pl.Date(), "The grant date, else the publication date, else a table's own date."),
        Column("type", _TEXT, "utility, design, plant, reissue and so on, where known."),
        Column("kind", _TEXT, "The kind code, such as B2, where known."),
        Column("title", _TEXT, "The title."),
        Column("abstract", _TEXT, "The abstract, or a table's text."),
        Column("top_terms", pl.List(pl.String), "The source's own key terms, where it has them."),
        Column("embedding", pl.List(pl.Float32), "The source's own vector, where it has one."),
    ),
)
CITATIONS = Table(
    "citations",
    "One row a citation, in the year of the citing patent.",
    ("patent_id", "cited_id"),
    (*_OWNER, Column("cited_id", _TEXT, "The cited document, which may lie outside the corpus.")),
)
INVENTORS = Table(
    "inventors",
    "One row for each inventor of each patent.",
    ("patent_id", "sequence"),
    (
        *_OWNER,
        _SEQUENCE,
        Column("inventor_id", _TEXT, "The person, within one release. Null masks the inventor facet."),
        Column("name", _TEXT, "The name as printed."),
    ),
)
ASSIGNEES = Table(
    "assignees",
    "One row for each assignee of each patent.",
    ("patent_id", "sequence"),
    (
        *_OWNER,
        _SEQUENCE,
        Column("assignee_id", _TEXT, "The source's id for the assignee, where it has one."),
        Column("name", _TEXT, "The organisation or person."),
    ),
)
CLASSIFICATIONS = Table(
    "classifications",
    "One row for each CPC code of each patent.",
    ("patent_id", "cpc"),
    (*_OWNER, _SEQUENCE, Column("cpc", _TEXT, "A CPC symbol without spaces, such as G06N3/08.")),
)
TABLES = {table.name: table for table in (PATENTS, CITATIONS, INVENTORS, ASSIGNEES, CLASSIFICATIONS)}


def in_scope(types: list[str]) -> pl.Expr:
    """Whether ranking and terms use a row of `patents`, given the setting `corpus.types`."""
    wanted = pl.col("type").is_in([name.lower() for name in types])
    return wanted.fill_null(True) if types else pl.repeat(True, pl.len())
