"""The usual names of a table's columns, and which column plays which role."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

from patent_atlas.errors import AtlasError

PATENT_NUMBER = (
    "patent id, patent number, patent no, patent num, patent nr, publication number, publication no, pub no, "
    "display key, document id, grant number, us patent, us patent number, us patent no, patent, patent numbers, "
    "publication numbers, patent ids, patents, veroffentlichungsnummer, numero de publication, pn"
)
_NAMES = {
    "id": f"{PATENT_NUMBER}, id, document number, doc number, doc id, job id, paper id, doi, eid, pmid, seed, seeds, "
    "number",
    "title": "title, patent title, invention title, title localized, job title, article title, document title, "
    "headline, titel, titre",
    "text": "abstract, patent abstract, abstract text, abstract localized, text, summary, description, "
    "job description, body, content, full text, zusammenfassung, abrege",
    "grant_date": "grant date, date granted, granted, patent date, issue date, date issued",
    "publication_date": "publication date, date published, published, pub date, published at, "
    "veroffentlichungsdatum, date de publication",
    "date": "date, posted, date posted, posted date, posting date, posted on, posted at, created, created at, "
    "date created, timestamp, datetime, datum, publication year, grant year, year",
    "type": "patent type, type",
    "kind": "kind code, wipo kind, kind",
    "inventors": "inventors, inventor, inventor/author, inventor names, inventor name, inventor harmonized, authors, "
    "author, author/s, erfinder, inventeurs",
    "assignees": "assignees, assignee, assignee name, applicants, applicant, applicant name, assignee harmonized, "
    "owners, company, company name, employer, organization, organisation, anmelder, demandeurs",
    "cpc": "cpc, cpc classifications, classifications cpc, cpc codes, cpc code, cpc group, cpci",
    "citations": "cites, cited patents, cited ids, backward citations, citation, citations",
    "top_terms": "top terms",
    "embedding": "embedding, embedding v1",
}


def key(name: str) -> str:
    """A column name without case, accents, spaces or punctuation, so that `Patent_ID` equals `patent id`."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name).lower())


def keys(names: str) -> list[str]:
    """The keys of a comma-separated list of names."""
    return [key(name) for name in names.split(",")]


ROLES = {role: keys(names) for role, names in _NAMES.items()}
"""For each role, the keys of the columns that may play it, best first."""


def known_keys(named: Iterable[str] = ()) -> set[str]:
    """The keys by which a header is recognised."""
    return {name for names in ROLES.values() for name in names} | set(map(key, named))


def assign_roles(header: Sequence[str], named: Mapping[str, str], origin: object) -> dict[str, str]:
    """The column for each role. `named` overrides the usual names, and "" there turns a role off."""
    columns = {key(name): name for name in reversed(header)}
    for role, name in named.items():
        if name and key(name) not in columns:
            raise AtlasError(
                f"source.columns.{role} is {name!r}, but the columns of {origin} are: {', '.join(header)}."
            )
    roles = {role: name if name in header else columns[key(name)] for role, name in named.items() if name}
    free = {found: name for found, name in columns.items() if name not in roles.values()}
    off = {*named, *(("grant_date", "publication_date") if "date" in named else ())}
    for role, names in ROLES.items():
        if role not in off and (found := next((name for name in names if name in free), None)):
            roles[role] = free[found]
    return roles
