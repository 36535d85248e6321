"""Zipped TSV to yearly Parquet: our ingest beside unzipping and then querying with polars or DuckDB.

The peers write the same five tables for each year, sorted, with repeats removed and `row` filled in, at the same
compression level. They do not respell ids, hash columns, check keys or flush to disk, as ours does.
"""

import shutil
import zipfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from typing import Any

import duckdb
import polars as pl

from benchmarks.harness import race
from patent_atlas import Atlas
from patent_atlas.resources.project import open_build
from patent_atlas.sources.ingest import ingest
from patent_atlas.sources.patentsview import FILES
from patent_atlas.sources.registry import open_source
from patent_atlas.sources.synthetic import write_corpus
from patent_atlas.sources.world import LAST_YEAR
from patent_atlas.status import partition_years
from patent_atlas.store.tables import TABLES

SIZE, SPAN = 1_000_000, 5
"""As many patents a year as the real record has on average."""
_PERSON = "nullif(concat_ws(' ', {0}_name_first, {0}_name_last), '')"
_CHILDREN = {
    "citations": "citation_patent_id AS cited_id",
    "inventors": "CAST(inventor_sequence AS INTEGER) AS sequence, inventor_id, "
    f"{_PERSON.format('disambig_inventor')} AS name",
    "assignees": "CAST(assignee_sequence AS INTEGER) AS sequence, assignee_id, "
    f"coalesce(disambig_assignee_organization, {_PERSON.format('disambig_assignee_individual')}) AS name",
    "classifications": "CAST(cpc_sequence AS INTEGER) AS sequence, cpc_group AS cpc",
}
_PATENTS = "patent_id, CAST(patent_date AS DATE) AS date, patent_type AS type, patent_title AS title"


def run(data: Path, work: Path, size: int = SIZE, span: int = SPAN) -> pl.DataFrame:
    source, out = work / f"ingest-{size}-{span}", work / "ingest-output"
    if not source.exists():
        write_corpus(source.with_suffix(".part"), size, span, seed=0, wide=True)
        source.with_suffix(".part").rename(source)
    shutil.rmtree(out, ignore_errors=True)
    folders = (out / str(number) for number in count())

    def project() -> Atlas:
        return Atlas.init(next(folders), "patentsview", source, {"corpus": {"first_year": LAST_YEAR - span + 1}})

    def with_dagster() -> Atlas:
        (atlas := project()).build(only="patents")
        return atlas

    ways: dict[str, Callable[[], Any]] = {
        "build --only patents": with_dagster,
        "the same without Dagster": lambda: without_dagster(project()),
        "unzip, then polars": lambda: with_polars(source, next(folders)),
        "unzip, then DuckDB": lambda: with_duckdb(source, next(folders)),
    }
    timed = race(ways, 2)
    _compare(*(way.value for way in timed.values() if way.value))
    shutil.rmtree(out)
    ours = timed["build --only patents"].seconds
    rows = [(name, size, way.seconds, way.seconds / ours, way.peak_gib) for name, way in timed.items()]
    return pl.DataFrame(rows, schema=["method", "patents", "seconds", "times_ours", "peak_gib"], orient="row")


def without_dagster(atlas: Atlas) -> None:
    """Dagster's cost is the same at any size, so this shows the ratio that a full release approaches."""
    with open_build(atlas, retrain=False, wait=False) as builder:
        ingest(builder, open_source(atlas), partition_years(atlas))


def _unzip(source: Path, out: Path) -> dict[str, Path]:
    """Unpack every file, on all cores."""

    def unpack(path: Path) -> None:
        with zipfile.ZipFile(path) as archive:
            archive.extractall(out)

    out.mkdir(parents=True)
    with ThreadPoolExecutor() as threads:
        list(threads.map(unpack, source.glob("*.zip")))
    return {part: out / f"{stem}.tsv" for part, stem in FILES.items()}


