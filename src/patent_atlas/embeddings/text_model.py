"""Which sentence model a setting means, down to its revision, and where its files lie."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from patent_atlas.errors import AtlasError
from patent_atlas.settings.embeddings import DEFAULT_MODEL, PRECOMPUTED, TextSettings
from patent_atlas.store.hashing import digest, file_digest

DEFAULT_REVISION = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
FOLDER = "files-"
"""How the revision of a model in a folder starts."""

# The Hugging Face libraries read these when they are imported.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")


@dataclass(frozen=True)
class TextModel:
    """The identity of a vector space. Vectors are compared or reused only where all three fields are equal."""

    model: str
    revision: str
    max_tokens: int

    @classmethod
    def named(cls, settings: TextSettings, root: Path) -> Self:
        """The model of these settings. A relative folder starts at `root`."""
        name, folder = settings.model, root / Path(settings.model).expanduser()
        if name == PRECOMPUTED:
            return cls(name, "", 0)
        if name in (DEFAULT_MODEL, DEFAULT_MODEL.partition("/")[2]):
            return cls(DEFAULT_MODEL, DEFAULT_REVISION, min(settings.max_tokens, 512))
        if folder.is_dir():
            return cls(name, _folder_revision(folder), settings.max_tokens)
        name = name if "/" in name else f"sentence-transformers/{name}"
        return cls(name, hub_file(name, "config.json").parent.name, settings.max_tokens)

    def folder(self, root: Path) -> Path | None:
        """The model's folder, if it was given as one."""
        if not self.revision.startswith(FOLDER):
            return None
        folder = root / Path(self.model).expanduser()
        if _folder_revision(folder) != self.revision:
            raise AtlasError(
                f"The model in {folder} has changed or gone since the text vectors were built. "
                "Put it back, or run `patent-atlas build` to encode them again."
            )
        return folder


def hub_file(model: str, name: str, revision: str | None = None) -> Path:
    """One file of a model on the Hugging Face hub. The network is used only if the file is not cached."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(model, name, revision=revision)
        return Path(cached if isinstance(cached, str) else hf_hub_download(model, name, revision=revision))
    except Exception as error:  # The hub's client raises its own errors and those of its HTTP library.
        raise AtlasError(
            f"The text model {model!r} is not a folder and could not be downloaded ({str(error).splitlines()[0]}). "
            "Check text.model in atlas.toml, and the connection."
        ) from error


def _folder_revision(folder: Path) -> str:
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    return FOLDER + digest({name: file_digest(path) for name, path in files.items() if not name.startswith(".")})
