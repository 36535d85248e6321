"""The sections on rising and falling terms, which both kinds of report share."""

from dataclasses import dataclass, field
from datetime import date
from functools import partial

import polars as pl
from matplotlib.figure import Figure

from patent_atlas.progress import warnings_only
from patent_atlas.report.document import Exhibit, Section
from patent_atlas.terms.graph import Graph, term_graph
from patent_atlas.terms.history import forecast_terms
from patent_atlas.terms.lists import ranked_terms
from patent_atlas.terms.plots import plot_graph, plot_series
from patent_atlas.terms.ranking import USUAL_TOP
from patent_atlas.terms.selection import Selection, TooFewPeriodsError

FORECAST_TERMS = 6
GRAPH_TERMS = 10
QUARTERLY_FROM = 10_000
"""Below this many families, quarterly counts of a term are mostly noise, so years are shown."""

_LISTS = {
    "emerging": ("Rising terms", "Ranked by a lower bound on the growth of each term's share of the families."),
    "declining": ("Falling terms", "Ranked by a lower bound on the share of the families that each term lost."),
}
_HEADINGS = {"recent": "recent_families", "base": "earlier_families", "base_percent": "earlier_percent"}
TYPICAL = 4
"""A term is typical of a selection that uses it this many times as often as the corpus does."""


@dataclass
class TermSections:
    """Sections and summary sentences about the terms of a selection."""

    sections: list[Section] = field(default_factory=list)
    summary: list[str] = field(default_factory=list)


def series_of(selection: Selection, terms: list[str], start: date | None, end: date | None) -> pl.DataFrame:
    """History and forecast, by a period that suits the size of the selection."""
    yearly = selection.between(start, end).sum() < QUARTERLY_FROM
    ask = partial(forecast_terms, selection, terms, start=start, end=end)
    try:
        rows = ask(period="year", steps=3) if yearly else ask()
    except TooFewPeriodsError:
        rows = ask()
    return rows.filter(pl.col("period") >= pl.col("period").max().dt.offset_by("-20y"))


@warnings_only()
def term_sections(
    selection: Selection, start: date | None, end: date | None, top: int, *, borrow: bool = False
) -> TermSections:
    """The rising and falling terms with their forecasts, and the graph of the popular ones.

    With `borrow`, a list that comes out empty is filled from the whole corpus's.
    """
    found = TermSections()
    for kind, (title, caption) in _LISTS.items():
        try:
            rows = ranked_terms(selection, kind, start=start, end=end, top=top)
            if whole_corpus := borrow and rows.is_empty():
                rows = _typical(selection, ranked_terms(selection.index.everything, kind, end=end, top=USUAL_TOP)).head(
                    top
                )
                caption = f"None stands out here, so these are the whole corpus's {title.lower()} "
                caption += "that are typical of this landscape. The table counts the corpus."
            leading = rows["term"].head(FORECAST_TERMS).to_list()
            series = series_of(selection, leading, start, end) if leading else None
        except TooFewPeriodsError:
            found.sections.append(Section(title, [], "There are too few recent patents to show a trend."))
            continue
        if series is None:
            found.sections.append(Section(title, [], "No term changed enough, across enough assignees, to be listed."))
            continue
        if sure := rows.filter("significant")["term"].head(4).to_list():
            lead = (
                f"Across the corpus, this field's {title.lower()}" if whole_corpus else f"The clearest {title.lower()}"
            )
            found.summary.append(f"{lead} are {', '.join(f'“{term}”' for term in sure)}.")
        settings = selection.index.settings
        caption += (
            f" Recent is the last {settings.recent_years} years, and earlier the {settings.base_years} before, at most."
        )
        caption += " A change is significant if it is larger than chance would give among so many terms."
        note = "Families in this report that use each term, with their trend, a forecast and its 80% interval."
        forecasts = Exhibit(f"{title.split()[0]} forecasts", note, series, plot_series)
        found.sections.append(
            Section(
                title, [Exhibit(title, caption, rows.rename(_HEADINGS).drop("rank", "score", "assignees")), forecasts]
            )
        )

    popular = ranked_terms(selection, "popular", start=start, end=end, top=top, min_words=2)
    if popular.height:
        graph = term_graph(selection, popular["term"].head(GRAPH_TERMS).to_list(), start=start, end=end, neighbours=4)
        caption = (
            "The leading phrases, in blue, linked to those they appear with. Weight is normalised mutual information."
        )
        exhibits = [
            Exhibit("Term graph", caption, graph.edges, partial(_draw_graph, graph.nodes)),
            Exhibit("Popular phrases", "Ranked by summed tf-idf.", popular),
            Exhibit("Term graph nodes", "The families that use each term of the graph.", graph.nodes, shown=0),
        ]
        found.sections.append(Section("Vocabulary", exhibits))
    return found


def _typical(selection: Selection, rows: pl.DataFrame) -> pl.DataFrame:
    index, share = selection.index, selection.counted.mean()
    uses = [selection.counted[index.matrix.postings(index.term_id(term))[0]] for term in rows["term"]]
    return rows.filter(
        pl.Series([each.sum() >= 5 and each.mean() >= TYPICAL * share for each in uses], dtype=pl.Boolean)
    )


def _draw_graph(nodes: pl.DataFrame, edges: pl.DataFrame) -> Figure:
    return plot_graph(Graph(nodes, edges), neighbours=max(edges.height, 1))
