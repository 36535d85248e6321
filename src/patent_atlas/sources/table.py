"""Any table of dated text: an analyst's export, job adverts, papers."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from patent_atlas.errors import AtlasError
from patent_atlas.progress import log
from patent_atlas.sources import cells, grid, limits
from patent_atlas.sources.columns import PATENT_NUMBER, assign_roles, key, keys, known_keys
from patent_atlas.sources.days import read_dates
from patent_atlas.sources.numbers import TYPES, family_members, grant_type, is_document, stored_ids
from patent_atlas.sources.source import Part, Reject, Source, as_lines, from_lists
from patent_atlas.store.hashing import digest

_DATES = ("grant_date", "publication_date", "date")
_JSON_LINES = (".jsonl", ".ndjson")


class TableFile(Source):
    """One file with a row for each document."""

    caveats = ("Inventors are known by name only: equal names may be different people.",)

    def options(self) -> dict[str, Any]:
        return self.settings.model_dump(include={"columns", "date_format", "sheet"})

    def files(self) -> list[Path]:
        path = self.local_path("the table's file")
        if path.is_dir():
            raise AtlasError(f"{path} is a folder. source.path must name one CSV, Excel, Parquet or JSON Lines file.")
        return [path]

    def read(self, part: Part, reject: Reject) -> Iterator[pl.DataFrame]:
        rows, unused = self._documents
        if part == "patents":
            for reason, dropped in unused.items():
                reject(self.files()[0].name, reason, as_lines(dropped))
            yield rows
        yield from from_lists(rows, part)

    def _load(self, path: Path) -> pl.DataFrame:
        suffix, known = path.suffix.lower(), known_keys(self.settings.columns.values())
        rows: pl.DataFrame | None
        try:
            if suffix in (".parquet", ".pq"):
                return pl.read_parquet(path, glob=False).with_row_index(grid.LINE, 1)
            if suffix in (*_JSON_LINES, ".json"):
                text = grid.read_text(path, limits.TABLE_BYTES).strip()
                read = pl.read_json if text.startswith("[") else pl.read_ndjson
                return read(text.encode(), infer_schema_length=None).with_row_index(grid.LINE, 1)
        except pl.exceptions.PolarsError as error:
            cause = str(error).splitlines()[0][:200]
            form = "a JSON array of objects, or one object a line" if "json" in suffix else "a whole Parquet file"
            raise AtlasError(f"{path} must be {form}, and is not ({cause}). Export it again.") from error
        if suffix in grid.WORKBOOKS:
            sheets = grid.read_sheets(path, limits.TABLE_BYTES)
            if (name := self.settings.sheet) and name not in sheets:
                raise AtlasError(f"source.sheet is {name!r}, but the sheets of {path} are: {', '.join(sheets)}.")
            rows = grid.sheet_table({name: sheets[name]} if name else sheets, known, path)
        else:
            rows = grid.text_table(grid.read_text(path, limits.TABLE_BYTES), known, path)
        if rows is None:
            raise AtlasError(
                f"{path} has no header with a known column name, such as title, abstract, text or date, in its first "
                f'{limits.HEADER_ROWS} rows. Name the columns: source.columns = {{text = "...", date = "..."}}.'
            )
        return rows

    @cached_property
    def _documents(self) -> tuple[pl.DataFrame, dict[str, pl.DataFrame]]:
        """The usable rows, and the others by reason."""
        (path,) = self.files()
        try:
            return self._sift(path, self._load(path))
        except pl.exceptions.PolarsError as error:
            raise AtlasError(
                f"A column of {path} holds values that do not suit its name ({str(error).splitlines()[0][:200]}). "
                "Rename it, or choose the columns with source.columns."
            ) from error

    def _sift(self, path: Path, raw: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, pl.DataFrame]]:
        header = [name for name in raw.columns if name != grid.LINE]
        roles = assign_roles(header, {str(role): name for role, name in self.settings.columns.items()}, path)
        patents = key(roles.get("id", "")) in keys(PATENT_NUMBER)
        _check_roles(path, header, roles, patents)
        has_text = [name for role, name in roles.items() if role in ("title", "text")]
        unused = {}
        if has_text:  # Totals, notes and repeated headers are not documents.
            blank = pl.all_horizontal(cells.text(raw[name]).is_null() for name in has_text)
            dated = pl.any_horizontal(False, *(raw[roles[role]].is_not_null() for role in _DATES if role in roles))
            repeated = pl.all_horizontal(cells.text(raw[name]).eq_missing(name) for name in has_text)
            numbered = is_document(stored_ids(cells.text(raw[roles["id"]]))) if patents else False
            stray = (blank & ~(dated | numbered)) | repeated
            unused["it is not a document"], raw = raw.filter(stray).drop(grid.LINE), raw.remove(stray)
        rows = self._convert(path, raw, roles, patents)
        first = pl.col("patent_id").is_first_distinct()
        unused["the id repeats an earlier row"] = rows.remove(first).select("patent_id", "title")
        return rows.filter(first), unused

    def _convert(self, path: Path, raw: pl.DataFrame, roles: dict[str, str], patents: bool) -> pl.DataFrame:
        def text(role: str) -> pl.Series:
            return cells.text(raw[roles[role]]) if role in roles else pl.Series([None] * raw.height, dtype=pl.String)

        ids, places = _ids(text("id"))
        dates = [
            read_dates(
                cells.aligned(raw[roles[role]], places),
                self.settings.date_format,
                lambda row: f"{path}, line {raw[grid.LINE][row]}",
            ).alias(role)
            for role in _DATES
            if role in roles
        ]
        stated = text("type").str.to_lowercase()
        is_patent = text("id").str.contains(r"(?i)^US") | patents
        rows = pl.DataFrame({"patent_id": ids, "title": text("title"), "abstract": text("text")}).with_columns(
            date=pl.coalesce(*dates, pl.lit(None, pl.Date)),
            type=pl.when(stated.is_in(list(TYPES.values()))).then(stated).when(is_patent).then(grant_type(pl.first())),
            kind=pl.coalesce(
                text("kind").str.to_uppercase().str.extract(r"^([A-Z]\d?)$"),
                pl.when(is_patent & places.is_null()).then(text("id").str.extract(r"\d[ -]?([A-Z]\d?)$")),
            ),
        )
        for role, read in cells.LISTS.items():
            if role in roles and (values := read(raw[roles[role]])) is not None:
                rows = rows.with_columns(values.alias(role))
        nameless = rows["patent_id"].is_null().arg_true()
        digests = [f"doc-{digest(row)[:16]}" for row in rows[nameless].select("title", "abstract", "date").rows()]
        return rows.with_columns(rows["patent_id"].scatter(nameless, pl.Series(digests, dtype=pl.String)))


def _check_roles(path: Path, header: list[str], roles: dict[str, str], patents: bool) -> None:
    columns = f"Its columns are: {', '.join(header)}."
    if "title" not in roles and "text" not in roles:
        problem = f'{path} has no column of text. {columns} Name one: source.columns = {{text = "..."}}.'
        if not patents:
            raise AtlasError(problem)
        log.warning(problem)
    if not any(role in roles for role in _DATES):
        log.warning(
            f"{path} has no column of dates, so its rows can be searched but form no series. {columns} "
            'To name one, set source.columns = {date = "..."}.'
        )


def _ids(typed: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Stored ids. Where a cell lists a family's numbers, also the position of the one that stands for it."""
    ids, places = stored_ids(typed), pl.Series([None] * len(typed), dtype=pl.Int64)
    lists = ids.str.contains(r"\d.*[\s;,|].*\d|\n").arg_true()
    found = zip(lists, family_members(ids.gather(lists).to_list()), strict=True)
    chosen = [(row, *members[0]) for row, members in found if members]
    if not chosen:
        return ids, places
    rows, positions, numbers = zip(*chosen, strict=True)
    return ids.clone().scatter(rows, numbers), places.scatter(rows, positions)
