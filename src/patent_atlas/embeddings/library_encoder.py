"""Any model, on any torch device, through sentence-transformers."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from patent_atlas.embeddings.devices import CPU
from patent_atlas.embeddings.text_model import TextModel
from patent_atlas.errors import AtlasError
from patent_atlas.store.vectors import Floats

GPU_BATCH = 128


class LibraryEncoder:
    """On the processor each text runs alone, so its vector does not depend on the others."""

    def __init__(self, model: TextModel, root: Path, device: str) -> None:
        from sentence_transformers import SentenceTransformer

        folder = model.folder(root)
        name, revision = (str(folder), None) if folder else (model.model, model.revision)
        try:
            try:
                self.model = SentenceTransformer(name, revision=revision, device=device, local_files_only=True)
            except (OSError, ValueError):
                self.model = SentenceTransformer(name, revision=revision, device=device)
        except (OSError, ValueError) as error:
            raise AtlasError(
                f"{name} could not be loaded as a sentence-transformers model ({str(error).splitlines()[0]}). "
                "Check text.model in atlas.toml."
            ) from error
        self.model.max_seq_length = min(model.max_tokens, self.model.max_seq_length or model.max_tokens)
        self.batch = 1 if device == CPU else GPU_BATCH

    def encode(self, texts: Sequence[str]) -> Floats:
        """A unit vector for each text."""
        vectors = self.model.encode(
            list(texts) or [""], batch_size=self.batch, normalize_embeddings=True, show_progress_bar=False
        )
        return np.asarray(vectors, np.float32)[: len(texts)]
