"""Running the job in this process, recorded in the project's Dagster instance."""

import shutil
import signal
import time
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import dagster as dg
import polars as pl

from patent_atlas.catalog import EDGES, is_yearly, with_inputs
from patent_atlas.errors import AtlasError
from patent_atlas.pipelines.event_log import open_instance
from patent_atlas.pipelines.factory import JOB, make_definitions
from patent_atlas.pipelines.home import prepare_home
from patent_atlas.pipelines.partitions import range_tags
from patent_atlas.progress import log
from patent_atlas.project import Project
from patent_atlas.resources.project import open_build

_LAUNCHED_HERE = {"patent_atlas/launcher": "build"}
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def build(project: Project, years: tuple[str, str], only: str | Iterable[str] | None, retrain: bool) -> pl.DataFrame:
    """Build a range of years, and return a row for each partition built or reused."""
    selected = with_inputs([only] if isinstance(only, str) else list(only or EDGES))
    started = time.perf_counter()
    with (
        _naming_a_full_disk(project),
        _restoring_sigterm(),
        open_build(project, retrain=retrain, wait=False) as builder,
        open_instance(prepare_home(project.root)) as instance,
    ):
        _close_killed_runs(instance)
        make_definitions(project.root, builder).resolve_job_def(JOB).execute_in_process(
            instance=instance,
            run_config=_QUIET,
            asset_selection=[dg.AssetKey(name) for name in selected] if only else None,
            tags={**_LAUNCHED_HERE, **(range_tags(*years) if any(map(is_yearly, selected)) else {})},
        )
    order = {name: place for place, name in enumerate(EDGES)}
    steps = pl.DataFrame(sorted(builder.steps.values(), key=lambda step: (order[step.asset], step.partition)))
    built = steps.filter(action="built").height if steps.height else 0
    log.info(f"Built {built:,} outputs and reused {steps.height - built:,}, in {time.perf_counter() - started:,.0f} s.")
    return steps


@contextmanager
def _naming_a_full_disk(project: Project) -> Iterator[None]:
    """Polars, Arrow, numpy and SQLite each report a full disk with an error of their own."""
    try:
        yield
    except Exception as error:
        said = "".join(traceback.format_exception(error))
        if "No space left" in said or "disk is full" in said or shutil.disk_usage(project.root).free < 1 << 20:
            raise AtlasError(
                f"No space left on the disk of {project.root}. Free some and build again; finished work is kept."
            ) from error
        raise


@contextmanager
def _restoring_sigterm() -> Iterator[None]:
    """Dagster makes SIGTERM act as SIGINT, which a background process ignores, and does not put it back."""
    before = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if signal.getsignal(signal.SIGTERM) is not before:
            signal.signal(signal.SIGTERM, before)


def _close_killed_runs(instance: dg.DagsterInstance) -> None:
    """The build lock is ours, so an earlier run of this launcher that is still open was killed."""
    for run in instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED], tags=_LAUNCHED_HERE)):
        instance.report_run_failed(run, "The process ended before the run did.")
