"""Retrieval quality against the published mean cosine, on topics that the ranker was not fitted on.

Each step adds one idea to the step before; `share` is its part of the whole gain.
"""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import corpora
from benchmarks.fit_ranker import REPORTED_GROUPS
from patent_atlas import Atlas
from patent_atlas.corpus.view import Filters, Mask, Positions
from patent_atlas.evaluation.retrieval import cpc_topics, draw_seeds, rank_metrics, score_method
from patent_atlas.retrieval.index import SearchIndex
from patent_atlas.retrieval.search import rank
from patent_atlas.retrieval.seeds import Examples

IDEAS = {
    "whitened text": (),
    "+ terms": ("terms",),
    "+ inventors, assignees": ("inventor", "assignee"),
    "+ citations": ("citation",),
    "+ feedback (auto)": ("feedback",),
}
DRAWS = 10
Score = Callable[[str, Sequence[str] | None, Sequence[str]], float]


def steps(task: str, score: Score, lacking: Sequence[str] = ()) -> pl.DataFrame:
    """The baseline, then `auto` with more and more of its evidence. CPC is always hidden."""
    hidden = [kind for kinds in IDEAS.values() for kind in kinds]
    values = {"mean cosine of text": score("mean", ["text"], ())}
    for idea, kinds in IDEAS.items():
        hidden = [kind for kind in hidden if kind not in kinds]
        if not set(kinds) & set(lacking):
            values[idea] = score("auto", None, [*hidden, "cpc"])
    value = pl.col("value")
    return pl.DataFrame({"task": task, "step": list(values), "value": list(values.values())}).with_columns(
        ratio=value / value.first(), share=value.diff() / (value.last() - value.first())
    )


def ranked(
    atlas: Atlas,
    index: SearchIndex,
    seeds: Positions,
    allowed: Mask,
    method: str = "auto",
    facets: Sequence[str] | None = None,
    without: Sequence[str] = (),
    negatives: Positions | None = None,
    marked: Sequence[int] = (),
) -> Positions:
    examples = (
        Examples(index, seeds, marked=tuple(marked)),
        Examples(index, seeds[:0] if negatives is None else negatives),
    )
    return rank(*examples, method, facets, atlas.settings.retrieval, index.size, allowed, without=without).positions


def labelled_topics(index: SearchIndex, labels: pl.DataFrame) -> dict[str, tuple[Positions, Positions]]:
    """Each technology's positives and hard negatives."""
    return {
        topic: tuple(
            Examples.find(index, labels.filter(topic=topic, expansion_level=level)["patent_id"]).positions
            for level in ("SEED", "ANTISEED-manual")
        )
        for topic in sorted(labels["topic"].unique())
    }


def cpc_groups(work: Path) -> pl.DataFrame:
    atlas = corpora.cpc_corpus(work)
    index = SearchIndex.open(atlas)
    groups = list(cpc_topics(index, 50, 500).values())[:REPORTED_GROUPS]
    trials = [(draw_seeds(index, members, 10, draw), members) for members in groups for draw in range(2)]

    def score(method: str, facets: Sequence[str] | None, without: Sequence[str]) -> float:
        """The baseline ranks the whole corpus; `auto` is asked for 3,000."""
        depth = 3000 if method == "auto" else index.size
        return score_method(atlas, index, trials, method, facets, without, depth)["mean_average_precision"]

    return steps("CPC groups, MAP", score, ["citation"])


def hard_negatives(data: Path, work: Path) -> pl.DataFrame:
    atlas, labels = corpora.hard_negative_corpus(data, work)
    index, tables = SearchIndex.open(atlas), []
    for topic, (positives, negatives) in labelled_topics(index, labels).items():

        def score(*how: object, positives: Positions = positives, negatives: Positions = negatives) -> float:
            precisions = []
            for draw in range(DRAWS):
                seeds = draw_seeds(index, positives, 10, draw)
                found = ranked(atlas, index, seeds, index.allowed(Filters(), seeds), *how)
                found = found[np.isin(found, positives) | np.isin(found, negatives)]
                precisions.append(
                    rank_metrics(found, np.setdiff1d(positives, seeds), len(found))["mean_average_precision"]
                )
            return float(np.mean(precisions))

        tables.append(steps(f"hard negatives, {topic}, MAP", score, ["citation", "inventor"]))
    return pl.concat(tables)


def hidden_citations(data: Path, work: Path) -> pl.DataFrame:
    atlas, hidden = corpora.hidden_citation_corpus(data, work, 0)
    index = SearchIndex.open(atlas)
    targets = {citing: cited for citing, cited in corpora.hidden_targets(index, hidden).items() if citing % 2 == 0}

    def score(*how: object) -> float:
        found = [
            np.isin(
                cited, ranked(atlas, index, np.array([citing]), corpora.citation_candidates(index, citing), *how)[:50]
            )
            for citing, cited in targets.items()
        ]
        return float(np.concatenate(found).mean())

    return steps("hidden citations in the top 50", score)


def run(data: Path, work: Path) -> pl.DataFrame:
    return pl.concat([cpc_groups(work), hard_negatives(data, work), hidden_citations(data, work)])
