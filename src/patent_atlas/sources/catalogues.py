"""What the USPTO Open Data Portal and Zenodo have on offer."""

import os
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from patent_atlas.errors import AtlasError
from patent_atlas.settings.source import SourceSettings
from patent_atlas.sources.source import KEY_VARIABLE

if TYPE_CHECKING:
    from patent_atlas.sources.web import Web


@dataclass(frozen=True)
class Remote:
    """One file on offer."""

    name: str
    url: str
    size: int
    stamp: str
    """Changes whenever the content does."""
    md5: str | None = None


def portal_key() -> str | None:
    """The user's key for the portal, which is read from the environment and stored nowhere."""
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not re.fullmatch(r"[!-~]*", key):
        raise AtlasError(f"{KEY_VARIABLE} holds spaces or other characters that no key has. Set it again.")
    return key or None


def portal_files(settings: SourceSettings, product: str) -> tuple["Web", list[Remote]]:
    """The files of one of the portal's products, and the connection to fetch them with."""
    from patent_atlas.sources.web import Web

    if not (key := portal_key()):
        raise AtlasError(
            f"The USPTO portal needs a key. Get one at data.uspto.gov and set {KEY_VARIABLE}, or name a folder of "
            "files that you have downloaded."
        )
    web = Web(settings.portal_url, settings.pause_seconds, key)
    answer = web.json(f"/api/v1/datasets/products/{product}")
    try:
        return web, [
            Remote(
                file["fileName"],
                file["fileDownloadURI"],
                int(file["fileSize"]),
                f"{file.get('fileReleaseDate')} {file.get('fileLastModifiedDateTime')}",
            )
            for file in answer["bulkDataProductBag"][0]["productFileBag"]["fileDataBag"]
        ]
    except (LookupError, TypeError, ValueError) as error:
        raise _unexpected(web, error) from None


def zenodo_files(settings: SourceSettings) -> tuple["Web", list[Remote]]:
    """The files of the Zenodo record, and the connection to fetch them with."""
    from patent_atlas.sources.web import Web

    web, record = Web(settings.zenodo_url, settings.pause_seconds), f"/api/records/{settings.zenodo_record}"
    answer = web.json(record)
    try:
        return web, [
            Remote(
                file["key"],
                f"{web.base}{record}/files/{file['key']}/content",
                int(file["size"]),
                file["checksum"],
                file["checksum"].removeprefix("md5:"),
            )
            for file in answer["files"]
        ]
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise _unexpected(web, error) from None


def _unexpected(web: "Web", error: Exception) -> AtlasError:
    return AtlasError(
        f"The file list from {web.base} has an unexpected form ({type(error).__name__}). "
        "Download the files yourself, and set source.path to their folder."
    )
