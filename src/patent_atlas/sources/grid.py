"""Tables as people save them: CSV with any usual separator, or Excel, with the header anywhere near the top."""

import csv
import io
import re
import zipfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import polars as pl

from patent_atlas.errors import AtlasError
from patent_atlas.progress import log
from patent_atlas.sources import limits
from patent_atlas.sources.columns import key

LINE = "\0line"
"""The column that says where in the file each row lies."""
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_ONE_COLUMN = "\x1f"
_SEPARATORS = (",", "\t", ";", "|")
_BATCH = 20_000
Row = Sequence[str | None]


@dataclass(frozen=True, order=True)
class Header:
    """A row that names columns. The greatest is the likeliest."""

    known: int
    height: int
    """Minus the row's position, so that the higher of two equals wins."""
    width: int

    @property
    def position(self) -> int:
        return -self.height


def find_header(rows: Iterable[Row], known: Collection[str]) -> Header | None:
    """Among the first rows, the one with the most known column names. Of two, a title alone in its row loses."""
    found = []
    for position, row in enumerate(islice(rows, limits.HEADER_ROWS)):
        cells = [cell.strip() for cell in row if cell and not cell.isspace()]
        comment_or_data = re.match(r"#\s*\w|\W?[A-Za-z]{0,4}\W?\d[\d,]{4}", ",".join(cells[:3]))
        count = len({key(cell) for cell in cells if len(cell) < 200}.intersection(known))
        if count and not comment_or_data:
            found.append(Header(2 * count + (len(cells) > 1), -position, len(cells)))
    return max(found, default=None)


def read_text(path: Path, limit: int) -> str:
    """A UTF-8 file. Real exports hold a few stray bytes among valid ones; those are marked and counted."""
    limits.check_size(path, path.stat().st_size, limit, "Keep only the columns you need, or save a table as Parquet.")
    raw = path.read_bytes()
    text = raw.decode("utf-8-sig", errors="replace")
    stray = text.count("\ufffd") - raw.count("\ufffd".encode())
    if "\0" in text[:4] or (stray and (stray > len(text) / 100 or text.replace("\ufffd", "").isascii())):
        raise AtlasError(f'{path} is not UTF-8 text. Save it as UTF-8; in Excel, that is "CSV UTF-8".')
    if stray:
        log.warning(f"{path} has {stray:,} bytes that are not UTF-8. Each was read as U+FFFD.")
    return text


