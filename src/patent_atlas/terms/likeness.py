"""`--like`: which terms are close in meaning to given phrases, by the sentence encoder or by a word-vector file."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from patent_atlas.errors import AtlasError, import_extra
from patent_atlas.store.vectors import unit
from patent_atlas.terms.lexicon import lemma
from patent_atlas.terms.stoplists import built_in

if TYPE_CHECKING:
    from patent_atlas.project import Project

Encode = Callable[[list[str]], NDArray[Any]]
Likeness = Callable[[list[str]], NDArray[np.bool_]]
ENCODER_LIKENESS, WORD_LIKENESS = 0.3, 0.6
_FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")


def _read_vectors(path: Path) -> Any:
    """A file in GloVe's text format, word2vec's text or binary format, or fastText's; gzipped or not."""
    models = import_extra("gensim.models", "words")
    try:
        with import_extra("gensim.utils", "words").open(str(path), "rb") as file:
            first = file.readline(1000)
        if first.startswith(_FASTTEXT_MAGIC):
            return models.fasttext.load_facebook_vectors(str(path))
        header = bool(re.fullmatch(rb"\d+ \d+\s*", first))
        return models.KeyedVectors.load_word2vec_format(str(path), binary=".bin" in path.suffixes, no_header=not header)
    except (OSError, ValueError, EOFError, TypeError) as error:
        raise AtlasError(
            f"Cannot read word vectors from {path} ({error}). Name a GloVe, word2vec or fastText file; "
            "a binary word2vec file must end in .bin or .bin.gz."
        ) from error


def word_vector_encoder(path: Path) -> Encode:
    """Phrases as the mean of their words' unit vectors, less the mean of common words. Unknown phrases are zero."""
    vectors = _read_vectors(path)
    common = vectors.vectors[:20_000]
    # Word vectors share a direction that makes any two phrases look alike. A small file cannot show it.
    centre = unit(common).mean(axis=0) * (len(common) >= 1000)

    def encode(phrases: list[str]) -> NDArray[Any]:
        rows = np.zeros((len(phrases), vectors.vector_size), np.float32)
        for row, phrase in zip(rows, phrases, strict=True):
            for word in re.findall(r"\w+", phrase):
                known = next((form for form in (word, word.lower(), lemma(word.lower())) if form in vectors), None)
                if known is not None:
                    row += unit(vectors[known]) - centre
        return unit(rows)

    return encode


def sentence_encoder(project: "Project") -> Encode:
    """The project's encoder, less the mean of some empty words. Without that, short vague terms resemble anything."""
    from patent_atlas.embeddings.encoder import load_encoder

    encoder = load_encoder(project.settings.text, project.root)
    centre = encoder.encode(list(built_in("stop_alone"))).mean(axis=0)
    return lambda phrases: unit(encoder.encode(phrases) - centre)


def likeness(
    project: "Project", phrases: Sequence[str], vectors: str | Path | None = None, threshold: float | None = None
) -> Likeness:
    """A test of which terms reach the cosine `threshold` with one of `phrases`."""
    settings = project.settings.terms
    usual = WORD_LIKENESS if vectors or settings.word_vectors else ENCODER_LIKENESS
    least = next(value for value in (threshold, settings.min_likeness, usual) if value is not None)
    if vectors or settings.word_vectors:
        path = Path(vectors).expanduser().absolute() if vectors else project.resolve(settings.word_vectors or "")
        encode = word_vector_encoder(path)
    else:
        encode = sentence_encoder(project)
    wanted = encode(list(phrases))
    for phrase, row in zip(phrases, wanted, strict=True):
        if not row.any():
            raise AtlasError(f"The word vectors know no word of {phrase!r}. Try another word, or a larger file.")
    return lambda labels: np.asarray((encode(labels) @ wanted.T).max(axis=1) >= least)
