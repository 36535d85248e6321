"""Text to words, and words to the 64-bit keys of the terms they form."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import xxhash
from numpy.typing import NDArray

from patent_atlas.terms import lexicon
from patent_atlas.terms.arrays import offsets_of, ranges
from patent_atlas.terms.grammar import noun_phrases
from patent_atlas.terms.lexicon import Kind

FORM_SHIFT = 4
"""A stored token is form << 4 | run << 2 | phrase. `run` counts the words back to a stop word or punctuation, and
`phrase` back to the start of its noun phrase if it is a noun, or is 0. Both stop at 3."""
MIXER = np.uint64(0x9E3779B97F4A7C15)
"""A term's key is the key of all but its last word, times this, plus the key of that word."""

_PIECE = re.compile(r"&\w+;|\.[a-z]+\.|\w\w?(?:/\w\w?)+(?!\w)|\w+(?:(?:-|(?<=\d)\.(?=\d))\w+)*|[^\w\s]")
_MARKUP = re.compile(r"</?[a-z]+>|\.su[bp]\.|['’]s\b|(?<=\w)['’](?=\w)|[\"“”®™\u00ad]")
_PREFIXES = frozenset(
    "anti bio inter intra micro multi nano non omni poly post pre pseudo self semi sub tri ultra".split()
)
_CACHED = 1 << 19


class Word(NamedTuple):
    """A spelling, the key of its lemma or stem, and its class."""

    form: str
    key: int
    kind: int


_BREAK = Word(".", 0, Kind.PUNCTUATION)


@dataclass(frozen=True)
class Reading:
    """Texts as one run of words and punctuation. `tokens` index `words`; `offsets` bound each text."""

    words: list[Word]
    tokens: NDArray[np.int32]
    kinds: NDArray[np.uint8]
    offsets: NDArray[np.int64]