def with_polars(source: Path, out: Path) -> Path:
    files = _unzip(source, out)

    def scan(part: str) -> pl.LazyFrame:
        return pl.scan_csv(files[part], separator="\t", infer_schema=False)

    def write(name: str, rows: pl.LazyFrame, key: list[str]) -> None:
        for (year,), part in rows.collect().partition_by("year", as_dict=True, include_key=False).items():
            (out / name / f"year={year}").mkdir(parents=True)
            changed = pl.any_horizontal(pl.col(key).ne_missing(pl.col(key).shift()))
            part = part.sort(key, maintain_order=True).filter(changed)
            part.write_parquet(out / name / f"year={year}" / "data.parquet", compression_level=1)

    patents = scan("patents").sql(f"SELECT {_PATENTS} FROM self WHERE withdrawn = '0'").sort("patent_id")
    patents = patents.with_columns(year=pl.col("date").dt.year()).collect().lazy()
    addresses = patents.select("patent_id", "year", row=pl.int_range(pl.len(), dtype=pl.UInt32).over("year")).collect()
    abstracts = scan("abstracts").rename({"patent_abstract": "abstract"})
    write("patents", patents.join(abstracts, on="patent_id", how="left"), ["patent_id"])
    for name, columns in _CHILDREN.items():
        rows = scan(name).sql(f"SELECT patent_id, {columns} FROM self")
        write(name, rows.join(addresses.lazy(), on="patent_id"), ["row", TABLES[name].key[1]])
    return _without_text(out)


def with_duckdb(source: Path, out: Path) -> Path:
    files = _unzip(source, out)

    def scan(part: str) -> str:
        return (
            f"""read_csv('{files[part]}', delim = '\t', quote = '"', escape = '"', header = true, all_varchar = true)"""
        )

    def write(name: str, rows: str, order: str) -> None:
        database.sql(f"CREATE OR REPLACE TABLE rows AS {rows} ORDER BY year, {order}")
        for (year,) in database.sql("SELECT DISTINCT year FROM patents").fetchall():
            (folder := out / name / f"year={year}").mkdir(parents=True)
            database.sql(
                f"COPY (SELECT * EXCLUDE (year) FROM rows WHERE year = {year}) TO '{folder / 'data.parquet'}' "
                "(COMPRESSION zstd, COMPRESSION_LEVEL 1)"
            )

    with duckdb.connect(config={"temp_directory": str(out / "spill")}) as database:
        database.sql("SET enable_progress_bar = false")
        database.sql(
            "CREATE TABLE patents AS SELECT *, CAST(row_number() OVER (PARTITION BY year ORDER BY patent_id) - 1 AS "
            f"UINTEGER) AS row FROM (SELECT {_PATENTS}, year(date) AS year FROM {scan('patents')} "
            "WHERE withdrawn = '0')"
        )
        joined = f"patents p LEFT JOIN {scan('abstracts')} USING (patent_id)"
        write("patents", f"SELECT p.* EXCLUDE (row), patent_abstract AS abstract FROM {joined}", "patent_id")
        for name, columns in _CHILDREN.items():
            # Only citations repeat in this corpus, so the other tables are spared the search.
            select = "SELECT DISTINCT" if name == "citations" else "SELECT"
            rows = f"{select} patent_id, row, year, {columns} FROM {scan(name)} JOIN patents USING (patent_id)"
            write(name, rows, f"row, {TABLES[name].key[1]}")
    return _without_text(out)


def _without_text(out: Path) -> Path:
    for path in out.glob("*.tsv"):
        path.unlink()
    return out


def _compare(atlas: Atlas, *peers: Path) -> None:
    """Stop unless every peer wrote what ours did for the last year."""
    for peer in peers:
        for name in TABLES:
            theirs = pl.read_parquet(peer / name / f"year={LAST_YEAR}" / "data.parquet", hive_partitioning=False)
            if not atlas.store.snapshot(name, str(LAST_YEAR)).table(columns=theirs.columns).equals(theirs):
                raise AssertionError(f"{peer.name} wrote another {name} table than ours.")
