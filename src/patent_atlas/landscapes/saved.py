"""A landscape's stored results, worked out again whenever its definition or the search index has changed."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from patent_atlas.corpus.view import Filters
from patent_atlas.landscapes.definition import Definition, read_definition
from patent_atlas.landscapes.expansion import Expansion
from patent_atlas.landscapes.naming import cluster_names
from patent_atlas.project import Project
from patent_atlas.retrieval.auto import fitted
from patent_atlas.retrieval.index import SearchIndex
from patent_atlas.retrieval.search import hit_rows
from patent_atlas.retrieval.seed_review import note_seed_states
from patent_atlas.retrieval.seeds import Examples, check_matched, stored_spellings
from patent_atlas.sources.seeds import why_unmatched
from patent_atlas.store.hashing import digest
from patent_atlas.store.output import Output

ASSET = "landscapes"
VERSION = 1
TABLES = {"results": "data", "seeds": "seeds", "clusters": "clusters", "changes": "changes"}
_DESCRIPTION = ("patent_id", "title", "date")


@dataclass(frozen=True)
class Landscape:
    """A definition, its results, and the index they came from. Rows carry their `position` in that index."""

    name: str
    definition: Definition
    index: SearchIndex
    output: Output
    rebuilt: bool

    def table(self, part: str) -> pl.DataFrame:
        """`results`, `seeds`, `clusters` or `changes`."""
        return self.output.table(TABLES[part])

    def members(self) -> pl.DataFrame:
        """The seed patents, then the results; a family once."""
        seeds = self.table("seeds").drop_nulls("position")
        parts = [
            seeds.drop("state").with_columns(role=pl.lit("seed")),
            self.table("results").with_columns(role=pl.lit("result")),
        ]
        members = pl.concat(parts, how="diagonal")
        return members.filter(pl.Series(self.index.family[members["position"].to_numpy()]).is_first_distinct())

    def member_ids(self) -> list[str]:
        """The members with their continuations."""
        return self.index.ids(np.flatnonzero(self.index.relatives(self.members()["position"].to_numpy())))


def examples_of(index: SearchIndex, definition: Definition) -> tuple[Examples, Examples]:
    """The seeds and negative examples of a definition. A mark overrules the list of seeds."""
    irrelevant = stored_spellings(index, definition.irrelevant)
    listed, relevant = (stored_spellings(index, ids) for ids in (definition.seeds, definition.relevant))
    rejected = set(irrelevant)
    wanted = [patent_id for patent_id in (*listed, *relevant) if patent_id not in rejected]
    marks = Examples.find(index, set(wanted) - set(listed)).positions
    seeds = replace(Examples.find(index, wanted, definition.texts), marked=tuple(marks.tolist()))
    return seeds, Examples.find(index, irrelevant)


def _asked(project: Project, definition: Definition) -> str:
    settings = project.settings
    return digest(
        [VERSION, fitted(), *(each.model_dump() for each in (definition, settings.landscape, settings.retrieval))]
    )


def landscape_fingerprint(project: Project, definition: Definition, index: Output) -> str:
    """Everything that decides a landscape's results."""
    return digest([_asked(project, definition), index.fingerprint])


def open_landscape(
    project: Project, name: str, definition: Definition | None = None, index: SearchIndex | None = None
) -> Landscape:
    """The landscape as it stands today, from its saved definition or the one given."""
    definition, index = definition or read_definition(project, name), index or SearchIndex.open(project)
    store, asked = project.store, _asked(project, definition)
    fingerprint = landscape_fingerprint(project, definition, index.output)
    with store.editing(ASSET):
        if store.confirmed(ASSET, name, fingerprint):
            return Landscape(name, definition, index, store.snapshot(ASSET, name), False)
    tables, summary = _expand(project, index, definition)
    with store.editing(ASSET):
        previous = store.intact(ASSET, name)
        draft = store.draft(ASSET, name)
        for part, rows in {**tables, "changes": _changes(previous, tables)}.items():
            draft.write_table(rows, TABLES[part])
        draft.meta.update(summary, asked=asked)
        if previous:
            cause = "data" if previous.meta["asked"] == asked else "seeds or settings"
            draft.meta.update(compared_with=previous.manifest["built"], changed_by=cause)
        store.publish(draft, fingerprint, {"version": VERSION, "inputs": {"search_index": index.output.fingerprint}})
        store.sweep([ASSET])
        return Landscape(name, definition, index, store.snapshot(ASSET, name), True)


