"""Patent numbers: every usual spelling of a document, reduced to one.

A US grant is spelled as in PatentsView (`7487066`, `D456723`). A published application (`US20190081352A1`) and a
non-US document (`EP2525365A1`) keep their office and kind code. Any other id is only trimmed. The patterns are
read by both `re` and polars, so they use no look-around.
"""

import re
from collections.abc import Sequence

import polars as pl

_GAP = r"[ \-]{0,3}"
_US = r"U\.? ?S\.?"
_LEAD = rf"(?:(?:(?:{_US}{_GAP})?PAT(?:ENT|\.)?|{_US}){_GAP}(?:NO\.?|NUMBER|#)?|NO\.){_GAP}"
_SERIES = r"(?:DES|D|RE|PP|H|T|X)\.?"
_MILLIONS = r"[0-9]{1,2}(?:,[0-9]{3},|\.[0-9]{3}\.| [0-9]{3} )[0-9]{3}"
_GROUPED = rf"{_MILLIONS}|[0-9]{{1,3}},[0-9]{{3}}"
_GRANT = (
    rf"(?:{_LEAD}(?:{_SERIES}{_GAP})?(?:{_GROUPED}|[0-9]{{1,9}})|{_SERIES} ?(?:{_GROUPED}|[0-9]{{5,8}}|[1-9][0-9]*)"
    rf"|{_MILLIONS}|[0-9]{{7,8}}|[1-9][0-9]{{4,5}})(?:\.0+|{_GAP}[ABCEHPS][0-9]?|-[0-9]{{8}})?"
)
_YEAR, _EARLY_KIND = "20[0-9]{2}", rf"(?:{_GAP}[AP][0-9])"
_APPLICATION = (
    rf"(?:{_US}{_GAP}{_YEAR}[/ \-]?[0-9]{{6,7}}|{_YEAR}/[0-9]{{6,7}}|{_YEAR}0[0-9]{{6}}){_EARLY_KIND}?"
    rf"|{_YEAR}[0-9]{{6}}{_EARLY_KIND}"
)
_SERIAL = rf"{_GAP}[A-Z]{{0,2}}(?:{_MILLIONS}|[0-9]{{2,4}}[/\-][0-9]{{5,7}}|[0-9]{{4,13}})"
_KIND = rf"{_GAP}[ABCDELMRSTUY][0-9]?"
# Without a kind code, only the large offices are told from a table's own ids, such as AD-12345.
_FOREIGN = rf"(?:[A-TV-Z][A-Z]|U[AYZ]){_SERIAL}{_KIND}|(?:EP|WO|JP|CN|KR|DE|GB|FR|CA|AU|TW|RU){_SERIAL}"
_LINK = r"(?i)^https?://patents\.google\.com/patent/(\w+)(?:[/?].*)?$"

_MENTION = re.compile(rf"(?<![^\s,;|(\"'])(?:{_APPLICATION}|{_FOREIGN}|{_GRANT})(?=\.?(?:[\s,;|)\"']|$))", re.I)
STORED_GRANT = r"^(?:D|RE|PP|H|T|X)?[1-9][0-9]{0,7}$"
STORED_APPLICATION = rf"^US{_YEAR}[0-9]{{7}}[AP][0-9]$"
STORED_FOREIGN = rf"^(?:{_FOREIGN})$"
TYPES = {
    "": "utility",
    "D": "design",
    "PP": "plant",
    "RE": "reissue",
    "H": "statutory invention registration",
    "T": "defensive publication",
}


def stored_ids(ids: pl.Series) -> pl.Series:
    """`US 7,487,066 B2` becomes `7487066`, and `US-2019081352-A1` becomes `US20190081352A1`."""
    odd = (ids.cast(pl.UInt32, strict=False).is_null() | (ids < "1")).arg_true()
    odd = odd.filter(~ids.gather(odd).str.contains(STORED_GRANT))
    if odd.is_empty():
        return ids
    return ids.clone().scatter(odd, _respelled(ids.gather(odd)))


