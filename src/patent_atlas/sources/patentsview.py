"""PatentsView's bulk tables, streamed from a folder of zipped or plain TSV files."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

import polars as pl

from patent_atlas.corpus.names import full_name
from patent_atlas.errors import AtlasError
from patent_atlas.sources.numbers import stored_ids
from patent_atlas.sources.source import Part, Reject, Source, as_lines

BLOCK_BYTES = 32 << 20

FILES: dict[Part, str] = {
    "patents": "g_patent",
    "abstracts": "g_patent_abstract",
    "citations": "g_us_patent_citation",
    "inventors": "g_inventor_disambiguated",
    "assignees": "g_assignee_disambiguated",
    "classifications": "g_cpc_current",
    "cpc_titles": "g_cpc_title",
}


def _sequence(column: str) -> pl.Expr:
    return pl.col(column).cast(pl.Int32, strict=False).alias("sequence")


_COLUMNS: dict[Part, list[pl.Expr]] = {
    "patents": [
        pl.col("patent_id"),
        pl.col("patent_date").alias("date"),
        pl.col("patent_type").str.to_lowercase().alias("type"),
        pl.col("wipo_kind").alias("kind"),
        pl.col("patent_title").alias("title"),
        pl.col("patent_abstract").alias("abstract"),
        pl.col("withdrawn").str.to_lowercase().is_in(["1", "1.0", "true"]),
    ],
    "abstracts": [pl.col("patent_id"), pl.col("patent_abstract").alias("abstract")],
    "citations": [pl.col("patent_id"), pl.col("citation_patent_id").alias("cited_id")],
    "inventors": [
        pl.col("patent_id"),
        _sequence("inventor_sequence"),
        pl.col("inventor_id"),
        full_name("disambig_inventor_name_first", "disambig_inventor_name_last").alias("name"),
    ],
    "assignees": [
        pl.col("patent_id"),
        _sequence("assignee_sequence"),
        pl.col("assignee_id"),
        pl.coalesce(
            "disambig_assignee_organization",
            full_name("disambig_assignee_individual_name_first", "disambig_assignee_individual_name_last"),
        ).alias("name"),
    ],
    "classifications": [
        pl.col("patent_id"),
        _sequence("cpc_sequence"),
        pl.col("cpc_group").str.replace_all(" ", "", literal=True).alias("cpc"),
    ],
    "cpc_titles": [pl.col("cpc_subclass").alias("cpc"), pl.col("cpc_subclass_title").alias("title")],
}
# Releases up to early 2024 keep the abstract in g_patent; later ones do not.
_OPTIONAL = {"patents": {"patent_abstract", "wipo_kind"}}


class PatentsView(Source):
    """A folder holding g_patent and any of the other tables."""

    credit = "PatentsView, United States Patent and Trademark Office (CC BY 4.0), reshaped and filtered."

    def folder(self) -> Path:
        """Where the bulk files lie."""
        if self.settings.path is None:
            raise AtlasError("Set source.path in atlas.toml to the folder that holds PatentsView's files.")
        return self.project.resolve(self.settings.path)

    def files(self) -> list[Path]:
        return list(self._tables().values())

    def read(self, part: Part, reject: Reject) -> Iterator[pl.DataFrame]:
        path = self._tables().get(part)
        if path is None:
            return
        needed = {name for column in _COLUMNS[part] for name in column.meta.root_names()}
        for raw in _read_tsv(path, needed, _OPTIONAL.get(part, set()), reject):
            rows = raw.select(_COLUMNS[part])
            rows = rows.with_columns(stored_ids(rows[name]) for name in ("patent_id", "cited_id") if name in rows)
            if part == "patents":
                dates = rows["date"].str.strip_chars().str.to_date("%Y-%m-%d", strict=False)
                unreadable = dates.is_null() & rows["date"].is_not_null()
                reject(path.name, "the date cannot be read", as_lines(raw.filter(unreadable)))
                rows = rows.with_columns(dates).filter(~unreadable)
            yield rows

    def _tables(self) -> dict[Part, Path]:
        folder = self.folder()
        if not folder.is_dir():
            raise AtlasError(f"{folder} is not a folder. source.path must name the one that holds g_patent.tsv.zip.")
        present = {path.name.lower(): path for path in folder.iterdir()}
        tables = {}
        for part, stem in FILES.items():
            forms = [present[name] for name in (f"{stem}.tsv", f"{stem}.tsv.zip") if name in present]
            if forms:
                tables[part] = max(forms, key=lambda path: path.stat().st_mtime_ns)
        if "patents" not in tables:
            raise AtlasError(f"{folder} has no g_patent.tsv or g_patent.tsv.zip, which every PatentsView source needs.")
        return tables


@contextmanager
def _open(path: Path) -> Iterator[IO[bytes]]:
    with ExitStack() as stack:
        if path.suffix.lower() != ".zip":
            yield stack.enter_context(path.open("rb"))
            return
        archive = stack.enter_context(zipfile.ZipFile(path))
        members = [name for name in archive.namelist() if name.lower().endswith(".tsv") and "__MACOSX" not in name]
        if len(members) != 1:
            raise AtlasError(f"{path} holds {len(members)} TSV files; it should hold one.")
        yield stack.enter_context(archive.open(members[0]))


def _read_tsv(path: Path, needed: set[str], optional: set[str], reject: Reject) -> Iterator[pl.DataFrame]:
    import pyarrow as pa
    from pyarrow import csv

    def skip(row: csv.InvalidRow) -> str:
        reject(path.name, f"the row does not have {row.expected_columns} fields", [row.text])
        return "skip"

    try:
        with _open(path) as file:
            header = [name.strip('" \r\n').lower() for name in file.readline(65536).decode("utf-8-sig").split("\t")]
            if missing := sorted(needed - optional - set(header)):
                raise AtlasError(f"{path} lacks the tab-separated column {', '.join(missing)}. Download it again.")
            if not file.peek(1):  # type: ignore[attr-defined]
                return
            reader = csv.open_csv(
                file,
                csv.ReadOptions(column_names=header, block_size=BLOCK_BYTES),
                csv.ParseOptions(delimiter="\t", newlines_in_values=True, invalid_row_handler=skip),
                csv.ConvertOptions(
                    column_types=dict.fromkeys(needed, pa.string()),
                    include_columns=sorted(needed),
                    include_missing_columns=True,
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
            with reader:
                yield from map(pl.DataFrame, reader)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError, pa.ArrowInvalid) as error:
        raise AtlasError(f"{path} cannot be read ({error}). Download it again.") from error
