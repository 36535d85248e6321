"""The contents of a trends report: the terms of a corpus or of a filter, with no seeds."""

from collections.abc import Callable

import numpy as np
import polars as pl

from patent_atlas.corpus.view import Filters
from patent_atlas.project import Project
from patent_atlas.report import charts, statistics
from patent_atlas.report.annex import corpus_annex, project_settings
from patent_atlas.report.document import Exhibit, Report, Section, title_of
from patent_atlas.report.terms import term_sections
from patent_atlas.terms.history import top_assignees, top_patents
from patent_atlas.terms.selection import Selection
from patent_atlas.trends import select

TERMS = 20
FOLLOWED = 8


def trends_report(project: Project, name: str, filters: Filters) -> Report:
    """Every section of the report. A family of continuations counts once, at its first grant."""
    selection = select(project, cpc=filters.cpc, assignee=filters.assignee)
    corpus, counted = selection.index.corpus, selection.between(filters.start, filters.end)
    dates = pl.concat(corpus.scans("patents")).select("date").collect().filter(counted).drop_nulls()
    years = dates.group_by(year=pl.col("date").dt.year()).agg(families=pl.len())
    years = statistics.by_year(years, corpus, filters.start, filters.end)
    terms = term_sections(selection, filters.start, filters.end, TERMS)
    activity = Exhibit("Families by year", "A family counts once, at its first date.", years, charts.years)
    figures = {"Families": f"{np.count_nonzero(counted):,}"}
    if years.height:
        figures["Years"] = f"{years['year'][0]}–{years['year'][-1]}"
    scope = f"those that pass the filter ({filters})" if str(filters) else "all of them"
    rising = next(
        (each.rows for part in terms.sections for each in part.exhibits if each.title == "Rising terms"), None
    )
    behind = [] if rising is None else [_behind(selection, rising["term"].head(FOLLOWED).to_list(), filters)]
    method = (
        "Terms are phrases of one to three words from titles and abstracts. Each is scored by its share of the "
        "families, so growth of the corpus alone raises nothing. Rising and falling terms see nothing after the end "
        "date. Forecasts come from a damped trend, fitted by a Kalman filter."
    )
    return Report(
        kind="Term trends",
        title=title_of(name),
        figures=figures,
        summary=[f"The corpus has {corpus.size:,} documents, and this report covers {scope}.", *terms.summary],
        sections=[Section("Activity", [activity]), terms.sections[0], *behind, *terms.sections[1:]],
        annex=corpus_annex(project, corpus) | {"Method": method, "Filters": str(filters) or "None."},
        settings=project_settings(project),
    )


def _behind(selection: Selection, terms: list[str], filters: Filters) -> Section:
    def listed(find: Callable[..., pl.DataFrame], top: int) -> pl.DataFrame:
        parts = (find(selection, term, filters.start, filters.end, top=top) for term in terms)
        return pl.concat(
            rows.select(pl.lit(term).alias("term"), pl.exclude("rank")) for term, rows in zip(terms, parts, strict=True)
        )

    patents = listed(top_patents, 2).select("term", "patent_id", "title", "date")
    exhibits = [Exhibit("Patents of rising terms", "The patents most about each term.", patents)]
    if selection.index.corpus.has("assignees"):
        exhibits.append(Exhibit("Assignees of rising terms", "Who uses each term most.", listed(top_assignees, 3)))
    return Section("Behind the rising terms", exhibits)
