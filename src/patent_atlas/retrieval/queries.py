"""`similar` and `collaborators`, as the API offers them."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from patent_atlas.corpus.view import Filters, Words, as_list
from patent_atlas.dates import DateLike
from patent_atlas.errors import AtlasError
from patent_atlas.progress import log
from patent_atlas.project import Project
from patent_atlas.retrieval.index import SearchIndex
from patent_atlas.retrieval.search import first_of_families, hit_rows, rank
from patent_atlas.retrieval.seed_review import note_seed_states, seed_states
from patent_atlas.retrieval.seeds import Examples, SeedInput, check_matched, choose_ids, read_ids, sample_ids

MAX_TOP = 200_000


def similar(
    project: Project,
    seeds: SeedInput = None,
    *,
    text: Words = None,
    negatives: SeedInput = None,
    method: str = "auto",
    facets: Words = None,
    top: int = 20,
    start: DateLike | None = None,
    end: DateLike | None = None,
    cpc: Words = None,
    assignee: Words = None,
    seed_term: str | None = None,
    seed_cpc: str | None = None,
    seed_assignee: str | None = None,
    seed_inventor: str | None = None,
) -> pl.DataFrame:
    """Rank the corpus against seed patents or free text, seeds left out, with a reason for each hit.

    `start`, `end`, `cpc` and `assignee` limit the results before the best `top` are taken. The `seed_` arguments
    add seeds by what they have in common. `auto` gives one row a family; the other methods mark it in `family`.
    """
    filters = Filters.parse(start, end, cpc, assignee)
    index = SearchIndex.open(project)
    choice = {"term": seed_term, "cpc": seed_cpc, "assignee": seed_assignee, "inventor": seed_inventor}
    ids = read_ids(index, seeds) + choose_ids(index, project.settings.retrieval.seed_sample, **choice)
    examples = Examples.find(index, ids, as_list(text)), Examples.find(index, read_ids(index, negatives))
    return search(project, *examples, method=method.lower(), facets=as_list(facets), top=top, filters=filters)


def search(
    project: Project,
    seeds: Examples,
    negatives: Examples,
    *,
    method: str,
    facets: Sequence[str],
    top: int,
    filters: Filters,
) -> pl.DataFrame:
    """`similar`, for examples that have been looked up."""
    if not 1 <= top <= MAX_TOP:
        raise AtlasError(f"Ask for between 1 and {MAX_TOP:,} results, not {top}.")
    check_matched(seeds, negatives)
    index = seeds.index
    allowed = index.allowed(filters, seeds.positions, negatives.positions)
    if method == "auto":
        allowed &= ~index.relatives(negatives.positions)
    ranking = rank(seeds, negatives, method, facets, project.settings.retrieval, top, allowed)
    if method == "auto":
        note_seed_states(seeds, seed_states(seeds))
        ranking = ranking.take(first_of_families(index, ranking.positions)[:top])
    rows = hit_rows(ranking, seeds, index.facets(facets), allowed if method == "auto" else None)
    return rows.insert_column(0, pl.Series("rank", np.arange(1, rows.height + 1)))


def collaborators(project: Project, inventor: str, *, top: int = 20, patents: int = 200) -> pl.DataFrame:
    """Inventors of the `patents` results nearest an inventor's portfolio who have not yet worked with them."""
    index = SearchIndex.open(project)
    links = index.links["inventor"]
    if not links:
        raise AtlasError("This corpus does not identify inventors, so collaborators cannot be suggested.")
    portfolio = np.flatnonzero(index.corpus.with_name("inventors", [inventor]))
    ranked = portfolio[index.usable[portfolio]]
    ids = sample_ids(index, ranked, project.settings.retrieval.seed_sample, inventor=inventor)
    seeds, allowed = Examples.find(index, ids), index.allowed(Filters(), portfolio)
    ranking = rank(seeds, Examples.find(index, []), "auto", None, project.settings.retrieval, patents, allowed)
    hits = ranking.positions[first_of_families(index, ranking.positions)[:patents]]
    ranks, people = links.entities.gather(hits)
    new = ~np.isin(people, links.entities.gather(portfolio)[1])
    rows = pl.DataFrame({"person": people[new], "best_rank": ranks[new] + 1})
    rows = rows.with_columns(patent_ids=pl.Series(index.ids(hits[ranks[new]]), dtype=pl.String))
    rows = rows.group_by("person").agg(
        pl.min("best_rank"), "patent_ids", patents=pl.len(), score=(1 / (pl.col("best_rank") + 1).log(2)).sum()
    )
    rows = rows.sort("score", "person", descending=[True, False]).head(top)
    if rows.is_empty():
        log.info("Every inventor of the nearest patents is already a co-inventor.")
    names = pl.Series([links.label(person) for person in rows["person"]], dtype=pl.String)
    rows = rows.with_columns(inventor=names, rank=pl.int_range(1, pl.len() + 1))
    return rows.select("rank", "inventor", "score", "patents", "best_rank", "patent_ids")