def _respelled(ids: pl.Series) -> pl.Series:
    spelling, compact = pl.col("spelling"), pl.col("compact")
    plain = pl.col("id").str.normalize("NFKC").str.replace(_LINK, "${1}").str.to_uppercase()
    bare = spelling.str.replace(r"([0-9])(?:\.0{1,2}|-[0-9]{8})$", "${1}").str.replace_all(r"[^A-Z0-9]", "")
    grant = compact.str.replace(r"^(?:US)?(?:PAT(?:ENT)?)?(?:NO|NUMBER)?([A-Z]*?)(?:ES)?0*([0-9]+).*$", "${1}${2}")
    parts = compact.str.extract_groups(r"^(?:US)?([0-9]{4})([0-9]+)(.+)?$").struct
    application = pl.concat_str(pl.lit("US"), parts[0], parts[1].str.zfill(7), parts[2].fill_null("A1"))
    rows = (
        pl.DataFrame({"id": ids.str.strip_chars().replace("", None)})
        .with_columns(spelling=plain.str.replace_all(r"\p{Pd}", "-"))
        .with_columns(compact=bare)
    )
    ids = rows["id"]
    for pattern, spelled in ((_FOREIGN, compact), (_GRANT, grant), (_APPLICATION, application)):
        found = rows["spelling"].str.contains(f"^(?:{pattern})$").arg_true()
        ids = ids.scatter(found, rows[found].select(spelled).to_series())
    return ids


def split_ids(text: str) -> list[str]:
    """The ids in one line or cell, as typed. What is not a patent number is split at list separators and kept."""
    ids, position = [], 0
    for mention in _MENTION.finditer(text):
        ids += [*_other_ids(text[position : mention.start()]), mention[0]]
        position = mention.end()
    return ids + _other_ids(text[position:])


def _other_ids(text: str) -> list[str]:
    ids = []
    for token in re.split(r"[,;|\t\r\n]", text):
        words = token.split()
        if all(re.search(r"\d", word) for word in words):
            ids += [word.strip("\"'") for word in words]
        elif re.search(r"\w", token) and token.strip().lower() not in ("and", "or"):
            ids.append(token.strip().strip("\"'"))
    return ids


def is_document(ids: pl.Series) -> pl.Series:
    """Whether each stored id is a patent number, and too long to be a row number or a year."""
    known = ids.str.contains(f"{STORED_GRANT}|{STORED_APPLICATION}|{STORED_FOREIGN}")
    return (known & ~ids.str.contains(r"^[A-Z]?[0-9]{1,4}$")).fill_null(False)


def family_members(cells: Sequence[str]) -> list[list[tuple[int, str]]]:
    """For cells that list a family's numbers: the position and id of each US grant, or else of the first number.

    A cell that is not such a list gives nothing.
    """
    listed = pl.Series([split_ids(cell) for cell in cells], dtype=pl.List(pl.String))
    rows = pl.DataFrame({"id": listed}).with_row_index("cell").explode("id")
    ids = stored_ids(rows["id"])
    grant, place = pl.col("id").str.contains(STORED_GRANT), pl.int_range(pl.len()).over("cell")
    rows = rows.with_columns(id=ids, known=is_document(ids), place=place).filter(pl.col("known").all().over("cell"))
    members: list[list[tuple[int, str]]] = [[] for _ in cells]
    for cell, number, _, position in rows.filter(grant | (~grant.any().over("cell") & (pl.col("place") == 0))).rows():
        members[cell].append((position, number))
    return members


def grant_type(ids: pl.Expr) -> pl.Expr:
    """The type that a stored US grant number implies. It is null for other documents."""
    series = pl.when(ids.str.contains(STORED_GRANT)).then(ids.str.strip_chars_end("0123456789"))
    return series.replace_strict(TYPES, default=None, return_dtype=pl.String)
