"""Writes the two pages that come from declarations in the code: `python docs/reference.py`."""

import json
from pathlib import Path

from patent_atlas.catalog import STAGES
from patent_atlas.settings import Settings
from patent_atlas.store.tables import TABLES

SETTINGS = """# Settings

`atlas.toml` in the project folder holds every setting. `init` writes it with the defaults commented out, and
`init --set TABLE.KEY=VALUE` sets one from the start. An unknown key or a value out of range is refused by name. After
a change, `status` shows what it makes stale and `build` redoes only that.
"""
DICTIONARY = """# Data dictionary

An output lies in `data/ASSET/PARTITION/FINGERPRINT/`, and `data/ASSET/PARTITION/current.json` names the fingerprint
in force. A partition is a year or `all`. An asset's main table is `data.parquet`; arrays are `NAME.npy`, which
`numpy.load(path, mmap_mode="r")` opens. Read them with any tool, but do not edit them. `export` gives the same data
as single files.

A patent's *row* is its place in its year of `patents`, and its *position* is its place counted through all built
years. Yearly arrays go by row, and corpus-wide arrays by position.
"""


def table(heading: str, text: str, names: tuple[str, ...], rows: list[tuple[str, ...]]) -> str:
    lines = [
        " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in row)
        for row in [names, ("---",) * len(names), *rows]
    ]
    return f"\n## {heading}\n\n{text}\n\n" + "".join(f"| {line} |\n" for line in lines)


def settings_page() -> str:
    page = SETTINGS
    for name, section in Settings():
        fields, defaults = type(section).model_fields, section.model_dump(mode="json")
        rows = [
            (f"`{key}`", "unset" if value is None else f"`{json.dumps(value)}`", fields[key].description or "")
            for key, value in defaults.items()
        ]
        page += table(f"[{name}]", type(section).__doc__ or "", ("Key", "Default", "Meaning"), rows)
    return page


def dictionary_page() -> str:
    page = DICTIONARY
    for each in TABLES.values():
        rows = [(f"`{column.name}`", str(column.type), column.meaning) for column in each.columns]
        text = f"{each.meaning} Yearly; sorted by and unique in {', '.join(each.key)}."
        page += table(each.name, text, ("Column", "Type", "Meaning"), rows)
    for stage in STAGES.values():
        text = stage.meaning + " Yearly." * stage.yearly + f" Reads {', '.join(stage.reads) or 'the source'}."
        rows = [(f"`{name}`", meaning) for name, meaning in stage.schema.items()]
        page += table(stage.name, text, ("Column or array", "Meaning"), rows)
    return page


PAGES = {"settings.md": settings_page, "data-dictionary.md": dictionary_page}

if __name__ == "__main__":
    for file, write in PAGES.items():
        Path(__file__).with_name(file).write_text(write(), encoding="utf-8")
