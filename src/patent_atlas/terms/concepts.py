"""Concepts as Siddharth, Li and Luo count them: noun phrases of two or more words, of any length."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from patent_atlas.arrays import owners, ranges
from patent_atlas.terms.grammar import noun_phrases
from patent_atlas.terms.lexicon import Kind, lemma
from patent_atlas.terms.stoplists import built_in
from patent_atlas.terms.tokens import Tokenizer


def count_concepts(texts: Sequence[str | None] | pl.Series) -> pl.DataFrame:
    """`concept` and its `count` of occurrences, commonest first. A concept is written with its head in the singular."""
    tokenizer = Tokenizer(built_in("stop_everywhere"))
    words, kinds, _ = tokenizer.read(texts).expand()
    inside, nouns = noun_phrases(kinds)
    # In "a ratchet and pawl unit", one determiner serves both nouns, so they modify the same head.
    around, member = np.pad(kinds, 2), np.pad(inside, 2)
    shared = (around[:-4] == Kind.DETERMINER) & member[1:-3] & (kinds == Kind.AND) & member[3:-1] & member[4:]
    inside |= shared
    opens = np.flatnonzero(inside & ~member[1:-3] & ~np.roll(shared, 1) & ~shared)
    last = np.flatnonzero(nouns & ~np.append(inside[1:], False))
    first = opens[np.searchsorted(opens, last, side="right") - 1]
    first, lengths = first[last > first], (last - first + 1)[last > first]
    tokens = words[ranges(first, lengths)]
    tokens[np.cumsum(lengths) - 1] += len(tokenizer.forms)
    heads = [
        lemma(form) if k == Kind.PLURAL else form for form, k in zip(tokenizer.forms, tokenizer.kinds, strict=True)
    ]
    spelled = pl.DataFrame({"phrase": owners(lengths), "concept": pl.Series(tokenizer.forms + heads)[tokens]})
    phrases = spelled.group_by("phrase").agg("concept").select(pl.col("concept").list.join(" "))
    counts = phrases.group_by("concept").agg(count=pl.len().cast(pl.Int64))
    return counts.sort("count", "concept", descending=[True, False])
