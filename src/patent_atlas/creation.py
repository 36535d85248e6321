"""Making a project folder."""

import os
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Any

import polars as pl

from patent_atlas.errors import AtlasError
from patent_atlas.project import SETTINGS_FILE, Project
from patent_atlas.settings import settings_text, validate_settings
from patent_atlas.sources.days import FIRST_YEAR
from patent_atlas.sources.registry import open_source
from patent_atlas.store.files import replacing, write_text

FRAME_FILE = "source.parquet"
"""Where a project keeps the frame it was made from."""


def create_project(
    folder: str | Path, source: str, path: Any, settings: Mapping[str, Mapping[str, Any]] | None
) -> Path:
    """Write atlas.toml into `folder`, with the first year taken from the data. Nothing is written if that fails.

    `path` is a file or folder or, for a table, a pandas or polars frame.
    """
    root = Path(folder).expanduser().resolve()
    if (root / SETTINGS_FILE).exists():
        raise AtlasError(f"{root} is already a project. Edit its {SETTINGS_FILE}, or choose another folder.")
    values = {name: dict(section) for name, section in (settings or {}).items()}
    values.setdefault("source", {})["kind"] = source
    if path is None or isinstance(path, str | os.PathLike):
        if path is not None:
            location = Path(path).expanduser().resolve()
            if not location.exists():
                raise AtlasError(f"{path} does not exist.")
            values["source"]["path"] = str(location.relative_to(root) if location.is_relative_to(root) else location)
        _set_first_year(root, values)
    else:
        _keep_frame(root, path, values)
    write_text(root / SETTINGS_FILE, settings_text(validate_settings(values)))
    (root / "landscapes").mkdir(exist_ok=True)
    return root


def _set_first_year(root: Path, values: dict[str, dict[str, Any]]) -> None:
    if "first_year" not in values.setdefault("corpus", {}):
        first, this_year = open_source(Project(root, validate_settings(values))).first_year(), date.today().year
        values["corpus"]["first_year"] = max(FIRST_YEAR, min(first or this_year, this_year))


def _keep_frame(root: Path, frame: Any, values: dict[str, dict[str, Any]]) -> None:
    if values["source"]["kind"] != "table":
        raise AtlasError('Only the source "table" takes a frame. Give the others a file or folder.')
    if (root / FRAME_FILE).exists():
        raise AtlasError(f"The frame would replace {root / FRAME_FILE}. Move that file, or choose another folder.")
    rows = _as_polars(frame)
    values["source"]["path"] = FRAME_FILE
    made = [folder for folder in (root, *root.parents) if not folder.exists()]
    try:
        with replacing(root / FRAME_FILE) as temporary:
            rows.write_parquet(temporary)
        _set_first_year(root, values)
        validate_settings(values)
    except BaseException:
        (root / FRAME_FILE).unlink(missing_ok=True)
        for folder in made:
            folder.rmdir()
        raise


def _as_polars(frame: Any) -> pl.DataFrame:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy().collect()
    if not hasattr(frame, "select_dtypes"):
        raise AtlasError(f"path must be a file, a folder, or a pandas or polars frame, not {type(frame).__name__}.")
    import pyarrow as pa

    columns = {}
    for name, column in (frame.reset_index() if any(frame.index.names) else frame).items():
        try:
            columns[str(name)] = pl.from_pandas(column)
        except (pa.ArrowException, TypeError):  # Python objects of mixed types, such as 7487066 and "D456723".
            columns[str(name)] = pl.from_pandas(column.astype("string"))
    return pl.DataFrame(columns)
