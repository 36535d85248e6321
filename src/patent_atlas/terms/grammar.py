"""Where noun phrases lie, judged from the class of each word and of its two neighbours."""

from functools import cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

from patent_atlas.terms.lexicon import Kind

OUTSIDE, MODIFIER, NOUN = range(3)


def role(before: Kind, word: Kind, after: Kind) -> int:
    """Whether a word stands outside a noun phrase, can only modify in one, or is a noun."""
    if word < Kind.NOUN or word == Kind.ADVERB:
        return OUTSIDE
    opened = before in (Kind.DETERMINER, Kind.ADJECTIVE)
    continues = after in (Kind.NOUN, Kind.PLURAL, Kind.ADJECTIVE, Kind.VERB_ING)
    if after == Kind.DETERMINER and not opened:  # "couples the", "to control a"
        return OUTSIDE
    match word:
        case Kind.ADJECTIVE:
            return MODIFIER if before not in (Kind.PLURAL, Kind.AUXILIARY) else OUTSIDE
        case Kind.PLURAL:  # "the frame supports heavy loads"
            inside = before < Kind.NOUN or opened or after not in (Kind.NOUN, Kind.PLURAL, Kind.ADJECTIVE)
        case Kind.VERB_S:
            inside = opened
        case Kind.VERB:  # "a ratchet", "the engine mount"
            inside = opened or before in (Kind.NOUN, Kind.VERB_ING)
        case Kind.VERB_ED:  # "a printed circuit", "an LED"
            if continues and before not in (Kind.AUXILIARY, Kind.PLURAL, Kind.ADVERB):
                return MODIFIER
            inside = before == Kind.DETERMINER
        case Kind.VERB_ING:  # "the outer casing", "light emitting diode", "machine learning,"
            if continues and (opened or before in (Kind.NOUN, Kind.PUNCTUATION, Kind.VERB_ING)):
                return MODIFIER
            inside = opened or (before == Kind.NOUN and after in (Kind.PUNCTUATION, Kind.AUXILIARY, Kind.AND))
        case _:
            inside = True
    return NOUN if inside else OUTSIDE


@cache
def _role_table() -> NDArray[np.uint8]:
    return np.array([role(*kinds) for kinds in product(Kind, repeat=3)], np.uint8)


def noun_phrases(kinds: NDArray[np.uint8]) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which words lie in a noun phrase, and which of those are nouns."""
    padded = np.pad(kinds, 1).astype(np.uint16)
    roles = _role_table().take((padded[:-2] * len(Kind) + padded[1:-1]) * len(Kind) + padded[2:])
    return roles != OUTSIDE, roles == NOUN
