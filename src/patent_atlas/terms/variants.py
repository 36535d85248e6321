"""Folding the fragments of one phrase into one row."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from patent_atlas.arrays import among
from patent_atlas.terms.lexicon import lemma

MIN_OVERLAP = 0.5
MIN_COVER = 0.6
_SAMPLE = 400


class Variant(NamedTuple):
    """A term's spelling, and the ascending positions of the patents that put it on the list."""

    label: str
    patents: NDArray[Any]


@dataclass
class Group:
    """Indices of one row's terms: the one that earned its place, the one that names it, and all of them."""

    best: int
    name: int
    members: list[int]

    @property
    def others(self) -> list[int]:
        return [member for member in self.members if member != self.name]


def _found_in(patents: NDArray[Any], *others: NDArray[Any]) -> float:
    """The share of `patents` that are in one of `others`, from an even sample."""
    sample = patents[:: len(patents) // _SAMPLE + 1]
    return float(np.any([among(sample, other) for other in others], axis=0).mean())


def _abbreviates(short: list[str], long: list[str]) -> bool:
    """Whether `short` is one word made of the initials of `long`, and perhaps other letters of its words."""
    if len(short) != 1 or not 1 < len(long) <= len(short[0]) <= len(long) + 2:
        return False
    pattern = "".join(re.escape(word[0]) + "".join(f"{re.escape(c)}?" for c in word[1:]) for word in long)
    return bool(re.fullmatch(f"{pattern}s?", short[0]))


def group_variants(terms: Sequence[Variant]) -> list[Group]:
    """The rows of a ranked list, in order.

    Two terms are variants if they share a word, or one abbreviates the other, and half the patents of the rarer have
    both. A term joins the first row whose best or naming term is its variant. A row is named by its longest term
    among those in most of its patents.
    """
    words = [[lemma(word) for word in term.label.split()] for term in terms]
    sets, sizes = [set(each) for each in words], [len(term.patents) for term in terms]

    def related(one: int, other: int) -> bool:
        short, long = sorted((words[one], words[other]), key=len)
        if sets[one].isdisjoint(sets[other]) and not (short[0][0] == long[0][0] and _abbreviates(short, long)):
            return False
        return _found_in(*sorted((terms[one].patents, terms[other].patents), key=len)) >= MIN_OVERLAP

    def is_fragment(index: int) -> bool:
        """Whether this is a word, like "learning", that mostly stands at the end of listed phrases."""
        if len(words[index]) > 1:
            return False
        phrases = [term.patents for term, each in zip(terms, words, strict=True) if words[index][0] in each[1:]]
        return bool(phrases) and _found_in(terms[index].patents, *phrases) >= MIN_OVERLAP

    groups: list[Group] = []
    for index in sorted(range(len(terms)), key=is_fragment):
        group = next((each for each in groups if any(related(index, o) for o in {each.best, each.name})), None)
        if group is None:
            groups.append(Group(index, index, [index]))
            continue
        group.members.append(index)
        eligible = [member for member in group.members if len(words[member]) > 1 or member == group.best]
        enough = MIN_COVER * max(sizes[member] for member in eligible)
        wide = [member for member in eligible if sizes[member] >= enough]
        group.name = max(wide, key=lambda member: (len(words[member]), sizes[member]))
    return sorted(groups, key=lambda group: group.best)
