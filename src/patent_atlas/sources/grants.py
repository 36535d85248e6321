"""Parsing the USPTO's grant XML, DTD 4.0 to 4.7.

A file is many documents end to end. Only each one's front page is parsed, without its DOCTYPE, so no DTD or entity
is ever loaded.
"""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from html.entities import html5
from pathlib import Path
from typing import Any

import polars as pl
from lxml import etree

from patent_atlas.errors import AtlasError
from patent_atlas.sources import archives, limits
from patent_atlas.sources.numbers import STORED_GRANT, grant_type, stored_ids
from patent_atlas.sources.source import Reject, listed
from patent_atlas.sources.yearly import Year

_DECLARATION = b"<?xml version"
_ROOT = re.compile(rb"<([A-Za-z][\w\-]*)[\s>]")
_GRANT, _FRONT_END = b"us-patent-grant", b"</us-bibliographic-data-grant>"
_ENTITY = re.compile(rb"&(?!(?:amp|lt|gt|quot|apos);)([A-Za-z]\w{0,30};)")
_TAIL = 256
_NAMES = pl.List(pl.String)
_SCHEMA: dict[str, Any] = {
    **dict.fromkeys(("patent_id", "kind", "title", "abstract"), pl.String),
    "date": pl.Date,
    **dict.fromkeys(("citations", "inventors", "assignees", "classifications"), _NAMES),
}


def documents(blocks: Iterable[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """The start and the end of each document. The start is all of it, up to the limit for a front page."""
    head, tail, carried = b"", b"", b""
    for block in blocks:
        first, *others = (carried + block).split(_DECLARATION)
        for place, piece in enumerate((first, *others)):
            if place:
                if head.strip(b"\xef\xbb\xbf \r\n\t"):
                    yield head, tail
                head, tail = b"", b""
            if place == len(others):  # A declaration may straddle two blocks.
                piece, carried = piece[: -len(_DECLARATION)], piece[-len(_DECLARATION) :]
            head, tail = head + piece[: limits.XML_FRONT_PAGE_BYTES - len(head)], (tail + piece[-_TAIL:])[-_TAIL:]
    if (head := head + carried).strip():
        yield head, tail + carried


def read_grants(path: Path, reject: Reject) -> Year:
    """The five tables of one file, without addresses. A malformed grant is rejected, and a file cut short refused."""
    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)
    grants, fault, whole = [], "", True
    for head, tail in documents(archives.blocks(path, ".xml")):
        root = _ROOT.search(head)
        whole = root is not None and b"</" + root[1] in tail
        if root and root[1] == _GRANT:
            try:
                grants.append(_grant(etree.fromstring(_front_page(head, root.start()), parser)))
            except (etree.XMLSyntaxError, ValueError) as error:
                fault = f" The last could not be read: {error}."
                reject(path.name, "the grant cannot be read", [f"{error}: {head[root.start() :][:400]!r}"])
    if not grants:
        raise AtlasError(
            f"{path} holds no usable us-patent-grant document in UTF-8.{fault} "
            "Use the weekly ipg files of 2005 onward; applications and earlier grants have other formats."
        )
    if not whole:
        raise AtlasError(f"{path} ends in the middle of a document. Download it again.")
    return _tables(pl.DataFrame(grants, schema=_SCHEMA, orient="row"))


def _tables(rows: pl.DataFrame) -> Year:
    rows = rows.with_columns(stored_ids(rows["patent_id"])).unique("patent_id", keep="last", maintain_order=True)
    limits.check_texts(rows)
    cited = listed(rows, "citations", "cited_id")
    return {
        "citations": cited.with_columns(stored_ids(cited["cited_id"])).filter(
            pl.col("cited_id").str.contains(STORED_GRANT)
        ),
        "inventors": listed(rows, "inventors", "name"),
        "assignees": listed(rows, "assignees", "name"),
        "classifications": listed(rows, "classifications", "cpc"),
        "patents": rows.select("patent_id", "date", "kind", "title", "abstract", type=grant_type(pl.col("patent_id"))),
    }


def _front_page(document: bytes, start: int) -> bytes:
    end = document.find(_FRONT_END, start)
    closing = _FRONT_END
    if end >= 0 and document.find(b"<abstract", end) >= 0:
        closing = b"</abstract>"
        end = document.find(closing, end)
    if end < 0:
        raise ValueError(f"its front page is cut short, or over {limits.XML_FRONT_PAGE_BYTES // limits.MIB} MiB")
    return _ENTITY.sub(_character, document[start:end]) + closing + b"</" + _GRANT + b">"


def _character(entity: re.Match[bytes]) -> bytes:
    """Early grants use named entities that only their DTD declares. An unknown one is kept as text."""
    text = html5.get(entity[1].decode())
    return b"".join(b"&#%d;" % ord(character) for character in text) if text else b"&amp;" + entity[1]


def _path(expression: str) -> Any:
    return etree.XPath(expression, smart_strings=False)


_FRONT = "us-bibliographic-data-grant"
_CITED = _path("(references-cited|us-references-cited)/*/patcit/document-id[country='US']/doc-number/text()")
_INVENTORS = _path(
    "us-parties/inventors/inventor | parties/applicants/applicant[@app-type='applicant-inventor'] | parties/inventors/*"
)
_CPC_PARTS = ("section", "class", "subclass", "main-group", "subgroup")


def _grant(root: Any) -> tuple[object, ...]:
    front = root.find(_FRONT)
    identity = root.find(f"{_FRONT}/publication-reference/document-id")
    if identity is None or not (number := _text(identity.find("doc-number"))):
        raise ValueError("it has no number")
    codes = (
        [(code.findtext(part) or "").strip() for part in _CPC_PARTS]
        for code in front.iterfind("classifications-cpc//classification-cpc")
    )
    return (
        number,
        _text(identity.find("kind")),
        _text(front.find("invention-title")),
        " ".join(filter(None, map(_text, root.iterfind("abstract/*")))) or _text(root.find("abstract")),
        datetime.strptime(_text(identity.find("date")) or "", "%Y%m%d").date(),
        _CITED(front),
        _names(_INVENTORS(front)),
        _names(front.iterfind("assignees/assignee")),
        [f"{''.join(code[:4])}/{code[4]}" for code in codes if all(code)],
    )


def _text(element: Any) -> str | None:
    return None if element is None else " ".join("".join(element.itertext()).split()) or None


def _names(parties: Iterable[Any]) -> list[str]:
    names = []
    for party in parties:
        person = " ".join(filter(None, (_text(party.find(f".//{part}")) for part in ("first-name", "last-name"))))
        names.append(person or _text(party.find(".//orgname")) or _text(party.find(".//name")))
    return list(filter(None, names))
