"""The three stop lists: the built-in entries with the project's additions and removals."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from patent_atlas.errors import AtlasError

if TYPE_CHECKING:
    from patent_atlas.project import Project


def _entries(lines: list[str]) -> list[str]:
    return [entry for line in lines if (entry := " ".join(line.partition("#")[0].lower().split()))]


@cache
def built_in(name: str) -> tuple[str, ...]:
    """One of stop_everywhere, stop_alone and stop_phrases, as shipped."""
    return tuple(_entries((Path(__file__).parent / "data" / f"{name}.txt").read_text(encoding="utf-8").splitlines()))


def own_entries(project: "Project", name: str) -> list[str]:
    """The entries of the setting `terms.<name>`, which is a list or names a file."""
    value = getattr(project.settings.terms, name)
    if isinstance(value, str):
        path = project.resolve(value)
        try:
            value = path.read_text(encoding="utf-8-sig").splitlines()
        except (OSError, UnicodeDecodeError) as error:
            raise AtlasError(
                f"Cannot read terms.{name} from {path} ({error}). Name a UTF-8 file with one entry a line, or give "
                'a list such as ["widget"].'
            ) from error
    return sorted(set(_entries(value)))


def stop_list(project: "Project", name: str) -> list[str]:
    """The entries in force."""
    own = own_entries(project, name)
    removed = {entry[1:].strip() for entry in own if entry.startswith("-")}
    return sorted({entry for entry in (*built_in(name), *own) if not entry.startswith("-")} - removed)
