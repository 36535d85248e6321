"""What the explorer's buttons do. Each action calls the library and returns values that JSON can hold."""

from typing import Any, Literal
from urllib.parse import quote

import numpy as np
import polars as pl
from pydantic import Field

from patent_atlas.errors import AtlasError
from patent_atlas.landscapes.definition import (
    Definition,
    definition_path,
    read_definition,
    saved_names,
    write_definition,
)
from patent_atlas.landscapes.queries import save_landscape
from patent_atlas.landscapes.saved import examples_of
from patent_atlas.project import Project
from patent_atlas.report.addresses import patent_url
from patent_atlas.report.queries import report
from patent_atlas.retrieval.index import SearchIndex
from patent_atlas.retrieval.queries import search
from patent_atlas.retrieval.seeds import stored_spellings
from patent_atlas.settings import validated
from patent_atlas.settings.section import Section
from patent_atlas.trends import select

ACTIONS = ("rank", "save", "mark", "open", "names", "report", "trend")
TEXT_SEPARATOR = "\n---\n"


class Request(Section):
    """What the page may send."""

    name: str = ""
    opened: str | None = None
    """The saved landscape being worked on, whose filters and stored marks apply."""
    numbers: str = ""
    text: str = ""
    relevant: list[str] = []
    irrelevant: list[str] = []
    top: int = Field(30, ge=1, le=3000)
    patent_id: str = ""
    mark: Literal["relevant", "irrelevant"] | None = None
    term: str = ""


class Explorer:
    """Keeps the index open between requests, and moves to a new one when a build publishes it."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self._index = SearchIndex.open(project)

    def act(self, action: str, values: Any) -> dict[str, Any]:
        self.project = Project.open(self.project.root)
        latest = self.project.store.snapshot("search_index")
        if latest.fingerprint != self._index.output.fingerprint:
            self._index = SearchIndex(latest)
        return dict(getattr(self, action)(validated(Request, values, "The request")))

    def rank(self, request: Request) -> dict[str, Any]:
        definition, index = self._definition(request), self._index
        options: dict[str, Any] = {"facets": definition.facets, "filters": definition.filters(), "top": request.top}
        hits = search(self.project, *examples_of(index, definition), method="auto", **options)
        abstracts = index.corpus.rows(
            "patents", np.array([index.find(each) for each in hits["patent_id"]]), ["abstract"]
        )
        urls = pl.Series([patent_url(each) for each in hits["patent_id"]], dtype=pl.String)
        return {"hits": hits.with_columns(pl.col("date").cast(pl.String), abstracts["abstract"], url=urls).to_dicts()}

    def save(self, request: Request) -> dict[str, Any]:
        if request.name != request.opened and definition_path(self.project, request.name).exists():
            raise AtlasError(f"A landscape named {request.name!r} exists. Open it, or choose another name.")
        saved = save_landscape(self.project, request.name, self._definition(request), self._index)
        return {"results": saved.output.rows}

    def mark(self, request: Request) -> dict[str, Any]:
        definition = read_definition(self.project, request.name)
        marks = {
            mark: [
                each for each in stored_spellings(self._index, getattr(definition, mark)) if each != request.patent_id
            ]
            + [request.patent_id] * (mark == request.mark)
            for mark in ("relevant", "irrelevant")
        }
        write_definition(self.project, request.name, definition.model_copy(update=marks))
        return {}

    def open(self, request: Request) -> dict[str, Any]:
        saved = read_definition(self.project, request.name)
        marks = saved.model_dump(include={"relevant", "irrelevant"})
        return {"numbers": "\n".join(saved.seeds), "text": TEXT_SEPARATOR.join(saved.texts), **marks}

    def names(self, request: Request) -> dict[str, Any]:
        return {"names": saved_names(self.project)}

    def report(self, request: Request) -> dict[str, Any]:
        report(self.project, request.name)
        return {"url": f"/reports/{quote(request.name)}/index.html"}

    def trend(self, request: Request) -> dict[str, Any]:
        from patent_atlas.report.page import data_url, png
        from patent_atlas.report.terms import series_of
        from patent_atlas.terms.plots import plot_series

        series = series_of(select(self.project), [request.term], None, None)
        note = f"{series['observed'].sum():,} families of the corpus use the term in the periods shown."
        return {"image": data_url(png(plot_series(series))), "note": note}

    def _definition(self, request: Request) -> Definition:
        """The page's seeds, with the marks of the opened landscape's file, which another window may have added to."""
        marks = Definition(relevant=request.relevant, irrelevant=request.irrelevant)
        base = read_definition(self.project, request.opened) if request.opened else marks
        seeds = stored_spellings(self._index, request.numbers.splitlines())
        texts = [text for text in request.text.split(TEXT_SEPARATOR) if text.strip()]
        chosen_by = base.chosen_by if seeds == base.seeds else None
        return base.model_copy(update={"seeds": seeds, "texts": texts, "chosen_by": chosen_by})
