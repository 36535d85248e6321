"""Content hashes of values, files and columns. They decide what is reused; they are not a defence against tampering."""

import hashlib
import io
import json
from pathlib import Path
from typing import Any

import polars as pl
import xxhash


def digest(value: Any) -> str:
    """The hash of anything JSON can hold."""
    return xxhash.xxh3_128_hexdigest(json.dumps(value, sort_keys=True, default=str).encode())[:24]


def file_digest(path: Path) -> str:
    """The hash of a file's bytes."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()  # type: ignore[arg-type]


def column_digest(column: pl.Series) -> str:
    """The hash of a column's values, whatever their layout in memory or on disk."""
    if column.null_count() == len(column):
        return digest(len(column))
    if isinstance(column.dtype, pl.List):
        return digest([column_digest(column.list.len()), column_digest(column.explode())])
    state = xxhash.xxh3_128()
    for part in column.to_frame().iter_slices(100_000):
        text = io.BytesIO()
        part.write_csv(text, include_header=False, quote_style="always" if column.dtype == pl.String else "never")
        state.update(text.getbuffer())
    return state.hexdigest()
