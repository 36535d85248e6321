"""The Manhattan scan, which no matrix product can do. It is apart so that only this metric loads numba."""

import numba
import numpy as np

from patent_atlas.store.vectors import Codes, Floats


@numba.njit(cache=True, nogil=True, fastmath=True)
def subtract_manhattan(total: Floats, codes: Codes, factors: Floats, centres: Floats) -> None:
    """Take from `total[row, centre]` the distance between `codes[row] * factors[row]` and that centre."""
    vector = np.empty(codes.shape[1], np.float32)
    for row in range(len(codes)):
        for place in range(len(vector)):
            vector[place] = codes[row, place] * factors[row]
        for centre in range(len(centres)):
            distance = np.float32(0)
            for place in range(len(vector)):
                distance += abs(vector[place] - centres[centre, place])
            total[row, centre] -= distance
