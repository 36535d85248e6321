"""Content hashes of values, files and columns. They decide what is reused; they are not a defence against tampering."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import xxhash

_HASHED_BYTES = 1 << 21
"""About how much text is joined at a time, so that it stays in the processor's cache."""


def digest(value: Any) -> str:
    """The hash of anything JSON can hold."""
    return xxhash.xxh3_128_hexdigest(json.dumps(value, sort_keys=True, default=str).encode())[:24]


def file_digest(path: Path) -> str:
    """The hash of a file's bytes."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


def column_digest(column: pl.Series) -> str:
    """The hash of a column's values, whatever their layout in memory or on disk."""
    if column.null_count() == len(column):
        return digest(len(column))
    if isinstance(column.dtype, pl.List):
        return digest([column_digest(column.list.len()), column_digest(column.explode())])
    state = xxhash.xxh3_128(np.packbits(column.is_null().to_numpy()).tobytes() + str(len(column)).encode())
    values = column.drop_nulls()
    if column.dtype != pl.String:
        state.update(values.to_physical().to_numpy().tobytes())
        return state.hexdigest()
    lengths = values.str.len_bytes().to_numpy()
    state.update(lengths.tobytes())
    step = 1 + int(_HASHED_BYTES / (lengths.mean() + 1))
    for start in range(0, len(values), step):
        state.update(values.slice(start, step).str.join("").cast(pl.Binary).item())
    return state.hexdigest()
