"""The record beside a report: what it was made from, and which files are its own."""

import json
from pathlib import Path
from typing import Any

from patent_atlas.store.files import read_notes, write_text

RECORD = ".contents.json"


def read_record(folder: Path) -> dict[str, Any]:
    """Empty if there is none, or it cannot be read."""
    return read_notes(folder / RECORD)


def write_record(folder: Path, fingerprint: str, files: list[str]) -> None:
    """Record a finished report, and remove the charts that only its predecessor had."""
    for name in set(read_record(folder).get("files", ())) - set(files):
        (folder / "charts" / Path(name).name).unlink(missing_ok=True)
    write_text(folder / RECORD, json.dumps({"fingerprint": fingerprint, "files": files}))
