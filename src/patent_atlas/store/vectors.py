"""The stored form of vectors: `<facet>_codes.npy` (int8, a row a patent) and `<facet>_scales.npy` (float32).

`codes * scale` has unit length. A scale of 0 marks a patent that lacks the facet; where the whole corpus
lacks it, the codes have no columns.
"""

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.int8]
Floats = NDArray[np.float32]


def unit(vectors: Floats) -> Floats:
    """Rows scaled to length 1; rows of zeros stay."""
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1))


def quantise(vectors: NDArray[np.floating]) -> tuple[Codes, Floats]:
    """Codes and scales for the directions of `vectors`. A row of zeros is marked as missing."""
    values = np.asarray(vectors, dtype=np.float32)
    peaks = np.abs(values).max(axis=1, keepdims=True, initial=0)
    codes = np.rint(values / np.where(peaks > 0, peaks, 1) * 127)
    lengths = np.sqrt(np.einsum("ij,ij->i", codes, codes))
    return codes.astype(np.int8), np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths != 0)


def dequantise(codes: Codes, scales: Floats) -> Floats:
    """Unit vectors, and zeros where the facet is missing."""
    return np.multiply(codes, scales[:, None], dtype=np.float32)
