"""Splitting a stream of rows by year on disk, so that memory holds one batch or one year."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa


class Spill:
    """Rows that have a `year` column, appended to one Arrow file a year. Call `close` before `take`."""

    def __init__(self, folder: Path, years: set[int]) -> None:
        folder.mkdir(parents=True)
        self._folder, self._years = folder, years
        self._writers: dict[int, Any] = {}
        self._open = ExitStack()

    def add(self, rows: pl.DataFrame) -> None:
        """Keep those rows whose year is wanted."""
        for (year,), part in rows.partition_by("year", as_dict=True, include_key=False).items():
            if year in self._years:
                table = part.to_arrow()
                if year not in self._writers:
                    options = pa.ipc.IpcWriteOptions(compression="lz4")
                    file = self._open.enter_context(pa.OSFile(str(self._folder / str(year)), "wb"))
                    writer = pa.ipc.new_stream(file, table.schema, options=options)
                    self._writers[year] = self._open.enter_context(writer)
                self._writers[year].write_table(table)

    def close(self) -> None:
        self._open.close()

    def take(self, year: int) -> pl.DataFrame | None:
        """One year's rows in their original order, removed from disk."""
        if year not in self._writers:
            return None
        path = self._folder / str(year)
        rows = pl.read_ipc_stream(path)
        path.unlink()
        return rows
