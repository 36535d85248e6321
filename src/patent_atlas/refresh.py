"""Bringing the saved landscapes and their reports up to date at the end of a build."""

import time
from collections.abc import Callable

import polars as pl

from patent_atlas.errors import AtlasError, DamagedError
from patent_atlas.landscapes.definition import read_definition, saved_names
from patent_atlas.landscapes.saved import ASSET, open_landscape
from patent_atlas.progress import log
from patent_atlas.project import Project
from patent_atlas.report.queries import refresh_report
from patent_atlas.store.builder import Builder, Step


def each_landscape(builder: Builder, asset: str) -> tuple[pl.DataFrame, list[str]]:
    """Do one asset's work for every landscape, and return its steps and its faults.

    A landscape that cannot be worked out, such as one whose seeds lie in years not yet built, is reported and keeps
    its last results. It does not stop the others.
    """
    steps, faults = [], []
    names = saved_names(builder.project)
    for name in names:
        started = time.perf_counter()
        try:
            built, rows = _WORK[asset](builder.project, name)
        except DamagedError:
            raise
        except AtlasError as error:
            faults.append(f"{asset} of {name!r}: {error}")
            log.warning(f"Could not update the {faults[-1]}")
            continue
        steps.append(Step(asset, name, "built" if built else "reused", rows, round(time.perf_counter() - started, 3)))
        builder.record(steps[-1])
    if asset == ASSET:
        _forget_deleted(builder.project, names)
    return pl.DataFrame(steps), faults


def _seeds(project: Project, name: str) -> tuple[bool, int]:
    definition = read_definition(project, name)
    return False, len(definition.seeds) + len(definition.texts) + len(definition.relevant)


def _landscape(project: Project, name: str) -> tuple[bool, int]:
    landscape = open_landscape(project, name)
    if landscape.rebuilt and "compared_with" in landscape.output.meta:
        changes = landscape.table("changes")["change"].to_list()
        log.info(f"Landscape {name!r}: {changes.count('entered'):,} entered, {changes.count('left'):,} left.")
    return landscape.rebuilt, landscape.output.rows


def _report(project: Project, name: str) -> tuple[bool, int]:
    landscape = open_landscape(project, name)
    return refresh_report(project, landscape), landscape.output.rows


def _forget_deleted(project: Project, names: list[str]) -> None:
    with project.store.editing(ASSET):
        for name in set(project.store.partitions(ASSET)) - set(names):
            project.store.withdraw(ASSET, name)
        project.store.sweep([ASSET])


_WORK: dict[str, Callable[[Project, str], tuple[bool, int]]] = {
    "landscape_seeds": _seeds,
    "landscapes": _landscape,
    "reports": _report,
}
