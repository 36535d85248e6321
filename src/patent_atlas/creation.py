"""Making a project folder."""

from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Any

from patent_atlas.errors import AtlasError
from patent_atlas.project import SETTINGS_FILE, Project
from patent_atlas.settings import settings_text, validate_settings
from patent_atlas.sources.registry import open_source
from patent_atlas.store.files import write_text


def create_project(
    folder: str | Path, source: str, path: str | Path | None, settings: Mapping[str, Mapping[str, Any]] | None
) -> Path:
    """Write atlas.toml into `folder`, with the first year taken from the data. Nothing is written if that fails."""
    root = Path(folder).expanduser().resolve()
    if (root / SETTINGS_FILE).exists():
        raise AtlasError(f"{root} is already a project. Edit its {SETTINGS_FILE}, or choose another folder.")
    values = {name: dict(section) for name, section in (settings or {}).items()}
    values.setdefault("source", {})["kind"] = source
    if path is not None:
        location = Path(path).expanduser().resolve()
        if not location.exists():
            raise AtlasError(f"{path} does not exist.")
        values["source"]["path"] = str(location.relative_to(root) if location.is_relative_to(root) else location)
    if "first_year" not in values.setdefault("corpus", {}):
        first = open_source(Project(root, validate_settings(values))).first_year()
        values["corpus"]["first_year"] = min(first or date.today().year, date.today().year)
    write_text(root / SETTINGS_FILE, settings_text(validate_settings(values)))
    (root / "landscapes").mkdir(exist_ok=True)
    return root
