"""`landscape` and `concepts`, as the API offers them."""

from typing import Any

import numpy as np
import polars as pl

from patent_atlas.corpus.view import Filters, Words, as_list
from patent_atlas.dates import DateLike
from patent_atlas.errors import AtlasError
from patent_atlas.landscapes.definition import Definition, definition_path, read_definition, write_definition
from patent_atlas.landscapes.saved import TABLES, Landscape, examples_of, open_landscape
from patent_atlas.progress import log
from patent_atlas.project import Project
from patent_atlas.retrieval.index import SearchIndex
from patent_atlas.retrieval.seeds import SeedInput, choose_ids, read_ids
from patent_atlas.settings import validated


def landscape(
    project: Project,
    name: str,
    seeds: SeedInput = None,
    *,
    text: Words = None,
    negatives: SeedInput = None,
    method: str | None = None,
    facets: Words = None,
    start: DateLike | None = None,
    end: DateLike | None = None,
    cpc: Words = None,
    assignee: Words = None,
    unfiltered: bool = False,
    seed_term: str | None = None,
    seed_cpc: str | None = None,
    seed_assignee: str | None = None,
    seed_inventor: str | None = None,
    show: str = "results",
    **snn: str | int | None,
) -> pl.DataFrame:
    """Save a seed set and expand it. What is given replaces what was saved under `name`; the rest stays.

    `unfiltered` drops the saved filters. `show` is `results`, `seeds`, `clusters` or `changes`. The `snn` method also
    takes `centre`, `metric`, `k`, `eps` and `min_points`. If the expansion fails, nothing is saved.
    """
    if show not in TABLES:
        raise AtlasError(f"A landscape can show {', '.join(TABLES)}; not {show!r}.")
    filters, index = Filters.parse(start, end, cpc, assignee), SearchIndex.open(project)
    choice = {"term": seed_term, "cpc": seed_cpc, "assignee": seed_assignee, "inventor": seed_inventor}
    ids = read_ids(index, seeds) + choose_ids(index, project.settings.retrieval.seed_sample, **choice)
    fresh = bool(ids or as_list(text))
    saved = Definition() if fresh and not definition_path(project, name).exists() else read_definition(project, name)
    given = {"method": method and method.lower(), "facets": as_list(facets), **vars(filters)}
    values: dict[str, Any] = saved.model_dump(exclude=set(vars(filters)) if unfiltered else None) | {
        key: value for key, value in given.items() if value
    }
    values["snn"] |= {key: value for key, value in snn.items() if value is not None}
    if values["snn"] != saved.snn.model_dump() and values["method"] != "snn":
        raise AtlasError("centre, metric, k, eps and min_points belong to the snn method. Add --method snn.")
    rejected = read_ids(index, negatives)
    if fresh:
        chosen_by = ", ".join(f"{key}: {value}" for key, value in choice.items() if value) or None
        values |= {"seeds": list(dict.fromkeys(ids)), "texts": as_list(text), "chosen_by": chosen_by}
    kept = sorted(set(saved.irrelevant) - set(ids), key=saved.irrelevant.index)
    values["irrelevant"] = list(dict.fromkeys([*kept, *rejected]))
    found = save_landscape(project, name, validated(Definition, values, "The landscape"), index)
    _summarise(found)
    return found.table(show).drop("position", strict=False)


def save_landscape(project: Project, name: str, definition: Definition, index: SearchIndex) -> Landscape:
    """Expand a definition and, if that works, save it."""
    definition_path(project, name)
    found = open_landscape(project, name, definition, index)
    write_definition(project, name, definition)
    return found


def _summarise(found: Landscape) -> None:
    meta = found.output.meta
    clusters = found.table("clusters").height
    log.info(f"Landscape {found.name!r}: {found.output.rows:,} results in {clusters:,} cluster{'s' * (clusters != 1)}.")
    if meta["method"] == "snn":
        silhouette = "undefined below two clusters" if meta["silhouette"] is None else meta["silhouette"]
        log.info(f"SNN with k = {meta['k']}, eps = {meta['eps']}; silhouette {silhouette}.")
    if meta.get("cut_short"):
        log.warning("The field is larger than landscape.max_results, so the list is cut short.")


def concepts(project: Project, name: str, *, top: int = 30) -> pl.DataFrame:
    """The noun phrases of a landscape's seeds against those of its results, by number of occurrences."""
    return compare_concepts(open_landscape(project, name), top)


def compare_concepts(found: Landscape, top: int) -> pl.DataFrame:
    """The `top` phrases of the seeds, followed by any other phrases among the `top` of the results."""
    from patent_atlas.terms.concepts import count_concepts

    def counted(positions: Any, texts: tuple[str, ...], column: str) -> pl.DataFrame:
        rows = found.index.corpus.rows("patents", positions, ["title", "abstract"])
        joined = rows.select(pl.concat_str("title", "abstract", separator=". ", ignore_nulls=True)).to_series()
        return count_concepts([*joined, *texts]).select("concept", pl.col("count").cast(pl.Int64).alias(column))

    seeds, _ = examples_of(found.index, found.definition)
    distinct = seeds.positions[np.unique(seeds.first_of_family[: len(seeds.positions)])]
    rows = counted(distinct, seeds.texts, "seed_count").join(
        counted(found.table("results")["position"], (), "result_count"), on="concept", how="full", coalesce=True
    )
    rows = rows.fill_null(0).sort("result_count", "concept", descending=[True, False]).with_row_index("in_results")
    rows = rows.sort("seed_count", descending=True, maintain_order=True).with_row_index("in_seeds")
    return rows.filter((pl.col("in_seeds") < top) | (pl.col("in_results") < top)).drop("in_seeds", "in_results")
