"""atlas.toml: one module a table, with the reading and writing of the file here."""

import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import Field, ValidationError

from patent_atlas.errors import AtlasError
from patent_atlas.settings.embeddings import GraphSettings, TextSettings
from patent_atlas.settings.landscapes import LandscapeSettings
from patent_atlas.settings.pipeline import BuildSettings, CorpusSettings
from patent_atlas.settings.refresh import RefreshSettings
from patent_atlas.settings.retrieval import RetrievalSettings
from patent_atlas.settings.section import Section
from patent_atlas.settings.source import SourceSettings
from patent_atlas.settings.terms import TermSettings

Model = TypeVar("Model", bound=Section)


class Settings(Section):
    """Every setting of a project."""

    source: SourceSettings = Field(default_factory=SourceSettings.model_construct)
    corpus: CorpusSettings = Field(default_factory=CorpusSettings.model_construct)
    build: BuildSettings = Field(default_factory=BuildSettings.model_construct)
    text: TextSettings = Field(default_factory=TextSettings.model_construct)
    graph: GraphSettings = Field(default_factory=GraphSettings.model_construct)
    terms: TermSettings = Field(default_factory=TermSettings.model_construct)
    retrieval: RetrievalSettings = Field(default_factory=RetrievalSettings.model_construct)
    landscape: LandscapeSettings = Field(default_factory=LandscapeSettings.model_construct)
    refresh: RefreshSettings = Field(default_factory=RefreshSettings.model_construct)


def validated(model: type[Model], values: dict[str, Any], origin: str) -> Model:
    """Check `values`, naming every key at fault."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        faults = [
            ".".join(map(str, fault["loc"]))
            + (" is not a setting" if fault["type"] == "extra_forbidden" else f" = {fault['input']!r}: {fault['msg']}")
            for fault in error.errors()
        ]
        raise AtlasError(f"{origin}: {'; '.join(faults)}.") from error


def validate_settings(values: dict[str, Any]) -> Settings:
    """Check settings that do not come from a file."""
    return validated(Settings, values, "The settings")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise AtlasError(f"{path} is not valid TOML in UTF-8: {error}.") from error


def read_settings(path: Path) -> Settings:
    """Read and check an atlas.toml."""
    return validated(Settings, read_toml(path), str(path))


def settings_text(settings: Settings) -> str:
    """An atlas.toml that lists every setting with its meaning. Those left at their default are commented out."""
    import textwrap

    import tomlkit

    lines = ["# Patent Atlas settings. A line that is commented out shows the default."]
    for name, section in settings:
        lines += ["", f"[{name}]"]
        for key, value in section.model_dump(mode="json", exclude_none=False).items():
            meaning = type(section).model_fields[key].description or ""
            lines += textwrap.wrap(meaning, 110, initial_indent="## ", subsequent_indent="## ")
            if isinstance(value, dict):
                table = tomlkit.inline_table()
                table.update({k: v for k, v in value.items() if v is not None})
                value = table
            line = f"{key} = {'...' if value is None else tomlkit.item(value).as_string()}"
            lines.append(line if key in section.model_fields_set and value is not None else f"# {line}")
    return "\n".join(lines) + "\n"
