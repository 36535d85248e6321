"""Building one year of `graph_vectors`: each patent's place in the two models, folding in those they have not seen."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from patent_atlas.embeddings.graph import Rows
from patent_atlas.embeddings.triplets import Keys, look_up, scramble
from patent_atlas.store.output import Output
from patent_atlas.store.stage import Task
from patent_atlas.store.vectors import Codes, Floats, dequantise, quantise

BLOCK = 2048
NEWCOMER = 1.0
"""The weight of an inventor whom the model has not seen, against 1 for one it has."""


def build(task: Task) -> None:
    """Write the citation and inventor vectors of the task's year."""
    citations, inventors = (task.read(f"{facet}_triplets").output for facet in ("citation", "inventor"))
    matches = task.read("inventor_matches").table()
    facets = {
        "citation": _citation_vectors(task.read("citation_model").output, citations),
        "inventor": _inventor_vectors(
            task.read("inventor_model").output, inventors, matches["key"].to_numpy(), matches["row"].to_numpy()
        ),
    }
    task.out.rows = task.out.meta["patents"] = len(citations.array("patents"))
    for facet, (codes, scales) in facets.items():
        task.out.write_array(f"{facet}_codes", codes if len(codes) else codes[:, :0])
        task.out.write_array(f"{facet}_scales", scales)
        task.out.meta[f"with_{facet}s"] = int(np.count_nonzero(scales))


def _citation_vectors(model: Output, year: Output) -> tuple[Codes, Floats]:
    """A patent's own direction if the model has it, else the mean direction of what it cites."""
    keys, rows, codes, scales = (model.array(name) for name in ("keys", "rows", "codes", "scales"))
    own = look_up(keys, rows, year.array("patents"))
    triplets = year.table(columns=("row", "neighbour"))
    triplets = triplets.filter(own[triplets["row"].to_numpy()] < 0)
    cited = look_up(keys, rows, triplets["neighbour"].to_numpy())
    owners, cited = triplets["row"].to_numpy()[cited >= 0], cited[cited >= 0]
    result = _mean_directions(
        (len(own), codes.shape[1]), owners, lambda some: dequantise(codes[cited[some]], scales[cited[some]])
    )
    for found, stored in zip(result, (codes, scales), strict=True):
        found[own >= 0] = stored[own[own >= 0]]
    return result


def _inventor_vectors(model: Output, year: Output, keys: Keys, rows: Rows) -> tuple[Codes, Floats]:
    """The mean direction of a patent's inventors."""
    codes, scales = model.array("codes"), model.array("scales")
    owners, people = (column.to_numpy() for column in year.table(columns=("row", "neighbour")))
    found = look_up(keys, rows, people)

    def directions(some: slice) -> Floats:
        vectors, new = dequantise(codes[found[some]], scales[found[some]]), found[some] < 0
        vectors[new] = NEWCOMER * unrelated_directions(people[some][new], codes.shape[1])
        return vectors

    return _mean_directions((len(year.array("patents")), codes.shape[1]), owners, directions)


def unrelated_directions(keys: Keys, width: int) -> Floats:
    """For each key, a direction nearly at right angles to all others, as training gives an inventor without ties."""
    words = scramble(scramble(keys)[:, None] + np.arange(-(-width // 64), dtype=np.uint64))
    signs = np.unpackbits(words.view(np.uint8), axis=1, count=width).astype(np.float32) * 2 - 1
    return signs * np.float32(width**-0.5)


def _mean_directions(
    shape: tuple[int, int], owners: NDArray[np.uint32], directions: Callable[[slice], Floats]
) -> tuple[Codes, Floats]:
    """For each row, the mean of the `directions` of the triplets it owns. `owners` is sorted."""
    from scipy.sparse import csr_array

    codes, scales = np.zeros(shape, np.int8), np.zeros(shape[0], np.float32)
    patents, starts = np.unique(owners, return_index=True)
    starts = np.append(starts, len(owners))
    for first in range(0, len(patents), BLOCK):
        bounds, rows = starts[first : first + BLOCK + 1], patents[first : first + BLOCK]
        count = bounds[-1] - bounds[0]
        sums = csr_array((np.ones(count, np.float32), np.arange(count), bounds - bounds[0]))
        codes[rows], scales[rows] = quantise(sums @ directions(slice(bounds[0], bounds[-1])))
    return codes, scales
