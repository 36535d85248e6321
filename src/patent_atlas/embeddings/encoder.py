"""Turning text into vectors: which encoder serves a model, and the text that a patent or a query is encoded from."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Protocol

import polars as pl

from patent_atlas.embeddings.devices import CPU, choose_device
from patent_atlas.embeddings.text_model import DEFAULT_REVISION, TextModel
from patent_atlas.errors import AtlasError
from patent_atlas.settings.embeddings import PRECOMPUTED, TextSettings
from patent_atlas.store.output import Output
from patent_atlas.store.vectors import Floats

CHARACTERS_A_TOKEN = 32
"""Text beyond this many characters for each token the model reads is cut before it is tokenised."""


class Encoder(Protocol):
    def encode(self, texts: Sequence[str]) -> Floats:
        """A float32 unit row for each text."""


def patent_text(max_tokens: int = 256) -> pl.Expr:
    """The title and abstract as one text; empty if there is neither."""
    parts = (pl.col(name).str.strip_chars().replace("", None) for name in ("title", "abstract"))
    return pl.concat_str(parts, separator=". ", ignore_nulls=True).str.head(max_tokens * CHARACTERS_A_TOKEN)


def load_encoder(settings: TextSettings, root: Path = Path()) -> Encoder:
    """The encoder of these settings, loaded once a process. A relative model folder starts at `root`."""
    return open_encoder(TextModel.named(settings, root), root, settings.device)


def encode_query(text_vectors: Output, texts: Sequence[str]) -> Floats:
    """Encode free text with the model that built this output of `text_vectors`."""
    model = TextModel(**text_vectors.settings)
    encoder = open_encoder(model, text_vectors.path.parents[3], CPU)
    limit = model.max_tokens * CHARACTERS_A_TOKEN
    return encoder.encode([text[:limit].encode(errors="replace").decode() for text in texts])


def open_encoder(model: TextModel, root: Path, device: str) -> Encoder:
    """The encoder of an exact model."""
    if model.model == PRECOMPUTED:
        raise AtlasError(
            "This project uses its source's precomputed vectors, so free text cannot be encoded. "
            "Give patents as seeds, or set text.model to a sentence-transformers model and build again."
        )
    device = choose_device(device)
    return _fast(model) if (model.revision, device) == (DEFAULT_REVISION, CPU) else _library(model, root, device)


@lru_cache(maxsize=2)
def _fast(model: TextModel) -> Encoder:
    from patent_atlas.embeddings.fast_encoder import load

    return load(model)


@lru_cache(maxsize=2)
def _library(model: TextModel, root: Path, device: str) -> Encoder:
    from patent_atlas.embeddings.library_encoder import LibraryEncoder

    return LibraryEncoder(model, root, device)
