"""The contents of a landscape report."""

from functools import partial

import numpy as np
import polars as pl

from patent_atlas.landscapes.definition import definition_text
from patent_atlas.landscapes.queries import compare_concepts
from patent_atlas.landscapes.saved import Landscape
from patent_atlas.project import Project
from patent_atlas.report import charts, statistics
from patent_atlas.report.annex import corpus_annex, project_settings
from patent_atlas.report.document import Exhibit, Report, Section, title_of
from patent_atlas.report.projection import project as project_to_plane
from patent_atlas.report.terms import TermSections, term_sections
from patent_atlas.retrieval.text_space import TextSpace
from patent_atlas.trends import select

_METHODS = {
    "auto": (
        "Patents were ranked by text vectors, shared terms, and whichever of citations, inventors, assignees and CPC "
        "codes the corpus has. Confidence estimates the chance that a patent belongs, from its score and the ranks "
        "that seeds reach when held out. It is a model's estimate, not a reader's judgement."
    ),
    "snn": (
        "Seeds were clustered by shared nearest neighbours, and each cluster searched from its centre. Confidence is "
        "1 at a centre and 0.5 at the cluster's edge; it is a measure of distance, not a probability."
    ),
}


def landscape_report(project: Project, landscape: Landscape) -> Report:
    """Every section of the report. A family of continuations counts once throughout."""
    index, members = landscape.index, landscape.members()
    earliest = index.corpus.rows("patents", index.family[members["position"].to_numpy()], ["date"])
    members = members.with_columns(year=earliest["date"].dt.year())
    assignees, inventors = (statistics.linked(index, kind, members) for kind in ("assignee", "inventor"))
    firms, people = (
        statistics.leaders(rows, heading, members.height)
        for rows, heading in ((assignees, "assignee"), (inventors, "inventor"))
    )
    dated = members.drop_nulls("year").group_by("year").agg(families=pl.len())
    years = statistics.by_year(dated, index.corpus, landscape.definition.start, landscape.definition.end)
    terms = TermSections()
    if members.height:
        selection = select(project, patent_ids=landscape.member_ids())
        terms = term_sections(selection, landscape.definition.start, landscape.definition.end, 12, borrow=True)
    sections = [
        _clusters(landscape, members),
        Section(
            "Activity",
            [Exhibit("Grants by year", "Patent families, by the year of their first grant.", years, charts.years)],
        ),
        _people(members, assignees, firms, people),
        _classes(landscape, members),
        _citations(landscape, members),
        _concepts(landscape),
        *terms.sections,
        _changes(landscape),
    ]
    seeds, span = landscape.table("seeds").drop("position"), members["year"].drop_nulls()
    figures = {
        "Patent families": f"{members.height:,}",
        "Seeds": f"{seeds['cluster'].count():,}",
        "Assignees": f"{assignees['entity'].n_unique():,}",
        "Inventors": f"{inventors['entity'].n_unique():,}",
        "Years": f"{span.min()!s}–{span.max()!s}" if len(span) else "0",
    }
    return Report(
        kind="Patent landscape",
        title=title_of(landscape.name),
        figures={label: figure for label, figure in figures.items() if figure != "0"},
        summary=[*_summary(landscape, members, years, firms), *terms.summary],
        sections=sections,
        annex=_annex(project, landscape),
        settings={
            f"landscapes/{landscape.name}.toml": definition_text(landscape.definition),
            **project_settings(project),
        },
        appendix=[Exhibit("Seeds", "Each seed and what became of it.", seeds, shown=40)],
        patents=_patents(landscape, members, assignees) if members.height else None,
    )


