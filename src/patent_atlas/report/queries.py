"""`report`, as the API offers it, and the refresh of reports by a build."""

from pathlib import Path

from patent_atlas.corpus.view import Filters, Words
from patent_atlas.dates import DateLike
from patent_atlas.errors import AtlasError
from patent_atlas.landscapes.definition import definition_path
from patent_atlas.landscapes.saved import Landscape, open_landscape
from patent_atlas.project import Project
from patent_atlas.report.record import read_record
from patent_atlas.store.hashing import digest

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


def refresh_report(project: Project, landscape: Landscape) -> bool:
    """Write a landscape's report unless the one on disk is whole and current. Says whether it wrote."""
    folder = project.root / "reports" / landscape.name
    trends = project.store.snapshot("term_trends").fingerprint
    fingerprint = digest([VERSION, landscape.output.content(), trends, project.settings.terms.model_dump()])
    record = read_record(folder)
    if record.get("fingerprint") == fingerprint and all((folder / name).exists() for name in record["files"]):
        return False
    from patent_atlas.report.landscape import landscape_report
    from patent_atlas.report.page import write_report

    write_report(landscape_report(project, landscape), folder, fingerprint)
    return True
