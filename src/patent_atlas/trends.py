"""The term queries of the public API. Each opens one snapshot of `term_trends` and reads nothing else."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from patent_atlas.corpus.view import Filters, Words, as_list
from patent_atlas.dates import DateLike, parse_range
from patent_atlas.errors import AtlasError
from patent_atlas.progress import log
from patent_atlas.tabular import check_destination

if TYPE_CHECKING:
    from patent_atlas.project import Project
    from patent_atlas.terms.selection import Selection

PICTURES = (".png", ".svg", ".pdf")
PLOTTED = 24
"""A chart shows the series of this many terms at most."""


def select(
    project: "Project",
    *,
    cpc: Words = None,
    assignee: Words = None,
    landscape: str | None = None,
    patent_ids: Collection[str] | None = None,
) -> "Selection":
    """The patents that pass every filter given, in one snapshot. It can serve any number of calls."""
    from patent_atlas.terms.selection import TermIndex
    from patent_atlas.terms.stages import list_settings

    output = project.store.snapshot("term_trends")
    if landscape is not None:
        from patent_atlas.landscapes.saved import member_ids

        members = set(member_ids(project, landscape))
        patent_ids = members if patent_ids is None else members & set(patent_ids)
    stored = output if output.settings == list_settings(project) else None
    index = TermIndex(output.pinned, project.settings.terms, stored)
    return index.select(Filters.parse(cpc=cpc, assignee=assignee), patent_ids)


def _save_series(series: pl.DataFrame, title: str | None, path: Path) -> None:
    from patent_atlas.terms.plots import plot_series, save_figure

    shown = series["term"].unique(maintain_order=True).head(PLOTTED)
    save_figure(plot_series(series.filter(pl.col("term").is_in(shown.implode())), title), path)
    log.info("Drew %d series in %s", len(shown), path)


def terms(
    project: "Project",
    kind: str = "emerging",
    *,
    start: DateLike | None = None,
    end: DateLike | None = None,
    cpc: Words = None,
    assignee: Words = None,
    landscape: str | None = None,
    like: Words = None,
    vectors: str | Path | None = None,
    likeness: float | None = None,
    index: str = "share",
    period: str | None = None,
    each: bool = False,
    min_words: int | None = None,
    top: int = 20,
    plot: str | Path | None = None,
    graph: str | Path | list[str | Path] | None = None,
) -> pl.DataFrame:
    """Rank `popular`, `emerging` or `declining` terms. The last two see nothing after `end`.

    `like` keeps terms whose cosine to one of its phrases reaches `likeness`, by the encoder or by the file `vectors`.
    `min_words=1` admits the everyday single words that the popular and declining lists otherwise leave out.
    `each` gives a list for every period. `plot` names a picture of the terms' series; `graph` names pictures or
    network files (.gexf, .graphml, VOSviewer's .json) of the terms they appear with.
    """
    from patent_atlas.terms import graph as graphs
    from patent_atlas.terms import lists
    from patent_atlas.terms.history import forecast_terms
    from patent_atlas.terms.likeness import likeness as closeness

    first, last = parse_range(start, end)
    chart = check_destination(plot, PICTURES) if plot else None
    named = [graph] if isinstance(graph, str | Path) else graph or []
    networks = [check_destination(name, PICTURES + graphs.NETWORK_SUFFIXES) for name in named]
    phrases = [phrase.strip() for words in as_list(like) for phrase in words.split(",") if phrase.strip()]
    if not phrases and (like or vectors or likeness is not None):
        raise AtlasError("Give --like the words that terms should be close to.")
    selection = select(project, cpc=cpc, assignee=assignee, landscape=landscape)
    test = closeness(project, phrases, vectors, likeness) if phrases else None
    options: dict[str, Any] = {
        "start": first,
        "end": last,
        "index": index,
        "top": top,
        "min_words": min_words,
        "like": test,
    }
    if each:
        rows = lists.ranked_each_period(selection, kind, period=period or "year", **options)
    else:
        rows = lists.ranked_terms(selection, kind, period=period, **options)

    listed, title = rows["term"].unique(maintain_order=True).to_list(), f"{kind.capitalize()} terms"
    if chart and listed:
        series = forecast_terms(selection, listed[:PLOTTED], start=first, end=last, period=period or "quarter")
        _save_series(series, title, chart)
    if networks and listed:
        found = graphs.term_graph(selection, listed, start=first, end=last)
        for path in networks:
            if path.suffix.lower() in PICTURES:
                from patent_atlas.terms.plots import plot_graph, save_figure

                save_figure(plot_graph(found, title), path)
            else:
                graphs.save_network(found, path)
            log.info("Wrote the graph to %s", path)
    return rows


def forecast(
    project: "Project",
    terms: Words,
    *,
    start: DateLike | None = None,
    end: DateLike | None = None,
    steps: int = 5,
    model: str = "state-space",
    period: str = "quarter",
    level: float = 0.8,
    cpc: Words = None,
    assignee: Words = None,
    landscape: str | None = None,
    plot: str | Path | None = None,
) -> pl.DataFrame:
    """Each term's history up to `end`, smoothed, and its forecast with an interval that holds `level` of outcomes."""
    from patent_atlas.terms.history import forecast_terms

    first, last = parse_range(start, end)
    chart = check_destination(plot, PICTURES) if plot else None
    selection = select(project, cpc=cpc, assignee=assignee, landscape=landscape)
    rows = forecast_terms(
        selection, as_list(terms), start=first, end=last, steps=steps, model=model, period=period, level=level
    )
    if chart:
        _save_series(rows, None, chart)
    return rows


def term_patents(
    project: "Project",
    term: str,
    *,
    start: DateLike | None = None,
    end: DateLike | None = None,
    cpc: Words = None,
    assignee: Words = None,
    landscape: str | None = None,
    top: int = 20,
) -> pl.DataFrame:
    """The patents that are most about a term, one for each family."""
    from patent_atlas.terms.history import top_patents

    selection = select(project, cpc=cpc, assignee=assignee, landscape=landscape)
    return top_patents(selection, term, *parse_range(start, end), top=top)


def term_assignees(
    project: "Project",
    term: str,
    *,
    start: DateLike | None = None,
    end: DateLike | None = None,
    cpc: Words = None,
    assignee: Words = None,
    landscape: str | None = None,
    top: int = 20,
) -> pl.DataFrame:
    """The assignees with the most families that use a term."""
    from patent_atlas.terms.history import top_assignees

    selection = select(project, cpc=cpc, assignee=assignee, landscape=landscape)
    return top_assignees(selection, term, *parse_range(start, end), top=top)