def text_table(text: str, known: Collection[str], origin: object) -> pl.DataFrame | None:
    """The rows below the header of delimited text, or None if no row has a known name."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.TEXT_CHARACTERS))
    top = text[: limits.TEXT_CHARACTERS]
    headers = {mark: find_header(_reader(top, mark), known) for mark in _SEPARATORS}
    best = max(((header, mark) for mark, header in headers.items() if header), key=lambda pair: pair[0], default=None)
    if best is None:
        return None
    header, mark = best
    if len(next(islice(_reader(top, mark), header.position, None))) == 1:
        mark = _ONE_COLUMN
    try:
        return _below(_rows(text, mark, header.position, csv.QUOTE_MINIMAL), origin)
    except csv.Error as error:
        if mark == "\t" and "limit" not in str(error):  # Many programs write TSV without any quoting.
            return _below(_rows(text, mark, header.position, csv.QUOTE_NONE), origin)
        raise AtlasError(
            f"{origin}, {error}. A cell may hold {limits.TEXT_CHARACTERS:,} characters; one that starts with a "
            "quotation mark must end with one, and have those inside it doubled."
        ) from error


def text_cells(text: str) -> pl.DataFrame:
    """Every cell of delimited text that has no known header, split at its commonest separator."""
    top = text[: limits.TEXT_CHARACTERS]
    try:
        rows = list(islice(_reader(text, max(_SEPARATORS, key=top.count)), limits.SEEDS + limits.HEADER_ROWS + 1))
    except csv.Error as error:
        raise AtlasError(f"A cell is too long, or its quotation mark is never closed ({error}).") from error
    width = min(max(map(len, rows), default=0), 50)
    cells = {str(place): [row[place] if place < len(row) else None for row in rows] for place in range(width)}
    return _tidy(pl.DataFrame(cells, schema=dict.fromkeys(cells, pl.String)))


def _reader(text: str, mark: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=None), delimiter=mark, skipinitialspace=True)


def _rows(text: str, mark: str, skip: int, quoting: int) -> Iterator[tuple[int, list[str]]]:
    lines = io.StringIO(text, newline=None)
    above = csv.reader(lines, delimiter=mark, skipinitialspace=True)
    for _ in range(skip):
        next(above, None)
    trimmed = (line.rstrip(" \n") + "\n" for line in lines)
    reader = csv.reader(trimmed, delimiter=mark, skipinitialspace=True, strict=True, quoting=quoting)  # type: ignore[arg-type]
    line = above.line_num + 1
    try:
        for row in reader:
            yield line, row
            line = above.line_num + reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(f"line {line}: {error}") from error


def _below(rows: Iterator[tuple[int, list[str]]], origin: object) -> pl.DataFrame:
    _, header = next(rows)
    schema, width = {**dict.fromkeys(_names(header, origin), pl.String), LINE: pl.UInt32}, len(header)
    frames = [pl.DataFrame(schema=schema)]
    while batch := list(islice(rows, _BATCH)):
        cells = []
        for line, row in batch:
            if row and re.match(r"#(\s|$)", row[0]) and len(row) != width:
                continue
            if any(map(str.strip, row[width:])):
                raise AtlasError(
                    f"{origin}, line {line}, has {len(row)} cells, but its header has {width}. "
                    "Put quotation marks round each cell that contains the separator."
                )
            cells.append([*row[:width], *[None] * (width - len(row)), line])
        frames.append(pl.DataFrame(cells, schema=schema, orient="row"))
    return _tidy(pl.concat(frames))


def _names(header: Row, origin: object) -> list[str]:
    if len(header) > limits.COLUMNS:
        raise AtlasError(f"{origin} has {len(header):,} columns; the limit is {limits.COLUMNS:,}. Remove unused ones.")
    names: list[str] = []
    for place, cell in enumerate(header, start=1):
        name = (cell or "").strip()
        names.append(name if name and name not in names else f"{name} (column {place})".strip())
    return names


def _tidy(rows: pl.DataFrame) -> pl.DataFrame:
    """Trimmed cells, without rows that are empty or only a rule."""
    if not rows.width:
        return rows
    rows = rows.with_columns(pl.col(pl.String).str.strip_chars().replace("", None))
    return rows.filter(
        pl.any_horizontal(pl.col(pl.String).str.contains(r"[^\-=_*:+ ]") & ~pl.col(pl.String).str.starts_with("```"))
    )


def read_sheets(path: Path, limit: int) -> dict[str, pl.DataFrame]:
    """Every sheet of a workbook as text, by name."""
    import fastexcel

    limits.check_size(path, path.stat().st_size, limit, "Save it as CSV or Parquet.")
    try:
        if zipfile.is_zipfile(path):
            _check_workbook(path, limit)
        book = fastexcel.read_excel(path.read_bytes())
        return {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in book.sheet_names
        }
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        cause = str(error).splitlines()[0]
        raise AtlasError(f"{path} cannot be read as a workbook ({cause}). Save it again, or as CSV.") from error


def _check_workbook(path: Path, limit: int) -> None:
    """A sheet is loaded as a full rectangle, so one cell in its far corner would fill the memory."""
    with zipfile.ZipFile(path) as archive:
        limits.check_size(path, limits.unzipped_size(path, archive), limit, "Save it as CSV or Parquet.")
        for name in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                sheet = archive.read(name)
                letters = set(re.findall(rb'<c r="([A-Z]+)\d+"[^>/]*>', sheet))
                width = max((sum(26**at * (c - 64) for at, c in enumerate(word[::-1])) for word in letters), default=0)
                last = re.match(rb'<row r="(\d+)"', sheet[sheet.rfind(b"<row r=") :])
                if last and width * int(last[1]) > limits.SHEET_CELLS:
                    raise AtlasError(
                        f"A sheet of {path} spans more than {limits.SHEET_CELLS:,} cells. "
                        "Delete the stray cells outside its table, or save it as CSV."
                    )


def sheet_table(sheets: dict[str, pl.DataFrame], known: Collection[str], origin: object) -> pl.DataFrame | None:
    """The rows below the header of the sheet with the most known names, or None if no sheet has any."""
    headers = {name: header for name, cells in sheets.items() if (header := find_header(cells.iter_rows(), known))}
    if not headers:
        return None
    best = max(headers, key=lambda name: headers[name].known)
    if others := [name for name in headers if name != best and headers[name].known == headers[best].known]:
        log.warning(f"Read the sheet {best!r} of {origin}, and not {', '.join(map(repr, others))}.")
    cells, position = sheets[best], headers[best].position
    names = dict(zip(cells.columns, _names(cells.row(position), origin), strict=True))
    return _tidy(cells.rename(names).cast(pl.String).with_row_index(LINE, 1).slice(position + 1))
