"""Folding the spellings of one firm or person into one key."""

import polars as pl

_LEGAL_FORMS = (
    "inc|incorporated|corp|corporation|co|company|ltd|limited|llc|llp|lp|plc|gmbh|mbh|kg|ag|aktiengesellschaft|sa|sas|"
    "spa|srl|nv|bv|ab|oy|oyj|as|pte|pty|kk|kabushiki|kabushikikaisha|kaisha|publ|the|and"
)


def folded(name: pl.Expr) -> pl.Expr:
    """Lower-case words without accents or punctuation."""
    plain = name.str.normalize("NFKD").str.to_lowercase().str.replace_all(r"[\p{M}.']", "")
    return plain.str.replace_all(r"[^\p{L}\p{N}]+", " ").str.strip_chars()


def firm_key(name: pl.Expr) -> pl.Expr:
    """A folded name without its legal form, so that `Sony Corp.` and `SONY CORPORATION` are equal."""
    bare = folded(name).str.replace_all(rf"\b(?:{_LEGAL_FORMS})\b", "").str.replace_all(r" +", " ").str.strip_chars()
    return pl.when(bare == "").then(folded(name)).otherwise(bare)


def full_name(first: str, last: str) -> pl.Expr:
    """Two columns, either of which may be null, as one name."""
    return pl.concat_str(first, last, separator=" ", ignore_nulls=True).replace("", None)
