"""Reading a table's cells: text, and lists of names, classes and citations, whether nested or written in one cell."""

from collections.abc import Callable

import polars as pl

_FIELDS = ("text", "name", "code", "publication_number")
"""What BigQuery calls the useful field of its nested records."""
_LIST = pl.List(pl.String)
_NOTHING = ["", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"]
_SUFFIX = r"(?i), ((?:Jr|Sr|II|III|IV|Ph\.?D|M\.?D|Inc|Ltd|LLC)\b)"
_CPC = r"[A-HY]\d\d[A-Z](?: *\d{1,4} */ *\d{2,6}\b)?"


def _nested(column: pl.Series) -> pl.Series | None:
    """A column of lists as lists of text."""
    column = column.arr.to_list() if isinstance(column.dtype, pl.Array) else column
    if not isinstance(column.dtype, pl.List):
        return None
    if isinstance(column.dtype.inner, pl.Struct):
        fields = list(column.dtype.inner.to_schema())
        column = column.list.eval(pl.element().struct.field(next((f for f in _FIELDS if f in fields), fields[0])))
    return column.cast(_LIST)


def text(column: pl.Series) -> pl.Series:
    """Trimmed text with accents composed, null where there is none."""
    if (nested := _nested(column)) is not None:
        column = nested.list.join("\n")
    elif column.dtype.is_float():
        column = column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String).str.normalize("NFC").str.strip_chars().replace(_NOTHING, None)


def aligned(dates: pl.Series, places: pl.Series) -> pl.Series:
    """Where a cell lists several dates, the one at `places`, or else the first."""
    if dates.dtype.is_temporal() or dates.dtype.is_numeric():
        return dates
    several = text(dates).str.replace_all(r" (\d{4}-\d\d-\d\d)", "\n${1}").str.extract_all(r"[^;\r\n]*[^;\s]")
    chosen = pl.coalesce(pl.first().list.get(pl.lit(places.fill_null(0)), null_on_oob=True), pl.first().list.first())
    return several.to_frame().select(chosen).to_series()


def _items(column: pl.Series, separator: str = r"[;|\r\n]") -> pl.Series:
    if (items := _nested(column)) is None:
        # pandas writes a list into CSV as ['a', 'b'].
        cell = text(column).str.replace(r"""^\[(?:['"](.*)['"])?\]$""", "${1}").str.replace_all(r"""['"], ['"]""", ";")
        items = cell.str.replace_all(separator, "\n").str.split("\n")
    item = pl.element().str.replace(r"\s*\[[A-Z]{2}\]\s*$", "").str.strip_chars()
    return items.list.eval(item.filter(item != ""))


def people(column: pl.Series) -> pl.Series:
    """Names. A comma parts two people only if each part has several words: `Lee, Ann` is one person."""
    if _nested(column) is not None:
        return _items(column)
    cell = text(column).str.replace_all(_SUFFIX, " ${1}")
    by_comma = cell.str.contains(r"^[^,;|\n\[]+ [^,;|\n]+(?:, [^,;|\n]+ [^,;|\n]+)+$|^[^;|\n\[]*,[^;|\n]*,[^;|\n]*$")
    return _items(cell.str.replace_all(",", ";").zip_with(by_comma.fill_null(False), cell))


def classes(column: pl.Series) -> pl.Series:
    """CPC symbols without spaces, whatever stands between them."""
    return text(column).str.to_uppercase().str.extract_all(_CPC).list.eval(pl.element().str.replace_all(" ", ""))


def citations(column: pl.Series) -> pl.Series | None:
    """Cited ids. A column of small numbers counts citations, and gives None."""
    if _nested(column) is not None:
        return _items(column)
    cell = text(column)
    if cell.str.contains(r"^\d{1,5}$").all():
        return None
    return _items(cell.str.replace_all(r"(\d),(\d{3}),(\d{3})\b", "${1}${2}${3}"), r"[,;|\r\n]")


def vectors(column: pl.Series) -> pl.Series | None:
    """Lists of numbers. Any other column gives None."""
    numeric = isinstance(column.dtype, pl.List | pl.Array) and column.dtype.inner.is_numeric()
    return column.cast(pl.List(pl.Float32)) if numeric else None


LISTS: dict[str, Callable[[pl.Series], pl.Series | None]] = {
    "inventors": people,
    "assignees": _items,
    "cpc": classes,
    "citations": citations,
    "top_terms": _items,
    "embedding": vectors,
}
"""How each role that holds several values is read."""
