"""Building one year of `text_vectors`, encoding only the texts that no earlier build has."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from typing import Any
from zipfile import BadZipFile

import numpy as np
import polars as pl
import xxhash
from numpy.typing import NDArray

from patent_atlas.embeddings.encoder import open_encoder, patent_text
from patent_atlas.embeddings.text_model import TextModel
from patent_atlas.errors import AtlasError
from patent_atlas.progress import log, progress
from patent_atlas.settings.embeddings import PRECOMPUTED
from patent_atlas.store.files import replacing
from patent_atlas.store.stage import Task
from patent_atlas.store.vectors import Codes, Floats, quantise

CHECKPOINT_TEXTS = 1024
Rows = NDArray[np.intp]
Piece = tuple[Rows, Codes, Floats]
"""Some rows, with their vectors."""


def build(task: Task) -> None:
    """Write the codes, scales and text keys of the task's year."""
    model = TextModel(**task.stage.settings(task.project))
    patents = task.read("patents")
    size = patents.output.rows
    if model.model == PRECOMPUTED:
        codes, scales = _gather(size, _precomputed(patents.table("embedding").to_series(), task.partition))
    else:
        texts = patents.scan().select(patent_text(model.max_tokens)).collect().to_series()
        keys = np.fromiter((xxhash.xxh3_64_intdigest(text.encode()) if text else 0 for text in texts), np.uint64, size)
        distinct, first, rows = np.unique(keys, return_index=True, return_inverse=True)
        codes, scales = _gather(len(distinct), _vectors(task, model, distinct, texts.gather(first)))
        codes, scales = codes[rows], scales[rows]
        task.out.write_array("text_keys", keys)
    task.out.write_array("text_codes", codes)
    task.out.write_array("text_scales", scales)
    task.out.rows = task.out.meta["patents"] = size
    task.out.meta["with_text"] = int(np.count_nonzero(scales))


def _gather(size: int, pieces: Iterator[Piece]) -> tuple[Codes, Floats]:
    codes, scales = np.zeros((size, 0), np.int8), np.zeros(size, np.float32)
    for rows, some_codes, some_scales in pieces:
        if not codes.shape[1]:
            codes = np.zeros((size, some_codes.shape[1]), np.int8)
        codes[rows], scales[rows] = some_codes, some_scales
    return codes, scales


def _vectors(task: Task, model: TextModel, keys: NDArray[np.uint64], texts: pl.Series) -> Iterator[Piece]:
    """The vectors of distinct texts: first those already stored, then the rest, encoded."""
    pending = np.flatnonzero(keys)
    store, asset = task.project.store, task.stage.name
    # A continuation repeats the text of a patent from another year.
    others = (store.intact(asset, year) for year in store.partitions(asset) if year != task.partition)
    for known in (task.previous, *others):
        if known and (known.manifest["version"], known.settings) == (task.stage.version, asdict(model)):
            rows = np.flatnonzero(pl.Series(known.array("text_keys")).is_in(pl.Series(keys[pending]).implode()))
            if len(rows):
                found = np.searchsorted(keys, known.array("text_keys")[rows])
                yield found, known.array("text_codes")[rows], known.array("text_scales")[rows]
                pending = np.setdiff1d(pending, found)
    # Texts of like length run fastest together.
    pending = pending[np.argsort(texts.str.len_bytes().to_numpy()[pending], kind="stable")]
    with progress(f"encoding {task.partition}", total=len(pending), unit="text") as bar:
        for start in range(0, len(pending), CHECKPOINT_TEXTS):
            rows = pending[start : start + CHECKPOINT_TEXTS]
            yield rows, *_encode(task, model, keys[rows], texts.gather(rows))
            bar.update(len(rows))


def _encode(task: Task, model: TextModel, keys: NDArray[np.uint64], texts: pl.Series) -> tuple[Any, Any]:
    path = task.checkpoint / f"{xxhash.xxh3_128_hexdigest(keys.tobytes())}.npz"
    with suppress(FileNotFoundError, BadZipFile, ValueError, EOFError), path.open("rb") as file:
        saved = np.load(file)
        return saved["codes"], saved["scales"]
    encoder = open_encoder(model, task.project.root, task.project.settings.text.device)
    codes, scales = quantise(encoder.encode(texts.to_list()))
    with replacing(path) as temporary:
        np.savez(temporary, codes=codes, scales=scales)
    return codes, scales


def _precomputed(vectors: pl.Series, year: str) -> Iterator[Piece]:
    lengths = vectors.list.len().fill_null(0)
    rows = np.flatnonzero(lengths.to_numpy())
    widths = lengths.gather(rows).unique().sort().to_list()
    if len(widths) > 1:
        raise AtlasError(f"The source's vectors of {year} differ in length ({widths}). Give them all from one model.")
    if widths:
        values = vectors.gather(rows).list.to_array(widths[0]).to_numpy()
        yield rows, *quantise(np.where(np.isfinite(values).all(axis=1, keepdims=True), values, 0))
    elif len(vectors):
        log.warning(f'text.model is "{PRECOMPUTED}", but the source has no vectors for {year}.')
