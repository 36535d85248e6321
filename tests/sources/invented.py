"""Invented patents as PatentsView zips and grant XML, and ways to read back what was stored."""

import io
import tempfile
import zipfile
from pathlib import Path

import polars as pl
from sources.invented_xml import grant_xml

from helpers import write_patentsview
from patent_atlas.store.tables import TABLES


def patent(number, date, **more):
    return {
        "id": str(number),
        "date": date,
        "title": f"Teapot {number}",
        "abstract": f"An invented teapot, number {number}.",
        "cites": ["5000001", "D400001"],
        "inventors": ["Ada Invented"],
        "assignees": ["Invented Firm"],
        "cpc": ["A47G19/14"],
        **more,
    }


RELEASE = [patent(9000001, "2022-03-01"), patent(9000002, "2023-03-07"), patent(9000004, "2024-01-02")]


def zipped(name, content, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(zipfile.ZipInfo(name), content, method)
    return buffer.getvalue()


def release_zips(patents):
    with tempfile.TemporaryDirectory() as folder:
        files = write_patentsview(Path(folder), patents).iterdir()
        return {f"{path.name}.zip": zipped(path.name, path.read_bytes()) for path in files}


def week_zip(*patents):
    return zipped("week.xml", "".join(map(grant_xml, patents)))


def stored(project, table="patents"):
    return pl.concat(project.store.current(table, year).table() for year in project.store.partitions(table))


def contents(project):
    return {table: stored(project, table).rows() for table in TABLES}


def built(steps):
    """The yearly outputs that a build wrote."""
    return set(steps.filter(action="built").remove(partition="all").select("asset", "partition").rows())