def member_ids(project: Project, name: str) -> list[str]:
    """The patents of a landscape, seeds and continuations included."""
    return open_landscape(project, name).member_ids()


def _expand(
    project: Project, index: SearchIndex, definition: Definition
) -> tuple[dict[str, pl.DataFrame], dict[str, Any]]:
    seeds, negatives = examples_of(index, definition)
    check_matched(seeds, negatives)
    facets, limits = index.facets(definition.facets), project.settings.landscape
    unfiltered = index.allowed(Filters(), seeds.positions) & ~index.relatives(negatives.positions)
    allowed = unfiltered & index.allowed(definition.filters())
    if definition.method == "snn":
        from patent_atlas.landscapes.google import expand_by_snn

        facets = facets if definition.facets else facets[:1]
        found = expand_by_snn(seeds, project.settings.retrieval.weights(facets), definition.snn, limits, allowed)
    else:
        from patent_atlas.landscapes.field import expand_to_field

        found = expand_to_field(seeds, negatives, definition.facets, limits, allowed, unfiltered)
    note_seed_states(seeds, found.seed_states)
    hits = hit_rows(found.ranking, seeds, facets, allowed if definition.method == "auto" else None)
    clusters = _clusters(found, seeds)
    results = hits.with_columns(
        cluster=pl.Series(found.clusters),
        confidence=pl.Series(found.confidence, dtype=pl.Float64),
        cluster_name=clusters["name"].gather(found.clusters - 1),
        position=pl.Series(found.ranking.positions),
    )
    first = ["patent_id", "cluster", "confidence", "title", "date", "cluster_name"]
    tables = {"results": results.select(*first, pl.exclude(first)), "seeds": _seeds(found, seeds), "clusters": clusters}
    return tables, {**found.summary, "method": definition.method, "facets": facets}


def _clusters(found: Expansion, seeds: Examples) -> pl.DataFrame:
    count = int(max(found.seed_clusters.max(), found.clusters.max(initial=0)))
    columns = {
        "cluster": np.arange(1, count + 1),
        "name": cluster_names(found, seeds, count),
        "seeds": np.bincount(found.seed_clusters, minlength=count + 1)[1:],
        "results": np.bincount(found.clusters, minlength=count + 1)[1:],
    }
    rows = pl.DataFrame(columns)
    return rows.hstack(pl.DataFrame(found.statistics, infer_schema_length=None)) if found.statistics else rows


def _seeds(found: Expansion, seeds: Examples) -> pl.DataFrame:
    patents = seeds.index.describe(seeds.positions).with_columns(position=pl.Series(seeds.positions))
    text = dict.fromkeys(("patent_id", "title"), pl.String)
    texts = pl.DataFrame({"patent_id": seeds.labels()[len(patents) :], "title": seeds.texts}, schema=text)
    matched = pl.concat([patents, texts], how="diagonal").with_columns(
        cluster=pl.Series(found.seed_clusters).replace(0, None), state=pl.Series(found.seed_states, dtype=pl.String)
    )
    unmatched = pl.DataFrame(
        {"patent_id": seeds.unmatched, "state": [f"unmatched: {why_unmatched(each)}" for each in seeds.unmatched]},
        schema=dict.fromkeys(("patent_id", "state"), pl.String),
    )
    return pl.concat([matched, unmatched], how="diagonal").select(
        "patent_id", "state", "cluster", "title", "date", "position"
    )


def _changes(previous: Output | None, tables: dict[str, pl.DataFrame]) -> pl.DataFrame:
    """Families that entered or left. Moving between seeds and results, or changing lead patent, is neither."""
    now = tables["results"]
    before, seeds_before = (previous.table(), previous.table("seeds")) if previous else (now, tables["seeds"])

    def only_in(rows: pl.DataFrame, others: pl.DataFrame, seeds: pl.DataFrame, change: str) -> pl.DataFrame:
        known = pl.concat([others["patent_id"], others["family"], seeds["patent_id"]]).implode()
        absent = rows.filter(~pl.col("patent_id").is_in(known), ~pl.col("family").is_in(known))
        return absent.select(pl.lit(change).alias("change"), *_DESCRIPTION, "confidence")

    return pl.concat([only_in(now, before, seeds_before, "entered"), only_in(before, now, tables["seeds"], "left")])