def _summary(landscape: Landscape, members: pl.DataFrame, years: pl.DataFrame, firms: pl.DataFrame) -> list[str]:
    results = members.filter(role="result")
    sure = results.filter(pl.col("confidence") >= 0.5).height
    lines = [
        f"A search of {landscape.index.size:,} documents found {results.height:,} more patent families that belong "
        f"with the seeds, {sure:,} of them with a confidence of 0.5 or more."
    ]
    sizes = members.drop_nulls("cluster").group_by("cluster").len().join(landscape.table("clusters"), on="cluster")
    if sizes.height > 1:
        largest = sizes.sort("len", "cluster", descending=[True, False]).row(0, named=True)
        lines.append(
            f"They form {sizes.height} clusters. The largest, with {largest['len']:,} families, is “{largest['name']}”."
        )
    whole = years.filter("complete").tail(6)
    if whole.height == 6 and whole["families"].sum() >= 10:
        before, after = whole["families"][:3].sum(), whole["families"][3:].sum()
        first, last = whole["year"][0], whole["year"][5]
        lines.append(f"{after:,} families date from {first + 3}–{last}, against {before:,} from {first}–{last - 3}.")
    if firms.height:
        leading = "; ".join(
            f"{name} ({count:,})" for name, count in firms.select("assignee", "families").head(3).rows()
        )
        lines.append(f"The assignees with the most families are {leading}.")
    return lines


def _patents(landscape: Landscape, members: pl.DataFrame, assignees: pl.DataFrame) -> Exhibit:
    facet = (landscape.output.meta["facets"] or ["text"])[0]
    vectors = landscape.index.vectors(facet, members["position"].to_numpy())
    if facet == "text" and landscape.definition.method == "auto":
        vectors = TextSpace(landscape.index).whitened(vectors)
    points = project_to_plane(vectors, members.filter(role="seed").height).astype(np.float64).round(4)
    names = landscape.table("clusters").select("cluster", cluster_name="name")
    outliers = landscape.table("seeds").filter(state="outlier")["cluster"].implode()
    rows = members.drop("cluster_name", "year").with_columns(
        x=points[:, 0], y=points[:, 1], outlier=pl.col("cluster").is_in(outliers)
    )
    rows = rows.join(names, on="cluster", how="left", maintain_order="left")
    rows = rows.join(
        assignees.group_by("position").agg(assignees="name"), on="position", how="left", maintain_order="left"
    )
    first = ["patent_id", "role", "confidence", "title", "date", "assignees", "cluster", "cluster_name", "reason"]
    # Results lead the table; the reader knows the seeds.
    rows = rows.sort("role", maintain_order=True).select(*first, pl.exclude(*first, "position"))
    caption = "Similar patents lie together (t-SNE). Colour shows the cluster, and seeds are ringed."
    return Exhibit(
        "Patents",
        caption + " Outlying seeds and their results are grey." * bool(rows["outlier"].any()),
        rows,
        charts.patent_map,
    )


def _clusters(landscape: Landscape, members: pl.DataFrame) -> Section:
    counted = members.group_by("cluster").agg(families=pl.len(), median_year=pl.median("year").cast(pl.Int32))
    clusters = (
        landscape.table("clusters")
        .select("cluster", "name", "seeds")
        .join(counted, on="cluster", maintain_order="left")
    )
    confidence, levels = members["confidence"].drop_nulls(), [step / 10 for step in range(9, -1, -1)]
    reached = pl.DataFrame({"confidence": levels, "results": [int((confidence >= level).sum()) for level in levels]})
    reached = reached.filter(pl.col("results").shift(fill_value=-1) < len(confidence))
    return Section(
        "Clusters and confidence",
        [
            Exhibit("Clusters", "Each is named by the phrases that set it apart.", clusters),
            Exhibit("Results by confidence", "How many results reach each confidence.", reached, charts.confidence),
        ],
    )


