"""A folder of downloads. Each version of a file is fetched once, and a release replaces the last only when whole."""

import hashlib
import json
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from patent_atlas.errors import AtlasError
from patent_atlas.progress import log
from patent_atlas.sources.catalogues import Remote
from patent_atlas.store.files import flush_to_disk, read_notes, write_text
from patent_atlas.store.hashing import digest

if TYPE_CHECKING:
    from patent_atlas.sources.web import Web


class Mirror:
    """Files lie at `<version>/<name>`, and `release.json` lists those in force with notes on their origin."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._index = folder, folder / "release.json"

    def notes(self) -> dict[str, Any]:
        """What was recorded with the release in force."""
        return read_notes(self._index)

    def files(self) -> list[Path]:
        return [self.folder / name for name in self.notes().get("files", ())]

    def is_whole(self) -> bool:
        """Whether a release is in force, with all its files."""
        return "files" in self.notes() and all(path.exists() for path in self.files())

    def news(self, remotes: Sequence[Remote]) -> str | None:
        """A name for these files, unless they are the release in force."""
        paths = list(map(self._place, remotes))
        return None if paths == self.files() and self.is_whole() else digest([path.parent.name for path in paths])

    def sync(
        self, web: "Web", remotes: Sequence[Remote], member: str, check: Callable[[Path], object], **notes: Any
    ) -> None:
        """Download what is new. Each zip must hold one sound `member`, and pass `check`, before any is in force."""
        paths = list(map(self._place, remotes))
        if new := {path: remote for path, remote in zip(paths, remotes, strict=True) if not path.exists()}:
            size = sum(remote.size for remote in new.values())
            log.info(f"Downloading {size / 1e6:,.1f} MB from {web.base}.")
        in_force = set(self.files())
        for path, remote in zip(paths, remotes, strict=True):
            if path in new:
                _fetch(web, remote, path, member)
            if path not in in_force:
                check(path)
        self.publish(paths, **notes)

    def publish(self, paths: Sequence[Path], **notes: Any) -> None:
        """Put these files in force, and delete all others."""
        index = {**notes, "files": [path.relative_to(self.folder).as_posix() for path in paths]}
        if index != self.notes():
            write_text(self._index, json.dumps(index, indent=1))
        for version in set(self.folder.iterdir()) - {path.parent for path in paths}:
            if version.is_dir():
                shutil.rmtree(version)

    def _place(self, remote: Remote) -> Path:
        return self.folder / digest([remote.name, remote.size, remote.stamp])[:12] / remote.name


def _fetch(web: "Web", remote: Remote, path: Path, member: str) -> None:
    from patent_atlas.sources.archives import blocks

    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f"unfinished-{path.name}")
    web.download(remote.url, unfinished, remote.size)
    try:
        if remote.md5:
            with unfinished.open("rb") as file:
                if hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest() != remote.md5:
                    raise AtlasError("It is cut short or damaged: its MD5 is not the published one.")
        for _ in blocks(unfinished, member):
            pass
    except AtlasError as error:
        unfinished.unlink()
        reason = str(error).replace(str(unfinished), "It")
        raise AtlasError(f"The download of {remote.name} was discarded, and nothing was changed. {reason}") from error
    flush_to_disk(unfinished)
    unfinished.rename(path)
