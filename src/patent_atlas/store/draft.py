"""Writing one output. Nothing in a draft is visible to readers until the store publishes it."""

import json
import os
import shutil
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import DTypeLike, NDArray

from patent_atlas.store.files import flush_to_disk, write_text
from patent_atlas.store.hashing import column_digest, digest, file_digest
from patent_atlas.store.output import MANIFEST

ROW_GROUP = 4096
"""Small row groups let a query fetch a few patents without reading their whole year."""


class Draft:
    """A folder being filled. Every file left directly in `path` becomes part of the output."""

    def __init__(self, path: Path) -> None:
        shutil.rmtree(path, ignore_errors=True)
        path.mkdir(parents=True)
        self.path = path
        self.rows = 0
        self.meta: dict[str, Any] = {}
        self.columns: dict[str, str] = {}

    def write_table(
        self, rows: pl.DataFrame, name: str = "data", *, row_group: int = 131_072, digests: dict[str, str] | None = None
    ) -> None:
        """Write a Parquet table. The one named `data` is the main table: it sets `rows` and is hashed by column."""
        rows.write_parquet(self.path / f"{name}.parquet", compression_level=1, row_group_size=row_group)
        if name == "data":
            self.rows = rows.height
            self.columns = digests or {column.name: column_digest(column) for column in rows}

    def write_array(self, name: str, values: NDArray[Any]) -> None:
        """Write a .npy array."""
        np.save(self.path / f"{name}.npy", values, allow_pickle=False)

    def new_array(self, name: str, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        """A zeroed, memory-mapped .npy array to fill in place."""
        path = self.path / f"{name}.npy"
        shape = tuple(map(int, shape))
        array = np.lib.format.open_memmap(path, mode="w+", dtype=dtype, shape=shape)
        # Writing to a mapped file on a full disk kills the process, so the room is claimed now where that is possible.
        if hasattr(os, "posix_fallocate"):
            with path.open("r+b") as file:
                os.posix_fallocate(file.fileno(), 0, path.stat().st_size)
        return np.asarray(array)

    def seal(self, record: dict[str, Any]) -> None:
        """Flush the files, then write the manifest that lists them."""
        files = {}
        for path in sorted(self.path.iterdir()):
            flush_to_disk(path)
            found = path.stat()
            files[path.name] = {"bytes": found.st_size, "modified": found.st_mtime_ns, "hash": file_digest(path)}
        manifest = {
            "settings": {},
            "inputs": {},
            "pins": {},
            **record,
            "built": datetime.now(UTC).isoformat(timespec="seconds"),
            "rows": int(self.rows),
            "meta": self.meta,
            "columns": self.columns,
            "files": files,
        }
        manifest = json.loads(json.dumps(manifest, allow_nan=False))
        write_text(self.path / MANIFEST, json.dumps({**manifest, "checksum": digest(manifest)}, indent=1))
