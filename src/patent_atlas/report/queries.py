"""`report`, as the API offers it, and the refresh of reports by a build."""

import gc
from pathlib import Path

from patent_atlas.corpus.view import Filters, Words
from patent_atlas.dates import DateLike
from patent_atlas.errors import AtlasError
from patent_atlas.landscapes.definition import definition_path
from patent_atlas.landscapes.saved import Landscape, open_landscape
from patent_atlas.project import Project
from patent_atlas.report.record import read_record
from patent_atlas.store.hashing import digest
from patent_atlas.store.output import Output

VERSION = 1


def report(
    project: Project,
    name: str,
    *,
    trends: bool = False,
    start: DateLike | None = None,
    end: DateLike | None = None,
    cpc: Words = None,
    assignee: Words = None,
) -> Path:
    """Write `reports/NAME/index.html`, with its workbook and charts, and return the page's path.

    It covers the landscape `name` or, with `trends`, the terms of the corpus within the filters.
    """
    filters, folder = Filters.parse(start, end, cpc, assignee), project.root / "reports" / name
    is_landscape = definition_path(project, name).exists()
    if not trends and (is_landscape or name != "trends"):
        if filters != Filters():
            raise AtlasError(
                "A landscape's filters are set by the `landscape` command. For a trends report add --trends."
            )
        refresh_report(project, open_landscape(project, name))
        return folder / "index.html"
    if is_landscape:
        raise AtlasError(f"{name!r} is a landscape, and its report would be overwritten. Choose another name.")
    from patent_atlas.report.page import write_report
    from patent_atlas.report.trends import trends_report

    return write_report(trends_report(project, name, filters), folder, "")


def _fingerprint(project: Project, results: Output) -> str:
    trends = project.store.snapshot("term_trends").fingerprint
    return digest([VERSION, results.content(), trends, project.settings.terms.model_dump()])


def report_is_current(project: Project, results: Output) -> bool:
    """Whether the report on disk is whole, and was made from these results of a landscape."""
    folder = project.root / "reports" / results.partition
    record = read_record(folder)
    return record.get("fingerprint") == _fingerprint(project, results) and all(
        (folder / name).exists() for name in record["files"]
    )


def refresh_report(project: Project, landscape: Landscape) -> bool:
    """Write a landscape's report unless it is current. Says whether it wrote."""
    if report_is_current(project, landscape.output):
        return False
    from patent_atlas.report.landscape import landscape_report
    from patent_atlas.report.page import write_report

    write_report(
        landscape_report(project, landscape),
        project.root / "reports" / landscape.name,
        _fingerprint(project, landscape.output),
    )
    gc.collect()  # Charts leave cycles of references, which hold memory and keep replaced outputs on disk.
    return True
