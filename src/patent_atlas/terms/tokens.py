"""Text to words, and words to the 64-bit keys of the terms they form."""

import re
import unicodedata
from array import array
from collections.abc import Mapping, Sequence
from functools import reduce
from importlib import import_module
from itertools import chain, pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
import xxhash
from numpy.typing import NDArray

from patent_atlas.arrays import Growing, offsets_of
from patent_atlas.terms import lexicon
from patent_atlas.terms.grammar import noun_phrases
from patent_atlas.terms.lexicon import Kind

FORM_SHIFT = 4
"""A stored token is form << 4 | run << 2 | phrase. `run` counts the words back to a stop word or punctuation, and
`phrase` back to the start of its noun phrase if it is a noun, or is 0. Both stop at 3."""
MIXER = np.uint64(0x9E3779B97F4A7C15)
"""A term's key is the key of all but its last word, times this, plus the key of that word."""

_PIECE = re.compile(r"&\w+;|\.[a-z]+\.|\w\w?(?:/\w\w?)+(?!\w)|\w+(?:(?:-|(?<=\d)\.(?=\d))\w+)*|[^\w\s]")
_LETTER = re.compile(r"[^\W\d_]")
_MARKUP = re.compile(r"</?[a-z]+>|\.su[bp]\.|['’]s\b|(?<=\w)['’](?=\w)|[\"“”®™\u00ad]")
_PREFIX = re.compile("anti|bio|inter|intra|micro|multi|nano|non|omni|poly|post|pre|pseudo|self|semi|sub|tri|ultra")
_BREAK = 0
"""The number of the word that stands for all punctuation and figures."""
Texts = pl.Series | Sequence[str | None]


class Chunks(NamedTuple):
    """Texts as numbered runs of non-spaces. Chunk c is the words `words[starts[c]:starts[c + 1]]`."""

    codes: NDArray[np.int32]
    offsets: NDArray[np.int64]
    starts: NDArray[np.int32]
    words: NDArray[np.int32]
    kinds: NDArray[np.uint8]

    def expand(self) -> tuple[NDArray[np.int32], NDArray[np.uint8], NDArray[np.int64]]:
        """Every word and mark in order, the class of each, and where each text starts."""
        firsts = self.starts.take(self.codes)
        spans = self.starts[1:].take(self.codes) - firsts
        bounds = offsets_of(spans)
        places = np.repeat(firsts - bounds[:-1], spans) + np.arange(bounds[-1])
        words = self.words.take(places)
        return words, self.kinds.take(words), bounds[self.offsets]

    def encode(self) -> tuple[NDArray[Any], NDArray[np.int64]]:
        """The content words as stored tokens, and where each text's tokens start."""
        words, kinds, offsets = self.expand()
        content = kinds >= Kind.NOUN
        inside, nouns = noun_phrases(kinds)
        flags = _depth(content) << 2 | _depth(inside) * nouns
        kept = np.flatnonzero(content)
        return words.take(kept).view(np.uint32) << FORM_SHIFT | flags.take(kept), np.searchsorted(kept, offsets)


class Tokenizer:
    """Splits text by one set of rules. It numbers the words it meets, and analyses each distinct chunk once."""

    def __init__(self, stop: Sequence[str], keep: Sequence[str] = (), normalise: str = "lemma") -> None:
        self.forms, self.keys, self.kinds = ["."], array("Q", [0]), array("B", [Kind.PUNCTUATION])
        self._keep = [words for phrase in keep if (words := re.findall(r"\w+", phrase))]
        self._joined = tuple("_".join(words) for words in self._keep)
        self._stop = frozenset(map(_plain, stop))
        self._stem = import_module("Stemmer").Stemmer("english", 0).stemWord if normalise == "stem" else None
        self._word_ids: dict[str, int] = {}
        self._chunk_ids: dict[str, int] = {}
        self._starts, self._words = array("i", [0]), array("i")
        self._tables = Growing(self._starts), Growing(self._words), Growing(self.kinds)

    @classmethod
    def of(cls, rules: Mapping[str, Any]) -> Self:
        """The tokenizer for the settings of a `term_counts` output."""
        return cls(rules["stop_everywhere"], rules["keep_phrases"], rules["normalise"])

    def read(self, texts: Texts) -> Chunks:
        """The chunks of these texts. A full stop closes each, so no term or phrase runs on into the next."""
        text = pl.Series(texts, dtype=pl.String).fill_null("").str.to_lowercase()
        for words in self._keep:
            text = text.str.replace_all(r"\b" + r"[\s-]+".join(words) + r"(s?)\b", "_".join(words) + "${1}")
        codes, offsets = self._number(text + " . ")
        return Chunks(codes, offsets, *(table.now() for table in self._tables))

    def phrase_keys(self, phrases: Texts) -> list[int | None]:
        """The key of each phrase, or None if it has punctuation, a stop word or no words."""
        words, _, offsets = self.read(phrases).expand()
        keys = [[self.keys[word] for word in words[start : end - 1]] for start, end in pairwise(offsets)]
        return [
            reduce(lambda a, b: (a * int(MIXER) + b) % 2**64, each) if each and all(each) else None for each in keys
        ]

    def _number(self, texts: pl.Series) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        """The number of every chunk, and where each text's start."""
        split = [text.split() for text in texts]
        for chunk in dict.fromkeys(chain.from_iterable(split)):
            if chunk not in self._chunk_ids:
                self._chunk_ids[chunk] = len(self._chunk_ids)
                self._add_chunk(chunk)
        codes = np.fromiter(map(self._chunk_ids.__getitem__, chain.from_iterable(split)), np.int32)
        return codes, offsets_of(np.array([len(each) for each in split], np.int64))

    def _add_chunk(self, chunk: str) -> None:
        bare = chunk.rstrip(",.;:)")
        if bare.isascii() and bare.isalnum():
            self._words.append(self._word(bare))
            if len(bare) < len(chunk):
                self._words.append(_BREAK)
        else:
            for piece in _PIECE.findall(_plain(_MARKUP.sub("", chunk))):
                self._words.extend(map(self._word, self._unhyphenate(piece) if "-" in piece else (piece,)))
        self._starts.append(len(self._words))

    def _unhyphenate(self, word: str) -> list[str]:
        """Light-emitting is two words, but x-ray, non-volatile and peer-to-peer are one each."""
        parts = word.split("-")
        apart = min(map(len, parts)) > 2 and "".join(parts).isalpha() and self._stop.isdisjoint(parts)
        return parts if apart and not _PREFIX.fullmatch(parts[0]) else [word]

    def _word(self, word: str) -> int:
        found = self._word_ids.get(word)
        if found is None:
            found = self._word_ids[word] = self._add_word(word)
        return found

    def _add_word(self, word: str) -> int:
        base = lexicon.lemma(word)
        if word in self._stop or base in self._stop:
            key, kind = 0, lexicon.STOP_KINDS.get(word, Kind.OTHER_STOP)
        elif (len(word) == 1 and word.isascii()) or word[0] in "&." or not _LETTER.search(word):
            return _BREAK
        else:
            root = (self._stem(base) if self._stem else base).replace("-", "")
            key, kind = xxhash.xxh3_64_intdigest(root.encode()), lexicon.kind(word)
        self.forms.append(word.replace("_", " ") if word.startswith(self._joined) else word)
        self.keys.append(key)
        self.kinds.append(kind)
        return len(self.forms) - 1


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
