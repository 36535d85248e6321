"""How well each method finds the rest of a known set from a few of its members."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from patent_atlas.corpus.view import Filters, Positions, Words, as_list
from patent_atlas.errors import AtlasError
from patent_atlas.progress import log, progress
from patent_atlas.project import Project
from patent_atlas.retrieval.index import SearchIndex
from patent_atlas.retrieval.search import METHODS, first_of_families, rank
from patent_atlas.retrieval.seeds import Examples, SeedInput, check_matched, read_ids

DEPTH = 10_000
"""Rankings are followed this far. A patent not reached by then counts as midway through the rest."""


def rank_metrics(ranked: NDArray[np.integer], relevant: NDArray[np.integer], candidates: int) -> dict[str, float]:
    """Average precision, recall, and the log-rank area: the mean of log10(rank), where lower is better."""
    ranks = np.flatnonzero(np.isin(ranked, relevant)) + 1
    missed = len(relevant) - len(ranks)
    return {
        "log_rank_area": float(np.log10(ranks).sum() + missed * np.log10((len(ranked) + candidates + 1) / 2))
        / len(relevant),
        "mean_average_precision": float((np.arange(1, len(ranks) + 1) / ranks).sum()) / len(relevant),
        "recall_100": float((ranks <= 100).sum()) / len(relevant),
        "recall_1000": float((ranks <= 1000).sum()) / len(relevant),
    }


def cpc_topics(index: SearchIndex, smallest: int, largest: int, *, subgroups: bool = False) -> dict[str, Positions]:
    """CPC main groups, or subgroups, of a given number of families, in a seeded random order."""
    links = index.links["cpc"]
    sizes = np.diff(links.patents.starts)
    topics = {}
    for entity in np.flatnonzero((sizes >= smallest) & (sizes <= 2 * largest)).tolist():
        if ("/" in (code := links.label(entity))) == subgroups and not code.startswith("Y"):
            members = links.patents[entity].astype(np.int64)
            members = members[index.usable[members]]
            if smallest <= len(first_of_families(index, members)) <= largest:
                topics[code] = members
    return {str(code): topics[code] for code in np.random.default_rng(0).permutation(sorted(topics))}


def draw_seeds(index: SearchIndex, members: Positions, count: int, seed: int) -> Positions:
    """`count` members of different families."""
    distinct = members[first_of_families(index, members)]
    return np.sort(np.random.default_rng([seed, len(members)]).choice(distinct, count, replace=False))


def score_method(
    project: Project,
    index: SearchIndex,
    trials: Sequence[tuple[Positions, Positions]],
    method: str,
    facets: Sequence[str] | None,
    without: Sequence[str],
    depth: int = DEPTH,
) -> dict[str, float]:
    """Mean metrics over (seeds, members) trials. A family counts once, and the seeds' families not at all."""
    scores = []
    for seeds, members in progress(method, items=trials, total=len(trials), unit="trial"):
        allowed = index.allowed(Filters()) & ~index.relatives(seeds)
        examples = Examples(index, seeds), Examples.find(index, [])
        found = rank(*examples, method, facets, project.settings.retrieval, depth, allowed, without=without).positions
        families = index.family[found[first_of_families(index, found)]]
        scores.append(rank_metrics(families, np.unique(index.family[members[allowed[members]]]), int(allowed.sum())))
    return pl.DataFrame(scores).mean().row(0, named=True)


def evaluate_retrieval(
    project: Project,
    known: SeedInput = None,
    *,
    seeds: int = 10,
    trials: int = 20,
    methods: Words = None,
    facets: Words = None,
) -> pl.DataFrame:
    """Compare the methods on the user's `known` set or, without one, on CPC main groups with CPC hidden."""
    if seeds < 1 or trials < 1:
        raise AtlasError("The numbers of seeds and of trials must be at least 1.")
    index = SearchIndex.open(project)
    if ids := read_ids(index, known):
        examples = Examples.find(index, ids)
        check_matched(examples, Examples.find(index, []))
        members = examples.positions[index.usable[examples.positions]]
        if len(first_of_families(index, members)) <= seeds:
            raise AtlasError(f"The known set needs more than {seeds} different patents. Add some, or lower --seeds.")
        topics: Mapping[str, Positions] = {str(trial): members for trial in range(trials)}
    else:
        topics = cpc_topics(index, 5 * seeds, max(500, 10 * seeds))
        if not topics:
            raise AtlasError(
                f"This corpus has no CPC group of {5 * seeds} or more patents to test on. Name a file of patents that "
                "belong together."
            )
        log.info(f"Testing on {min(trials, len(topics))} CPC main groups, with CPC hidden from the ranker.")
    drawn = [
        (draw_seeds(index, members, seeds, n), members) for n, members in enumerate(list(topics.values())[:trials])
    ]
    rows = [
        {"method": method, **score_method(project, index, drawn, method, as_list(facets), () if ids else ("cpc",))}
        for method in as_list(methods) or METHODS
    ]
    return pl.DataFrame(rows).with_columns(trials=len(drawn))
