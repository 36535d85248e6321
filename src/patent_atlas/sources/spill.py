"""Splitting a stream of rows by year: in memory while there is room, and then on disk."""

from pathlib import Path
from threading import Lock
from typing import Any

import polars as pl
import pyarrow as pa

_VIEW_BYTES = 16
"""What polars holds for each string besides its characters."""


class Room:
    """The memory that some spills share."""

    def __init__(self, size: int) -> None:
        self._left, self._lock = size, Lock()

    def claim(self, rows: pl.DataFrame) -> bool:
        """Whether these rows fit. Once some do not, no others do, which keeps each spill in order."""
        with self._lock:
            self._left -= int(rows.estimated_size()) + _VIEW_BYTES * rows.height * rows.dtypes.count(pl.String())
            return self._left >= 0


class Spill:
    """Rows that have a `year` column, kept by year. Call `close` before `take`."""

    def __init__(self, folder: Path, years: set[int], room: Room) -> None:
        folder.mkdir(parents=True)
        self._folder, self._years, self._room = folder, years, room
        self._held: dict[int, list[pl.DataFrame]] = {}
        self._writers: dict[int, Any] = {}

    def add(self, rows: pl.DataFrame) -> None:
        """Keep those rows whose year is wanted."""
        present = set(rows["year"].unique())
        if not present & self._years:
            return
        fits = self._room.claim(rows)
        if len(present) == 1:
            parts = {tuple(present): rows.drop("year")}
        else:
            parts = rows.partition_by("year", as_dict=True, include_key=False)
        for (year,), part in parts.items():
            if year in self._years and fits:
                self._held.setdefault(year, []).append(part)
            elif year in self._years:
                table = part.to_arrow()
                if year not in self._writers:
                    self._writers[year] = pa.ipc.new_stream(str(self._folder / str(year)), table.schema)
                self._writers[year].write_table(table)

    def close(self) -> None:
        for writer in self._writers.values():
            writer.close()

    def take(self, year: int) -> pl.DataFrame | None:
        """One year's rows in their original order. They are not kept."""
        parts = self._held.pop(year, [])
        if self._writers.pop(year, None):
            path = self._folder / str(year)
            parts.append(pl.read_ipc_stream(path.read_bytes()))
            path.unlink()
        return pl.concat(parts) if parts else None
