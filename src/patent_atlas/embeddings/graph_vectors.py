"""Building one year of `graph_vectors`: each patent's place in the two models, folding in those they have not seen."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from patent_atlas.embeddings.directions import damping
from patent_atlas.embeddings.graph import Rows
from patent_atlas.embeddings.triplets import Keys, look_up, scramble
from patent_atlas.store.output import Output
from patent_atlas.store.stage import Task
from patent_atlas.store.vectors import Codes, Floats, dequantise, quantise, unit

BLOCK = 2048
CROWD = 10.0
"""How many new patents must share a direction before it is damped."""
PEERS = 3.0
"""The weight of a new patent's peers, itself among them, against 1 for its own references."""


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
    """A patent's own direction if the model has it, else the mean of what it cites, rarely cited documents first."""
    keys, rows, codes, scales, degrees = (model.array(name) for name in ("keys", "rows", "codes", "scales", "degrees"))
    own = look_up(keys, rows, year.array("patents"))
    triplets = year.table(columns=("row", "neighbour"))
    owners, documents = (column.to_numpy() for column in triplets.filter(own[triplets["row"].to_numpy()] < 0))
    cited = look_up(keys, rows, documents)
    known = cited[cited >= 0]
    weights = scales[known] / (1 + degrees[known]).astype(np.float32)
    year_codes, year_scales = _mean_directions(
        (len(own), codes.shape[1]), owners[cited >= 0], lambda some: dequantise(codes[known[some]], weights[some])
    )
    if len(known):
        new, citers = np.unique(owners, return_inverse=True)
        folded = _with_peers(dequantise(year_codes[new], year_scales[new]), citers, documents)
        year_codes[new], year_scales[new] = quantise(folded)
    trained = np.flatnonzero(own >= 0)
    year_codes[trained], year_scales[trained] = codes[own[trained]], scales[own[trained]]
    return year_codes, year_scales


def _with_peers(vectors: Floats, citers: NDArray[np.intp], documents: Keys) -> Floats:
    """As training would: draw together new patents that cite the same documents, and spread out crowds of them."""
    from scipy.sparse import csr_array

    _, cited, counts = np.unique(documents, return_inverse=True, return_counts=True)
    links = csr_array((counts[cited].astype(np.float32) ** -0.5, (citers, cited)))
    # A few coordinates at a time, because a year cites millions of documents.
    peers = np.hstack([links @ (links.T @ some) for some in np.array_split(vectors, 8, axis=1)])
    drawn = unit(vectors + PEERS * unit(peers))
    return drawn @ damping(drawn, 0.5, CROWD)


def _inventor_vectors(model: Output, year: Output, keys: Keys, rows: Rows) -> tuple[Codes, Floats]:
    """The mean direction of a patent's inventors."""
    codes, scales = model.array("codes"), model.array("scales")
    owners, people = (column.to_numpy() for column in year.table(columns=("row", "neighbour")))
    found = look_up(keys, rows, people)

    def directions(some: slice) -> Floats:
        vectors, new = dequantise(codes[found[some]], scales[found[some]]), found[some] < 0
        vectors[new] = unrelated_directions(people[some][new], codes.shape[1])
        return vectors

    return _mean_directions((len(year.array("patents")), codes.shape[1]), owners, directions)


def unrelated_directions(keys: Keys, width: int) -> Floats:
    """For each key, a direction nearly at right angles to all others, as training gives an inventor without ties."""
    words = scramble(np.add.outer(scramble(keys), np.arange(-(-width // 64), dtype=np.uint64)))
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
