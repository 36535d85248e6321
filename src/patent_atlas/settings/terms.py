"""Terms, their series and their emergence."""

from typing import Literal

from pydantic import Field

from patent_atlas.settings.section import Section


class TermSettings(Section):
    """Terms, their series and their emergence."""

    normalise: Literal["lemma", "stem"] = "lemma"
    """lemma folds plurals and verbs in -s; stem (Snowball) also folds -ed, -ing and derived words."""
    max_words: int = Field(3, ge=1, le=3)
    """The longest term."""
    stop_everywhere: list[str] | str = []
    """Words that no term may hold, as a list or a file with one a line. They add to the built-in list, and an entry
    that starts with a minus takes a word off it."""
    stop_alone: list[str] | str = []
    """Words that are no term by themselves but may be part of one, in the same form."""
    stop_phrases: list[str] | str = []
    """Phrases that are no term, in the same form."""
    keep_phrases: list[str] | str = []
    """Phrases to read as one word although they hold a stop word, such as "internet of things"."""
    min_documents: int | None = Field(None, ge=1)
    """The fewest documents a term must be in. Unset, it is 2, then 3 from 100,000 documents and 4 from a million."""
    max_word_share: float = Field(0.05, gt=0, le=1)
    """A single word in more than this share of documents is left out of lists. It can still be looked up."""
    max_phrase_share: float = Field(0.99, gt=0, le=1)
    """The same limit for longer terms."""
    features: int = Field(100_000, ge=1)
    """Feature reduction keeps this many terms by each of mean, variance and entropy, and every admitted term."""
    min_families: int = Field(5, ge=1)
    """A term is admitted to the emerging and declining lists once this many families use it within `recent_years`."""
    recent_years: int = Field(3, ge=1, le=50)
    """The length of the window in which growth is looked for."""
    base_years: int = Field(5, ge=1, le=100)
    """The length of the window before it, with which it is compared."""
    caution: float = Field(2.0, ge=0)
    """How many standard errors are taken off a term's growth or loss."""
    min_assignees: float = Field(3.0, ge=1)
    """The effective number of assignees that an emerging or declining term needs, where the corpus has assignees."""
    word_vectors: str | None = None
    """A GloVe, word2vec or fastText file for --like. Unset, --like uses the sentence encoder."""
    min_likeness: float | None = Field(None, ge=-1, le=1)
    """The cosine that a term must reach with a --like phrase. Unset: 0.3 for the encoder, 0.6 for word vectors."""

    @property
    def admission(self) -> int:
        """The families that admit a term. Below `min_documents`, later documents would decide earlier lists."""
        return max(self.min_families, self.min_documents or 1)
