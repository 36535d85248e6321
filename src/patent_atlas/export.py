"""Patents, vectors and triplets for other tools, a block at a time so that the whole corpus fits any memory."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TextIO

import numpy as np
import polars as pl

from patent_atlas import tabular
from patent_atlas.embeddings.triplets import CITATION, RELATIONS, Relation, keys_of, relation_named
from patent_atlas.errors import AtlasError
from patent_atlas.progress import log, progress
from patent_atlas.project import Project
from patent_atlas.store.builder import yearly_snapshots
from patent_atlas.store.files import replacing
from patent_atlas.store.output import Output

BLOCK = 20_000
Blocks = Iterator[pl.DataFrame]
"""At least one frame, all with the same columns."""


def export(
    project: Project, what: str, facet: str | None = None, out: str | Path | None = None, *, dglke: bool = False
) -> pl.DataFrame:
    """The rows of `patents`, `vectors` or `triplets`; or, given `out`, write them there and give its path and size.

    Vectors are those of the text facet unless `facet` names others, such as "text,citation". Triplets are those of
    both graphs unless it names one. With `dglke`, `out` is a folder for one graph's triplets in DGL-KE's format.
    """
    path = Path(out).expanduser() if out else None
    if dglke:
        if what != "triplets" or path is None:
            raise AtlasError("DGL-KE's format is a folder of triplets. Use `export triplets --format dglke --out DIR`.")
        count = _write_dglke(project, relation_named(facet) if facet else CITATION, path)
    elif path:
        tabular.check_destination(path)
        count = _save(blocks(project, what, facet), path)
    else:
        return pl.concat(blocks(project, what, facet))
    return pl.DataFrame({"path": [str(path)], "rows": [count]})


def blocks(project: Project, what: str, facet: str | None = None) -> Blocks:
    """The rows of an export. Whatever is wrong with the request is raised before the first is used."""
    if what == "patents":
        if facet:
            raise AtlasError("A facet applies to vectors and triplets. Leave it out to export patents.")
        rows = _patents(project)
    elif what == "vectors":
        rows = _vectors(project, facet or "text")
    elif what == "triplets":
        rows = _triplets(project, [relation_named(facet)] if facet else RELATIONS.values())
    else:
        raise AtlasError(f"Cannot export {what!r}. Choose patents, vectors or triplets.")
    return chain([next(rows)], rows)


def write_text(rows: Blocks, style: str, file: TextIO) -> int:
    """Write one `csv` table or one `json` list, and return the number of rows."""
    count = 0
    for number, block in enumerate(rows):
        if style == "csv":
            file.write(tabular.as_csv(block).write_csv(include_header=number == 0))
        else:
            file.write("[" * (number == 0) + "," * bool(count and block.height) + block.write_json()[1:-1])
        count += block.height
    file.write("" if style == "csv" else "]\n")
    return count


def first_rows(rows: Blocks, limit: int) -> tuple[pl.DataFrame, bool]:
    """At most `limit` rows, and whether there are more."""
    taken = next(rows)
    while taken.height <= limit and (block := next(rows, None)) is not None:
        taken = taken.vstack(block)
    return taken.head(limit), taken.height > limit


def _save(rows: Blocks, path: Path) -> int:
    style = path.suffix.lower().lstrip(".")
    if style == "xlsx":
        sheet, more = first_rows(rows, tabular.EXCEL_ROWS)
        if more:
            raise AtlasError("This export has more rows than Excel holds. Save it as .csv or .parquet.")
        tabular.save(sheet, path)
        return sheet.height
    with replacing(path) as temporary:
        if style == "parquet":
            return _write_parquet(rows, temporary)
        with temporary.open("w", encoding="utf-8", newline="") as file:
            return write_text(rows, style, file)


def _write_parquet(rows: Blocks, path: Path) -> int:
    from pyarrow.parquet import ParquetWriter

    first, count = next(rows), 0
    with ParquetWriter(path, first.to_arrow().schema, compression="zstd") as writer:
        for block in chain([first], rows):
            writer.write_table(block.to_arrow())
            count += block.height
    return count


def _patents(project: Project) -> Blocks:
    lists = {"inventors": ("inventors", "name"), "assignees": ("assignees", "name"), "cpc": ("classifications", "cpc")}
    years = zip(
        yearly_snapshots(project, "patents"),
        *(yearly_snapshots(project, table) for table, _ in lists.values()),
        strict=True,
    )
    for patents, *tables in progress("exporting", unit="year", items=list(years)):
        rows = patents.scan().drop("top_terms", "embedding")
        for (name, (_, column)), table in zip(lists.items(), tables, strict=True):
            values = table.scan().group_by("patent_id").agg(pl.col(column).sort_by("sequence").drop_nulls().alias(name))
            rows = rows.join(values, on="patent_id", how="left", maintain_order="left")
        yield rows.with_columns(pl.col(*lists).fill_null([])).collect()


def _vectors(project: Project, names: str) -> Blocks:
    from patent_atlas.retrieval.index import SearchIndex

    index = SearchIndex.open(project)
    facets = index.facets(None if names == "all" else [name.strip() for name in names.split(",")])
    if not sum(map(index.width, facets)):
        raise AtlasError(f"No patent in this corpus has a vector for {names!r}. Choose another facet.")
    lacking = 0
    for start in progress("exporting", unit="block", items=range(0, index.size, BLOCK)):
        positions = np.arange(start, min(start + BLOCK, index.size))
        vectors = np.hstack([index.vectors(facet, positions) for facet in facets])
        rows = index.corpus.rows("patents", positions, ["patent_id"]).select("patent_id", vector=pl.Series(vectors))
        rows = rows.filter(np.count_nonzero(vectors, axis=1) > 0)
        lacking += len(positions) - rows.height
        yield rows
    if lacking:
        log.info(f"{lacking:,} patents have no such vector and are left out.")


def _triplets(project: Project, relations: Iterable[Relation]) -> Blocks:
    for relation, years in [(relation, yearly_snapshots(project, relation.table)) for relation in relations]:
        head, tail = ("patent_id", relation.neighbour)[:: -1 if relation.bipartite else 1]
        for year in progress(f"exporting {relation.table}", unit="year", items=years):
            links = relation.links(year.scan())
            yield links.select(head=head, relation=pl.lit(relation.verb), tail=tail).collect()


def _write_dglke(project: Project, relation: Relation, folder: Path) -> int:
    from patent_atlas.embeddings.dglke import write_files

    def ends(year: Output) -> list[pl.Series]:
        links = relation.links(year.scan()).collect()
        # The prefix keeps an inventor apart from a patent with the same id.
        patents, others = links["patent_id"], links[relation.neighbour]
        return ["inventor:" + others, patents] if relation.bipartite else [patents, others]

    years, names, count = yearly_snapshots(project, relation.table), pl.Series("name", [], pl.String), 0
    for heads, tails in map(ends, years):
        names, count = pl.concat([names, heads.unique(), tails.unique()]).unique(), count + len(heads)
    if not count:
        raise AtlasError(f"This corpus has no {relation.facet} triplets. Choose another facet.")
    keys = keys_of(names)
    order = np.argsort(keys)
    keys = keys[order]
    edges = (np.stack([np.searchsorted(keys, keys_of(end)) for end in ends(year)], axis=1) for year in years)
    write_files(folder, names.gather(order), relation.verb, edges)
    return count