def _people(members: pl.DataFrame, assignees: pl.DataFrame, firms: pl.DataFrame, people: pl.DataFrame) -> Section:
    def ranked(rows: pl.DataFrame, heading: str, caption: str) -> Exhibit:
        draw = partial(charts.bars, labels=heading, values="families", unit="Patent families")
        return Exhibit(f"Top {heading}s", caption, rows.drop("entity"), draw)

    exhibits = []
    if firms.height:
        exhibits.append(ranked(firms, "assignee", "Spellings of one name are counted together; subsidiaries are not."))
        largest = members["cluster"].drop_nulls().value_counts().sort("count", "cluster", descending=[True, False])
        clusters = sorted(largest["cluster"].head(statistics.GRID_COLUMNS))
        seen = assignees["year"].drop_nulls().to_list()
        years = list(range(max(min(seen), max(seen) - statistics.GRID_COLUMNS + 1), max(seen) + 1)) if seen else []
        for column, values, rest in (("cluster", clusters, "other"), ("year", years, "earlier")):
            if len(values) > 1:
                rows = statistics.cross(assignees, firms, column, values, rest)
                draw = partial(charts.grid, across=column.capitalize())
                exhibits.append(
                    Exhibit(f"Assignees by {column}", "Patent families of the leading assignees.", rows, draw)
                )
    if people.height:
        exhibits.append(ranked(people, "inventor", "A family counts for each of its inventors."))
    return Section(
        "Assignees and inventors",
        exhibits,
        "" if exhibits else "The data names no assignee or inventor for these patents.",
    )


def _classes(landscape: Landscape, members: pl.DataFrame) -> Section:
    subclasses, groups = statistics.cpc_breakdown(landscape.index, members)
    if subclasses.is_empty():
        return Section("Classification", [], "The data has no CPC codes for these patents.")
    parts = [pl.col("cpc"), *([pl.col("title").str.to_titlecase()] if "title" in subclasses else [])]
    draw = partial(charts.bars, values="families", unit="Patent families")
    caption = "A family counts under each of its codes."
    return Section(
        "Classification",
        [
            Exhibit(
                "CPC subclasses",
                caption,
                subclasses,
                partial(draw, labels=pl.concat_str(parts, separator=" ", ignore_nulls=True)),
            ),
            Exhibit("CPC groups", caption, groups, partial(draw, labels="cpc")),
        ],
    )


def _citations(landscape: Landscape, members: pl.DataFrame) -> Section:
    if not landscape.index.links["citation"]:
        return Section("Citations", [], "This corpus has no citations, so the most cited patents cannot be listed.")
    caption = "Citations from patents in the corpus, and from those in this landscape. Older patents have had longer."
    return Section(
        "Citations", [Exhibit("Most cited patents", caption, statistics.most_cited(landscape.index, members))]
    )


def _concepts(landscape: Landscape) -> Section:
    caption = "The commonest noun phrases of each side. One with no seed count is something the search added."
    return Section("Concepts", [Exhibit("Concepts", caption, compare_concepts(landscape, 12), charts.concepts)])


def _changes(landscape: Landscape) -> Section:
    meta, changes = landscape.output.meta, landscape.table("changes")
    if "compared_with" not in meta:
        return Section(
            "Changes", [], "This is the first edition of the landscape, so there is nothing to compare it with."
        )
    entered = changes.filter(change="entered").height
    text = (
        f"Since the edition of {meta['compared_with'][:10]}, the {meta['changed_by']} changed: "
        f"{entered:,} results entered and {changes.height - entered:,} left."
    )
    return Section(
        "Changes", [Exhibit("Entered and left", "The most confident first.", changes)] * bool(changes.height), text
    )


def _annex(project: Project, landscape: Landscape) -> dict[str, str]:
    definition, meta, index = landscape.definition, landscape.output.meta, landscape.index
    model = next(iter(index.output.pinned("text_vectors").values())).settings
    rules = {
        "Method": _METHODS[definition.method],
        "Facets": ", ".join(meta["facets"]),
        "Text model": "; ".join(
            f"{name.replace('_', ' ')} {value}" for name, value in model.items() if value
        ).removeprefix("model "),
        "Seeds drawn by": definition.chosen_by or "",
        "Filters": str(definition.filters()),
        "Size limit": "The field is larger than the results listed." if meta.get("cut_short") else "",
        "SNN": ", ".join(
            f"{name} {meta[name]}" for name in ("k", "eps", "min_points", "silhouette") if meta.get(name) is not None
        ),
        "To repeat it": (
            "Put the two files below in a folder, with the same data release, and run `patent-atlas build` there."
        ),
    }
    return corpus_annex(project, index.corpus) | {item: value for item, value in rules.items() if value}
