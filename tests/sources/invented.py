# ruff: noqa: E501
"""Invented patents as PatentsView zips and grant XML, and ways to read back what was stored."""

import io
import tempfile
import zipfile
from pathlib import Path
from xml.sax.saxutils import escape

import polars as pl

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


def grant_xml(p, *, early=False):
    """One grant in the layout of DTD 4.5 or, if `early`, 4.0."""

    def each(template, key):
        return "".join(template.format(escape(value)) for value in p.get(key, ()))

    person = "<addressbook><last-name>{}</last-name></addressbook>"
    cited = "<patcit><document-id><country>US</country><doc-number>{}</doc-number></document-id></patcit>"
    if early:
        details = (
            f"<references-cited>{each(f'<citation>{cited}</citation>', 'cites')}</references-cited><parties><applicants>"
            + each(f'<applicant app-type="applicant-inventor">{person}</applicant>', "inventors")
            + "</applicants></parties>"
        )
    else:
        codes = "".join(
            f"<classification-cpc><section>{c[0]}</section><class>{c[1:3]}</class><subclass>{c[3]}</subclass>"
            f"<main-group>{c[4:].split('/')[0]}</main-group><subgroup>{c.split('/')[1]}</subgroup></classification-cpc>"
            for c in p.get("cpc", ())
        )
        details = (
            f"<classifications-cpc><main-cpc>{codes}</main-cpc></classifications-cpc><us-references-cited>"
            f"{each(f'<us-citation>{cited}</us-citation>', 'cites')}</us-references-cited><us-parties><us-applicants>"
            "<us-applicant><addressbook><orgname>Not an inventor</orgname></addressbook></us-applicant>"
            f"</us-applicants><inventors>{each(f'<inventor>{person}</inventor>', 'inventors')}</inventors></us-parties>"
        )
    firms = each("<assignee><addressbook><orgname>{}</orgname></addressbook></assignee>", "assignees")
    abstract = f'<abstract id="abstract"><p>{p["abstract"]}</p></abstract>' if p.get("abstract") else ""
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE us-patent-grant SYSTEM "grant.dtd" [ ]>\n'
        '<us-patent-grant lang="EN">\n<us-bibliographic-data-grant><publication-reference><document-id>'
        f"<doc-number>{p['id'].zfill(8)}</doc-number><kind>B2</kind><date>{p['date'].replace('-', '')}</date>"
        f"</document-id></publication-reference><invention-title>{p['title']}</invention-title>{details}"
        f"<assignees>{firms}</assignees></us-bibliographic-data-grant>\n{abstract}\n"
        "<description><p>Not read.</p></description>\n</us-patent-grant>\n"
    )


def week_zip(*patents):
    return zipped("week.xml", "".join(map(grant_xml, patents)))


def stored(project, table="patents"):
    return pl.concat(project.store.current(table, year).table() for year in project.store.partitions(table))


def contents(project):
    return {table: stored(project, table).rows() for table in TABLES}


def built(steps):
    """The yearly outputs that a build wrote."""
    return set(steps.filter(action="built").remove(partition="all").select("asset", "partition").rows())
