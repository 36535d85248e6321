"""The schedule and the new-release sensor. Each asks for one run over every year; the store skips what is unchanged."""

import time
from pathlib import Path
from typing import Any
from zoneinfo import available_timezones

import dagster as dg

from patent_atlas.errors import AtlasError
from patent_atlas.pipelines.partitions import range_tags
from patent_atlas.project import Project
from patent_atlas.settings import Settings
from patent_atlas.sources.registry import open_source
from patent_atlas.sources.stages import SOURCE_RELEASE, listing
from patent_atlas.status import partition_years
from patent_atlas.store.hashing import digest

WEEKLY = "0 6 * * 3"
"""The schedule offered, switched off, when none is set. Grants are published on Tuesdays."""
SETTLE_SECONDS = 60
_UNFINISHED = [getattr(dg.DagsterRunStatus, name) for name in ("QUEUED", "NOT_STARTED", "STARTING", "STARTED")]


def automation(
    job: Any, root: Path, settings: Settings
) -> tuple[list[dg.ScheduleDefinition], list[dg.SensorDefinition]]:
    """The project's schedule and sensor for `job`. They start switched on only if atlas.toml asks for them."""
    refresh = settings.refresh

    def on_schedule(context: dg.ScheduleEvaluationContext) -> dg.RunRequest:
        return _request(Project.open(root))

    def on_tick(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        project = Project.open(root)
        if context.instance.get_run_ids(dg.RunsFilter(job_name=job.name, statuses=_UNFINISHED), limit=1):
            return dg.SkipReason("A refresh is under way.")
        return _new_release(project)

    if refresh.timezone != "UTC" and refresh.timezone not in available_timezones():
        raise AtlasError(f'refresh.timezone = {refresh.timezone!r} is not a time zone. Write one like "Europe/London".')
    try:
        schedule = dg.ScheduleDefinition(
            name="scheduled_refresh",
            description="Refreshes every year at the times in refresh.schedule.",
            job=job,
            cron_schedule=refresh.schedule or WEEKLY,
            execution_timezone=refresh.timezone,
            execution_fn=on_schedule,
            default_status=dg.DefaultScheduleStatus["RUNNING" if refresh.schedule else "STOPPED"],
        )
    except dg.DagsterInvalidDefinitionError as error:
        raise AtlasError(
            f'refresh.schedule = {refresh.schedule!r} is not a cron line. Write five fields, such as "{WEEKLY}".'
        ) from error
    sensor = dg.SensorDefinition(
        name="new_release",
        description="Refreshes once for each new release of the source.",
        job=job,
        evaluation_fn=on_tick,
        minimum_interval_seconds=refresh.sensor_seconds,
        default_status=dg.DefaultSensorStatus["RUNNING" if refresh.sensor else "STOPPED"],
    )
    return [schedule], [sensor]


def _request(project: Project, run_key: str | None = None) -> dg.RunRequest:
    years = partition_years(project)
    return dg.RunRequest(run_key, tags=range_tags(years[0], years[-1]))


def _new_release(project: Project) -> dg.RunRequest | dg.SkipReason:
    """Dagster starts one run for a key, so a release that fails is not tried again and again."""
    if name := open_source(project).news():
        return _request(project, name)
    try:
        found = listing(project)
    except AtlasError as error:
        return dg.SkipReason(str(error))
    built = project.store.intact(SOURCE_RELEASE.name)
    if built and built.settings == found:
        return dg.SkipReason("The source has no new release.")
    settle = min(SETTLE_SECONDS, project.settings.refresh.sensor_seconds)
    if any(0 <= time.time() - modified / 1e9 < settle for _, _, modified in found["files"]):
        return dg.SkipReason("The source's files are still being written.")
    return _request(project, digest(found))
