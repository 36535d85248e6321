"""Rows as text, CSV, Excel and Parquet. Text stays text: nothing written here runs as a formula."""

import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

import polars as pl
import polars.selectors as cs

from patent_atlas.errors import AtlasError
from patent_atlas.store.files import replacing

SUFFIXES = (".csv", ".xlsx", ".parquet", ".json")
EXCEL_ROWS = 1_048_575


def flatten(rows: pl.DataFrame) -> pl.DataFrame:
    """Lists joined by semicolons, for formats that have no lists."""
    lists = rows.with_columns(cs.array().arr.to_list())
    return lists.with_columns(cs.list().cast(pl.List(pl.String)).list.join("; "))


def as_csv(rows: pl.DataFrame) -> pl.DataFrame:
    """Flat rows in which an apostrophe precedes any text that a spreadsheet would take for a formula."""
    formula = r"^(\s*[=+\-@]|[\t\r])"
    words = rows.with_columns(cs.by_dtype(pl.List(pl.String)).list.join("; "))
    return flatten(words.with_columns(cs.string().str.replace(formula, "'${1}")))


def render(rows: pl.DataFrame, style: str) -> str:
    """Rows as an aligned `table`, as `csv`, or as a `json` list of objects."""
    if style == "csv":
        return as_csv(rows).write_csv()
    if style == "json":
        return rows.write_json() + "\n"
    cells = flatten(rows).with_columns(cs.float().round(3)).cast(pl.String).fill_null("")
    cells = cells.select(pl.all().str.replace_all(r"\p{Cc}+", " "))
    columns = [[column.name, *column] for column in cells]
    widths = [max(map(len, column)) for column in columns]
    if sys.stdout.isatty():
        while sum(widths) + 2 * len(widths) > shutil.get_terminal_size().columns and max(widths) > 18:
            widths[widths.index(max(widths))] -= 1
    aligned = [
        [_fit(cell, width, right=type.is_numeric()) for cell in column]
        for column, width, type in zip(columns, widths, rows.dtypes, strict=True)
    ]
    return "".join("  ".join(line).rstrip() + "\n" for line in zip(*aligned, strict=True))


def _fit(cell: str, width: int, *, right: bool) -> str:
    cut = cell if len(cell) <= width else cell[: width - 1] + "…"
    return cut.rjust(width) if right else cut.ljust(width)


def write_workbook(sheets: Mapping[str, pl.DataFrame], path: Path) -> None:
    """An Excel workbook with one sheet for each table."""
    import xlsxwriter

    for name, rows in sheets.items():
        if rows.height > EXCEL_ROWS:
            raise AtlasError(f"{name} has {rows.height:,} rows, more than Excel holds. Save it as .csv or .parquet.")
    options = {"strings_to_formulas": False, "strings_to_urls": False, "nan_inf_to_errors": True}
    with replacing(path) as temporary, xlsxwriter.Workbook(temporary, options) as workbook:
        heading = workbook.add_format({"bold": True, "bottom": 1})
        day = workbook.add_format({"num_format": "yyyy-mm-dd"})
        for name, rows in sheets.items():
            sheet = workbook.add_worksheet(name)
            sheet.freeze_panes(1, 0)
            sheet.autofilter(0, 0, rows.height, max(rows.width - 1, 0))
            for index, column in enumerate(flatten(rows)):
                longest = max(map(len, [column.name, *column.head(200).cast(pl.String).drop_nulls()]))
                sheet.set_column(index, index, min(longest, 60) + 3)
                sheet.write_string(0, index, column.name, heading)
                # `write` would turn text in braces into an array formula.
                write = sheet.write_string if column.dtype == pl.String else sheet.write
                style = day if column.dtype == pl.Date else None
                for line, value in enumerate(column, start=1):
                    if value is not None:
                        write(line, index, value, style)


def check_destination(name: str | Path, suffixes: tuple[str, ...] = SUFFIXES) -> Path:
    """Refuse a file name whose format is unknown, before any work is done."""
    path = Path(name).expanduser()
    if path.suffix.lower() not in suffixes:
        raise AtlasError(f"Cannot tell a format from {path.name!r}. End the name with one of {', '.join(suffixes)}.")
    return path


def save(rows: pl.DataFrame, path: Path) -> None:
    """Write rows in the format that the file name implies."""
    check_destination(path)
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        write_workbook({"Rows": rows}, path)
        return
    with replacing(path) as temporary:
        if suffix == ".csv":
            as_csv(rows).write_csv(temporary)
        elif suffix == ".json":
            rows.write_json(temporary)
        else:
            rows.write_parquet(temporary)
