"""Patent numbers: every usual spelling of a US grant, reduced to the one PatentsView uses."""

import polars as pl

_US_GRANT = r"^(?:US)?(?:PAT(?:ENT)?)?(?:NO)?(D|RE|PP|H|T|X)?0*([1-9]\d{0,7})(?:[ABCEHPS]\d?)?$"


def stored_ids(ids: pl.Series) -> pl.Series:
    """`US 7,487,066 B2` becomes `7487066` and `D0456723` becomes `D456723`. Other ids are only trimmed."""
    odd = (ids.is_not_null() & (ids.cast(pl.UInt32, strict=False).is_null() | (ids < "1"))).arg_true()
    if odd.is_empty():
        return ids
    text = pl.first().str.strip_chars()
    compact = text.str.to_uppercase().str.replace_all(r"[\s,.\-]", "")
    spelled = pl.when(compact.str.contains(_US_GRANT)).then(compact.str.replace(_US_GRANT, "${1}${2}"))
    fixed = ids.gather(odd).to_frame().select(spelled.when(text != "").then(text)).to_series()
    return ids.clone().scatter(odd, fixed)