class Tokenizer:
    """Splits text by one set of rules. Each distinct run of non-spaces is analysed once."""

    def __init__(self, stop: Sequence[str], keep: Sequence[str] = (), normalise: str = "lemma") -> None:
        self.keep = [re.findall(r"\w+", phrase) for phrase in keep]
        self.stem = None
        if normalise == "stem":
            import Stemmer

            self.stem = Stemmer.Stemmer("english", 0).stemWord
        self.stop = frozenset(map(_plain, stop))
        self._word = lru_cache(_CACHED)(self._analyse)
        self._pieces = lru_cache(_CACHED)(self._split)

    def read(self, texts: pl.Series | Sequence[str | None]) -> Reading:
        """Every word and mark of these texts."""
        import pyarrow.compute as pc

        text = pl.Series(texts, dtype=pl.String).fill_null("").str.to_lowercase()
        for words in filter(None, self.keep):
            text = text.str.replace_all(r"\b" + r"[\s-]+".join(words) + r"\b", "_".join(words))
        split = pc.ascii_split_whitespace((text + " .").rechunk().to_arrow())
        coded = split.flatten().dictionary_encode()
        pieces = list(map(self._pieces, coded.dictionary.to_pylist()))
        index: dict[Word, int] = {}
        flat = np.array([index.setdefault(word, len(index)) for word in chain.from_iterable(pieces)], np.int32)
        lengths = np.fromiter(map(len, pieces), np.int32, len(pieces))
        codes = pl.Series(coded.indices).to_numpy()
        spans = lengths.take(codes)
        tokens = flat.take(ranges(offsets_of(lengths).take(codes), spans))
        kinds = np.array([word.kind for word in index], np.uint8).take(tokens)
        return Reading(list(index), tokens, kinds, offsets_of(spans)[pl.Series(split.offsets).to_numpy()])

    def encode(self, texts: pl.Series | Sequence[str | None]) -> tuple[list[Word], NDArray[np.uint32], NDArray[Any]]:
        """The distinct words, the content words as stored tokens, and where each text's tokens start."""
        reading = self.read(texts)
        content = reading.kinds >= Kind.NOUN
        inside, nouns = noun_phrases(reading.kinds)
        flags = _depth(content) << 2 | _depth(inside) * nouns
        kept = np.flatnonzero(content)
        tokens = reading.tokens.take(kept).view(np.uint32) << FORM_SHIFT | flags.take(kept)
        return reading.words, tokens, np.searchsorted(kept, reading.offsets)

    def key(self, phrase: str) -> int | None:
        """The key of a phrase, or None if it has punctuation or a stop word inside, or no words."""
        text = phrase.lower()
        for words in filter(None, self.keep):
            text = re.sub(r"\b" + r"[\s-]+".join(words) + r"\b", "_".join(words), text)
        key = 0
        for word in chain.from_iterable(map(self._pieces, text.split())):
            if word.kind < Kind.NOUN:
                return None
            key = (key * int(MIXER) + word.key) % 2**64
        return key or None

    def _split(self, chunk: str) -> tuple[Word, ...]:
        if chunk.isascii() and chunk.isalpha():
            return (self._word(chunk),)
        pieces = []
        for piece in _PIECE.findall(_plain(_MARKUP.sub("", chunk))):
            parts = piece.split("-")
            # "light-emitting" is "light emitting", but "x-ray", "non-volatile" and "peer-to-peer" are single words.
            apart = parts[0] not in _PREFIXES and all(len(p) > 2 and p.isalpha() and p not in self.stop for p in parts)
            pieces += parts if apart else [piece]
        return tuple(map(self._word, pieces))

    def _analyse(self, word: str) -> Word:
        base = lexicon.lemma(word)
        if word in self.stop or base in self.stop:
            return Word(word, 0, lexicon.STOP_KINDS.get(word, Kind.OTHER_STOP))
        if (len(word) == 1 and word.isascii()) or word[0] in "&." or not any(map(str.isalpha, word)):
            return _BREAK
        root = (self.stem(base) if self.stem else base).replace("-", "")
        return Word(word.replace("_", " "), xxhash.xxh3_64_intdigest(root.encode()), lexicon.kind(word))


def _plain(text: str) -> str:
    """Without accents on Latin letters, ligatures or typographic hyphens. Other scripts are kept."""
    if text.isascii():
        return text
    bare = re.sub(r"(?<=[a-zA-Z])[\u0300-\u036f]+", "", unicodedata.normalize("NFKD", text))
    return re.sub(r"[\u2010\u2011\u2013\u2212]", "-", unicodedata.normalize("NFC", bare).lower())


def _depth(flags: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """How many flags in a row end at each place, up to 3."""
    depth = flags.astype(np.uint8)
    pairs = flags[1:] & flags[:-1]
    depth[1:] += pairs
    depth[2:] += pairs[1:] & flags[:-2]
    return depth


@lru_cache(2)
def _tokenizer(stop: tuple[str, ...], keep: tuple[str, ...], normalise: str) -> Tokenizer:
    return Tokenizer(stop, keep, normalise)


def tokenizer(rules: dict[str, Any]) -> Tokenizer:
    """The tokenizer for the settings of a `term_counts` output."""
    return _tokenizer(tuple(rules["stop_everywhere"]), tuple(rules["keep_phrases"]), rules["normalise"])


def term_keys(word_keys: NDArray[np.uint64], tokens: NDArray[np.uint32], max_words: int) -> NDArray[np.uint64]:
    """Row n - 1 has the key of the n-word term that ends at each token, or 0 where there is none."""
    keys = np.zeros((max_words, len(tokens)), np.uint64)
    keys[0] = word_keys
    run = (tokens[1:] >> 2 & 3).astype(np.uint8)
    for row in range(1, max_words):
        longer = keys[row, 1:]
        np.multiply(keys[row - 1, :-1], MIXER, out=longer)
        longer += word_keys[1:]
        longer *= run > row
    return keys
