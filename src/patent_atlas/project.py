"""A project folder: its settings, its store, and where its other parts lie."""

from pathlib import Path
from typing import Self

from patent_atlas.errors import AtlasError
from patent_atlas.settings import Settings, read_settings
from patent_atlas.store.store import Store

SETTINGS_FILE = "atlas.toml"


class Project:
    """What every library function needs to know about the folder it works in."""

    def __init__(self, root: Path, settings: Settings) -> None:
        self.root = root
        self.settings = settings
        self.store = Store(root / "data")

    @classmethod
    def open(cls, folder: str | Path = ".") -> Self:
        """Open an existing project."""
        root = Path(folder).expanduser().resolve()
        if not (root / SETTINGS_FILE).is_file():
            raise AtlasError(
                f"{root} has no {SETTINGS_FILE}. Name the project folder with -C DIR, or make one with "
                "`patent-atlas init` or `patent-atlas demo`."
            )
        return cls(root, read_settings(root / SETTINGS_FILE))

    def resolve(self, path: str | Path) -> Path:
        """A path from the settings, which may be relative to the project folder."""
        return self.root / Path(path).expanduser()
