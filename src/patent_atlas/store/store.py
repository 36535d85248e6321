"""The `data/` folder: which output is current, publishing, the build lock, and removal of what nothing needs."""

import json
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import IO, Any

import portalocker

from patent_atlas.errors import AtlasError, DamagedError
from patent_atlas.progress import log
from patent_atlas.store.draft import Draft
from patent_atlas.store.files import write_text
from patent_atlas.store.output import ALL_YEARS, MANIFEST, Output

FORMAT = 1
POINTER = "current.json"


class _Lease:
    """A shared lock that keeps an output, and all it pins, on disk for as long as a reader holds it."""

    _file: IO[bytes] | None = None

    def __init__(self, folder: Path) -> None:
        self._file = (folder / MANIFEST).open("rb")
        portalocker.lock(self._file, portalocker.LOCK_SH)

    def __del__(self) -> None:
        if self._file:
            self._file.close()


def _try_lock(file: IO[bytes]) -> bool:
    try:
        portalocker.lock(file, portalocker.LOCK_EX | portalocker.LOCK_NB)
    except portalocker.AlreadyLocked:
        return False
    return True


class Store:
    """Outputs lie at `<asset>/<partition>/<fingerprint>/`; `current.json` beside them names the one in force."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._opened: dict[Path, Output] = {}
        for marker in root.glob("format-*"):
            if marker.name != f"format-{FORMAT}":
                raise AtlasError(
                    f"{root} was written in store {marker.name}, and this release reads format-{FORMAT}. "
                    "Upgrade Patent Atlas to open it."
                )

    def partitions(self, asset: str) -> list[str]:
        """The partitions of an asset that have been published, in order."""
        return sorted(pointer.parent.name for pointer in (self.root / asset).glob(f"*/{POINTER}"))

    def current(self, asset: str, partition: str = ALL_YEARS) -> Output | None:
        """The output in force, if any. For use under the build lock; queries use `snapshot`."""
        pointer = self._pointer(asset, partition)
        if pointer is None:
            return None
        path = self.root / asset / partition / pointer["fingerprint"]
        if path not in self._opened:
            self._opened[path] = Output(path)
        return self._opened[path]

    def intact(self, asset: str, partition: str = ALL_YEARS) -> Output | None:
        """The output in force, unless it is absent or damaged."""
        try:
            if output := self.current(asset, partition):
                output.verify()
        except DamagedError:
            return None
        return output

    def confirmed(self, asset: str, partition: str, recipe: str) -> Output | None:
        """The output in force, if it is intact and was last built or confirmed for this recipe."""
        output = self.intact(asset, partition)
        pointer = self._pointer(asset, partition) if output else None
        return output if pointer and pointer["recipe"] == recipe else None

    def snapshot(self, asset: str, partition: str = ALL_YEARS) -> Output:
        """The output in force, kept readable with all it pins, whatever is built meanwhile."""
        while pointer := self._pointer(asset, partition):
            path = self.root / asset / partition / pointer["fingerprint"]
            try:
                return Output(path, _Lease(path))
            except (FileNotFoundError, DamagedError):
                if self._pointer(asset, partition) == pointer:  # Otherwise a build replaced it just now.
                    return Output(path)
        raise AtlasError(f"{asset} has not been built in {self.root.parent}. Run `patent-atlas build` first.")

    def draft(self, asset: str, partition: str) -> Draft:
        """An empty folder for the next output."""
        return Draft(self.root / asset / partition / "draft")

    def publish(
        self,
        draft: Draft,
        fingerprint: str,
        record: dict[str, Any],
        *,
        recipe: str | None = None,
        check: Callable[[Output], list[str]] | None = None,
    ) -> Output:
        """Make a draft the output in force. The pointer changes last, so a crash leaves the old one."""
        draft.seal({"format": FORMAT, **record})
        sealed = Output(draft.path)
        if check and (faults := check(sealed)):
            raise AtlasError(f"{sealed.asset} for {sealed.partition} was not published: {'; '.join(faults)}.")
        # A retrained or repaired output takes a new name, because a reader may still be using the old one.
        names = (f"{fingerprint}-{attempt}" if attempt else fingerprint for attempt in count())
        path = next(path for path in map(draft.path.with_name, names) if not path.exists())
        self._opened.pop(path, None)
        draft.path.rename(path)
        output = Output(path)
        self.confirm(output, recipe or fingerprint)
        return output

    def confirm(self, output: Output, recipe: str) -> None:
        """Put an output in force as the answer to `recipe`, and drop that partition's unfinished work."""
        write_text(output.path.with_name(POINTER), json.dumps({"fingerprint": output.fingerprint, "recipe": recipe}))
        for unfinished in (output.path.with_name("draft"), *output.path.parent.glob("checkpoint-*")):
            shutil.rmtree(unfinished, ignore_errors=True)

    def withdraw(self, asset: str, partition: str) -> None:
        """Take a partition out of force. Its files go at the next sweep that finds them unused."""
        (self.root / asset / partition / POINTER).unlink(missing_ok=True)

    @contextmanager
    def building(self, *, wait: bool = False) -> Iterator[None]:
        """Hold the build lock. The operating system frees it if the process dies."""
        self.root.mkdir(parents=True, exist_ok=True)
        with (self.root / "build.lock").open("ab") as file:
            if not _try_lock(file):
                if not wait:
                    raise AtlasError(f"Another build is running in {self.root.parent}. Try again when it ends.")
                log.info("Waiting for another build to end.")
                portalocker.lock(file, portalocker.LOCK_EX)
            (self.root / f"format-{FORMAT}").touch()
            yield

    @contextmanager
    def editing(self, asset: str) -> Iterator[None]:
        """Hold the lock of an asset that users write outside builds, waiting for it if need be."""
        self.root.mkdir(parents=True, exist_ok=True)
        with (self.root / f"{asset}.lock").open("ab") as file:
            portalocker.lock(file, portalocker.LOCK_EX)
            yield

    def sweep(self, assets: Iterable[str]) -> None:
        """Delete the outputs of `assets` that are not in force, being read, or pinned by one that is."""
        folders = [path for asset in assets for path in (self.root / asset).glob("*/*") if _is_output(path)]
        needed: set[Path] = set()
        for path in folders:
            try:
                pointer = self._pointer(*path.parts[-3:-1])
                if (pointer and pointer["fingerprint"] == path.name) or _is_read(path):
                    _add_with_pins(path, needed)
            except DamagedError:
                needed.add(path)
        for path in set(folders) - needed:
            self._opened.pop(path, None)
            _discard(path)

    def _pointer(self, asset: str, partition: str) -> dict[str, str] | None:
        path = self.root / asset / partition / POINTER
        try:
            pointer = json.loads(path.read_bytes())
            return {"fingerprint": pointer["fingerprint"], "recipe": pointer["recipe"]}
        except FileNotFoundError:
            return None
        except (ValueError, KeyError, TypeError) as error:
            raise DamagedError(f"{path} is damaged. Run `patent-atlas build` to make it again.") from error


def _is_output(path: Path) -> bool:
    return path.is_dir() and not path.name.startswith(("draft", "checkpoint-"))


def _is_read(path: Path) -> bool:
    try:
        with (path / MANIFEST).open("rb") as file:
            return not _try_lock(file)
    except FileNotFoundError:
        return False


def _add_with_pins(path: Path, needed: set[Path]) -> None:
    if path not in needed:
        needed.add(path)
        with suppress(DamagedError):
            for asset, partitions in Output(path).manifest["pins"].items():
                for partition, fingerprint in partitions.items():
                    _add_with_pins(path.parents[2] / asset / partition / fingerprint, needed)


def _discard(path: Path) -> None:
    (path / MANIFEST).unlink(missing_ok=True)
    shutil.rmtree(path)
