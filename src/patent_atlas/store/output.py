"""Reading one published output: a folder of immutable files and the manifest that describes them."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from patent_atlas.errors import DamagedError
from patent_atlas.store.hashing import digest, file_digest

MANIFEST = "manifest.json"
ALL_YEARS = "all"
"""The partition name of an asset that is not split by year."""


class Output:
    """The files at `data/<asset>/<partition>/<fingerprint>/`."""

    def __init__(self, path: Path, lease: object = None) -> None:
        self.path = path
        self.asset, self.partition, self.fingerprint = path.parts[-3:]
        self._lease = lease
        self._pinned: dict[str, dict[str, Output]] = {}
        try:
            self.manifest: dict[str, Any] = json.loads((path / MANIFEST).read_bytes())
        except (FileNotFoundError, ValueError) as error:
            raise self._damage(MANIFEST) from error
        if self.manifest.pop("checksum", None) != digest(self.manifest):
            raise self._damage(MANIFEST)
        self.rows: int = self.manifest["rows"]
        self.meta: dict[str, Any] = self.manifest["meta"]
        self.settings: dict[str, Any] = self.manifest["settings"]

    def has(self, name: str) -> bool:
        """Whether the output includes a file of this name."""
        return name in self.manifest["files"]

    def file(self, name: str) -> Path:
        """The path of one file, checked against the manifest. Only a file whose time has changed is hashed."""
        path, expected = self.path / name, self.manifest["files"][name]
        try:
            found = path.stat()
        except FileNotFoundError as error:
            raise self._damage(name) from error
        if (found.st_size, found.st_mtime_ns) != (expected["bytes"], expected["modified"]):
            if file_digest(path) != expected["hash"]:
                raise self._damage(name)
            with suppress(OSError):  # A read-only copy of a project is hashed each time.
                os.utime(path, ns=(found.st_atime_ns, expected["modified"]))
        return path

    def verify(self) -> None:
        """Raise `DamagedError` unless every file is as it was published."""
        for name in self.manifest["files"]:
            self.file(name)

    def scan(self, name: str = "data") -> pl.LazyFrame:
        """A Parquet table, unread."""
        return pl.scan_parquet(self.file(f"{name}.parquet"), glob=False, hive_partitioning=False)

    def table(self, name: str = "data", columns: Sequence[str] | None = None) -> pl.DataFrame:
        """A Parquet table, or some of its columns."""
        return self.scan(name).select(columns or pl.all()).collect()

    def array(self, name: str) -> NDArray[Any]:
        """A .npy array, memory-mapped and read-only."""
        return np.asarray(np.load(self.file(f"{name}.npy"), mmap_mode="r"))

    def pinned(self, asset: str) -> dict[str, "Output"]:
        """The exact outputs of `asset` that this one was built to be read with, by partition, in year order."""
        if asset not in self._pinned:
            self._pinned[asset] = {
                partition: Output(self.path.parents[2] / asset / partition / fingerprint, self._lease)
                for partition, fingerprint in self.manifest["pins"][asset].items()
            }
        return self._pinned[asset]

    def content(self, columns: Sequence[str] | None = None) -> str:
        """The hash of some columns of the main table, or of the whole output."""
        if columns is not None:
            return digest([self.manifest["columns"][name] for name in columns])
        files = {name: file["hash"] for name, file in self.manifest["files"].items()}
        return digest([files, self.meta, self.manifest["pins"]])

    def _damage(self, name: str) -> DamagedError:
        return DamagedError(f"{self.path / name} is damaged or missing. Run `patent-atlas build` to make it again.")
