"""Seeds: the patent numbers in typed text, a plain list, an analyst's export or any table with a number column."""

import re
from pathlib import Path

import polars as pl

from patent_atlas.errors import AtlasError
from patent_atlas.sources import grid, limits
from patent_atlas.sources.columns import assign_roles, key, known_keys
from patent_atlas.sources.numbers import (
    STORED_APPLICATION,
    STORED_FOREIGN,
    STORED_GRANT,
    family_members,
    is_document,
    split_ids,
    stored_ids,
)

_COMMENT = re.compile(r"^\s*#.*|\s#(?!\d).*")
_BULLET = re.compile(r"^\s*(?:[-*•]|\d{1,3}[.)])\s+")


def parse_seeds(text: str) -> list[str]:
    """The ids in pasted or typed text, once each, in order and in stored spelling. Others are returned as typed."""
    if len(text) > limits.SEED_TEXT_CHARACTERS:
        raise _too_many("The list")
    ids: list[str] = []
    for line in text.lstrip("\ufeff").replace("\xa0", " ").splitlines():
        ids += split_ids(_BULLET.sub("", _COMMENT.sub("", line)))
        if len(ids) > limits.SEEDS:
            raise _too_many("The list")
    if max(map(len, ids), default=0) > limits.SEED_CHARACTERS:
        raise AtlasError(f"The list has an entry of over {limits.SEED_CHARACTERS:,} characters. Give patent numbers.")
    return _distinct(stored_ids(pl.Series(ids, dtype=pl.String)))


def read_seed_file(path: str | Path) -> list[str]:
    """The ids in a list, export or table, once each, in file order and in stored spelling."""
    path = Path(path)
    try:
        if path.suffix.lower() in grid.WORKBOOKS:
            return _from_workbook(path)
        return _from_text(grid.read_text(path, limits.SEED_FILE_BYTES), path)
    except OSError as error:
        raise AtlasError(f"Cannot read the seed file {path}: {error.strerror}.") from error


def why_unmatched(seed: str) -> str:
    """Why an id that is not in the corpus matches nothing."""
    stored = stored_ids(pl.Series([seed], dtype=pl.String))[0] or ""
    if re.match(STORED_APPLICATION, stored) or re.fullmatch(r"20\d{8}|(US ?)?\d\d/\d{3},?\d{3}", stored):
        return "a US application, whose number differs from its grant's; use the grant number"
    if re.match(STORED_GRANT, stored):
        return "not in the corpus"
    if re.match(STORED_FOREIGN, stored):
        return "a non-US document; use the US grant of its family"
    return "not a patent number, nor an id in the corpus"


def _from_text(text: str, path: Path) -> list[str]:
    rows = grid.text_table(text, known_keys(), path)
    delimited = path.suffix.lower() in (".csv", ".tsv")
    if rows is None:
        lines = (_COMMENT.sub("", line) for line in text[:100_000].splitlines())
        has_words = delimited and any(re.search(r"[,;\t|]", line) and re.search(r"[^\W\d]{3}", line) for line in lines)
        return _by_content(grid.text_cells(text), path) if has_words else parse_seeds(text)
    if rows.width == 2:  # One column under a heading is a plain list, and what stands above it may be seeds too.
        above = "\n".join(text.splitlines()[: rows[grid.LINE][0] - 1 if rows.height else None])
        earlier = pl.Series(parse_seeds(above), dtype=pl.String)
        listed = parse_seeds("\n".join(rows.to_series().drop_nulls()))
        return list(dict.fromkeys([*earlier.filter(is_document(earlier)), *listed]))
    return _from_table(rows, path)


def _from_workbook(path: Path) -> list[str]:
    sheets = grid.read_sheets(path, limits.SEED_FILE_BYTES)
    rows = grid.sheet_table(sheets, known_keys(), path)
    if rows is None:
        return _by_content(next((cells for cells in sheets.values() if _number_columns(cells)), pl.DataFrame()), path)
    return _from_table(rows, path)


def _from_table(rows: pl.DataFrame, path: Path) -> list[str]:
    rows = rows.drop(grid.LINE)
    if {"lensid", "doi"} <= set(map(key, rows.columns)):
        raise AtlasError(f"{path} is a Lens export of scholarly works. Export from Lens's patent search instead.")
    column = assign_roles(rows.columns, {}, path).get("id")
    if column is None:
        return _by_content(rows, path)
    ids = _from_column(rows[column], path)
    # A column called `id` may only count the rows, beside one of patent numbers under another name.
    if all(len(seed) < 5 and seed.isdigit() for seed in ids) and _number_columns(rows):
        return _by_content(rows, path)
    return ids


def _number_columns(cells: pl.DataFrame) -> list[str]:
    def holds_numbers(column: pl.Series) -> bool:
        values = column.drop_nulls().head(200).cast(pl.String)
        dates = values.str.contains(r"^(19[7-9]|20[0-9])[0-9][01][0-9][0-3][0-9]$")
        return 2 * (is_document(stored_ids(values)) & ~dates).sum() >= max(len(values), 1)

    return [column.name for column in cells if holds_numbers(column)]


def _by_content(cells: pl.DataFrame, path: Path) -> list[str]:
    """The one column that holds patent numbers, from its first number on."""
    columns = _number_columns(cells)
    if len(columns) != 1:
        raise AtlasError(
            f"{path} has {len(columns) or 'no'} columns of patent numbers. Head the one to use `patent_id`."
        )
    values = cells[columns[0]].drop_nulls().cast(pl.String)
    return _from_column(values.slice(is_document(stored_ids(values)).arg_true()[0]), path)


def _from_column(cells: pl.Series, path: Path) -> list[str]:
    cells = cells.drop_nulls()
    if len(cells) > limits.SEEDS:
        raise _too_many(path)
    ids = stored_ids(cells.filter(~cells.str.contains(r"^#(\s|$)"))).drop_nulls()
    lists = ids.filter(ids.str.contains(r"[\s;,|]")).to_list()
    members = dict(zip(lists, family_members(lists), strict=True))
    return list(dict.fromkeys(seed for cell in ids for _, seed in members.get(cell) or [(0, cell)]))


def _distinct(ids: pl.Series) -> list[str]:
    return ids.drop_nulls().unique(maintain_order=True).to_list()


def _too_many(origin: object) -> AtlasError:
    return AtlasError(f"{origin} is too long: the limit is {limits.SEEDS:,} seeds. A few hundred good ones are enough.")
