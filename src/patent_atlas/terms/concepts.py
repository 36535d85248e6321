"""Concepts as Siddharth, Li and Luo count them: noun phrases of two or more words, of any length."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from patent_atlas.terms.arrays import owners, ranges
from patent_atlas.terms.grammar import noun_phrases
from patent_atlas.terms.lexicon import Kind, lemma
from patent_atlas.terms.stoplists import built_in
from patent_atlas.terms.tokens import Tokenizer


def count_concepts(texts: Sequence[str | None] | pl.Series) -> pl.DataFrame:
    """`concept` and its `count` of occurrences, commonest first. A concept is written with its head in the singular."""
    reading = Tokenizer(built_in("stop_everywhere")).read(texts)
    inside, nouns = noun_phrases(reading.kinds)
    # In "a ratchet and pawl unit", one determiner serves both nouns, so they modify the same head.
    kinds, member = np.pad(reading.kinds, 2), np.pad(inside, 2)
    shared = (kinds[:-4] == Kind.DETERMINER) & member[1:-3] & (reading.kinds == Kind.AND) & member[3:-1] & member[4:]
    inside |= shared
    opens = np.flatnonzero(inside & ~member[1:-3] & ~np.roll(shared, 1) & ~shared)
    last = np.flatnonzero(nouns & ~np.append(inside[1:], False))
    first = opens[np.searchsorted(opens, last, side="right") - 1]
    first, lengths = first[last > first], (last - first + 1)[last > first]
    tokens = reading.tokens[ranges(first, lengths)]
    tokens[np.cumsum(lengths) - 1] += len(reading.words)
    forms = [word.form for word in reading.words]
    heads = [lemma(word.form) if word.kind == Kind.PLURAL else word.form for word in reading.words]
    words = pl.DataFrame({"phrase": owners(lengths), "concept": pl.Series(forms + heads, dtype=pl.String)[tokens]})
    phrases = words.group_by("phrase").agg("concept").select(pl.col("concept").list.join(" "))
    counts = phrases.group_by("concept").agg(count=pl.len().cast(pl.Int64))
    return counts.sort("count", "concept", descending=[True, False])
