"""`landscapes/NAME.toml`: a user's seeds, marks and options, in plain text that they may edit."""

import re
from datetime import date
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from patent_atlas.corpus.view import Filters
from patent_atlas.errors import AtlasError
from patent_atlas.project import Project
from patent_atlas.settings import read_toml, validated
from patent_atlas.settings.section import Section
from patent_atlas.store.files import write_text

Ids = list[Annotated[str, BeforeValidator(lambda value: str(value) if isinstance(value, int) else value)]]


class SnnOptions(Section):
    """The choices that Google's method leaves open."""

    centre: Literal["centroid", "medoid"] = "centroid"
    metric: Literal["cosine", "manhattan"] = "cosine"
    k: int | None = Field(None, ge=1)
    eps: int | None = Field(None, ge=0)
    min_points: int | None = Field(None, ge=0)


class Definition(Section):
    """Everything the user decides about one landscape."""

    format: Literal[1] = 1
    method: Literal["auto", "snn"] = "auto"
    facets: list[str] = []
    seeds: Ids = []
    texts: list[str] = []
    chosen_by: str | None = None
    """How the seeds were drawn, if not by number."""
    relevant: Ids = []
    """Marked as relevant; they act as further seeds."""
    irrelevant: Ids = []
    """Negative examples. A mark overrules `seeds`."""
    start: date | None = None
    end: date | None = None
    cpc: list[str] = []
    assignee: list[str] = []
    snn: SnnOptions = Field(default_factory=SnnOptions.model_construct)

    def filters(self) -> Filters:
        return Filters.parse(self.start, self.end, self.cpc, self.assignee)


def definition_path(project: Project, name: str) -> Path:
    """Where a landscape is saved. Its name also names folders, so it is held to a safe form."""
    if not re.fullmatch(r"\w([\w .-]{0,78}\w)?", name):
        raise AtlasError(f"{name!r} cannot name a landscape. Use up to 80 letters, digits, spaces, dots and hyphens.")
    return project.root / "landscapes" / f"{name}.toml"


def saved_names(project: Project) -> list[str]:
    """The landscapes of a project."""
    return sorted(path.stem for path in (project.root / "landscapes").glob("[!.]*.toml"))


def read_definition(project: Project, name: str) -> Definition:
    path = definition_path(project, name)
    if not path.exists():
        saved = ", ".join(saved_names(project)) or "none"
        raise AtlasError(
            f"There is no landscape named {name!r} (saved: {saved}). Make it with `landscape NAME SEED...`."
        )
    return validated(Definition, read_toml(path), str(path))


def definition_text(definition: Definition, before: str = "") -> str:
    """A definition as TOML, keeping the comments of the text `before`."""
    import tomlkit

    values = {"format": definition.format, **definition.model_dump(exclude_defaults=True)}
    document = tomlkit.parse(before)
    for key in set(document) - set(values):
        del document[key]
    for key, value in values.items():
        if document.get(key) != value:
            document[key] = value
    return tomlkit.dumps(document)


def write_definition(project: Project, name: str, definition: Definition) -> None:
    """Save a definition. The version it replaces is kept as NAME.toml.bak."""
    path = definition_path(project, name)
    before = path.read_text(encoding="utf-8-sig") if path.exists() else ""
    if (text := definition_text(definition, before)) != before:
        if before:
            write_text(path.with_suffix(".toml.bak"), before)
        write_text(path, text)
