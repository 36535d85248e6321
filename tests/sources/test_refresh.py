import os
import subprocess
import sys
from datetime import date
from pathlib import Path

import dagster as dg
import pytest
import tenacity
from sources.invented import RELEASE, contents, patent, release_zips, week_zip
from sources.publisher import KEY

from helpers import build_directly, project_of, write_patentsview
from patent_atlas import Atlas
from patent_atlas.assets.ingest import recency
from patent_atlas.errors import AtlasError
from patent_atlas.pipelines.automation import automation
from patent_atlas.pipelines.factory import JOB
from patent_atlas.pipelines.partitions import range_tags
from patent_atlas.resources import executor
from patent_atlas.resources.project import open_build
from patent_atlas.sources.ingest import ingest
from patent_atlas.sources.registry import open_source

EVERY_YEAR = range_tags("2022", str(date.today().year))


def automate(atlas):
    (schedule,), (sensor,) = automation(dg.define_asset_job(JOB), atlas.root, atlas.settings)
    return schedule, sensor


def tick(atlas, instance=None):
    context = dg.build_sensor_context(instance=instance or dg.DagsterInstance.ephemeral())
    return automate(atlas)[1](context)


def settle(folder, when):
    for path in folder.iterdir():
        os.utime(path, (when, when))


def test_automation_is_off_until_it_is_set(tmp_path):
    quiet = automate(project_of(tmp_path / "quiet", RELEASE))
    assert [each.default_status.value for each in quiet] == ["STOPPED"] * 2
    refresh = {"schedule": "30 5 * * 1", "timezone": "Europe/London", "sensor": True, "sensor_seconds": 90}
    schedule, sensor = automate(project_of(tmp_path / "set", RELEASE, refresh=refresh))
    assert (schedule.default_status.value, sensor.default_status.value) == ("RUNNING", "RUNNING")
    assert (schedule.cron_schedule, sensor.minimum_interval_seconds) == ("30 5 * * 1", 90)
    (request,) = schedule.evaluate_tick(dg.build_schedule_context()).run_requests
    assert EVERY_YEAR.items() <= request.tags.items()


@pytest.mark.parametrize("refresh", [{"schedule": "weekly"}, {"timezone": "London"}])
def test_a_bad_schedule_is_named(tmp_path, refresh):
    with pytest.raises(AtlasError, match=f"refresh.{next(iter(refresh))}"):
        automate(project_of(tmp_path, RELEASE, refresh=refresh))


def test_the_sensor_asks_once_for_each_settled_local_release(tmp_path):
    atlas = project_of(tmp_path, RELEASE)
    build_directly(atlas)
    assert "no new release" in tick(atlas).skip_message
    write_patentsview(tmp_path / "source", RELEASE[:2])
    assert "being written" in tick(atlas).skip_message
    settle(tmp_path / "source", 1e9)
    assert tick(atlas).tags == EVERY_YEAR and tick(atlas).run_key == tick(atlas).run_key
    build_directly(atlas)
    assert "no new release" in tick(atlas).skip_message


def test_the_sensor_lists_the_portal_without_downloading(tmp_path, publisher, monkeypatch):
    monkeypatch.setenv("USPTO_API_KEY", KEY)
    atlas = Atlas.init(tmp_path, "patentsview", settings={"source": publisher.settings, "corpus": {"first_year": 2022}})
    keys = set()
    for patents in (RELEASE[:2], RELEASE, RELEASE):
        publisher.products["PVGPATDIS"] = release_zips(patents)
        keys.add(tick(atlas).run_key)
    assert len(keys) == 2 and not publisher.asked("/files/")


@pytest.mark.parametrize(("limit", "passed"), [(30, False), (50_000, True), (0, True)])
def test_the_age_check(tmp_path, limit, passed):
    atlas = project_of(tmp_path, RELEASE[2:], refresh={"max_age_days": limit})
    build_directly(atlas)
    check = recency(atlas)
    assert (check.passed, check.metadata["age_days"].value) == (passed, (date.today() - date(2024, 1, 2)).days)


def test_under_the_daemon_a_release_starts_one_run_that_rebuilds_its_year(tmp_path):
    year = date.today().year - 1
    old = [patent(9000001, f"{year - 1}-03-01"), patent(9000002, f"{year}-03-01")]
    atlas = project_of(tmp_path, old, refresh={"sensor": True, "sensor_seconds": 1, "max_age_days": 1})
    build_directly(atlas, years=range(year - 1, year + 2))
    # Only the ingest assets, so that the test loads no model.
    (atlas.root / "ingest_only.py").write_text(
        "from pathlib import Path\nimport dagster as dg\n"
        "from patent_atlas.assets.ingest import assets\nfrom patent_atlas.pipelines.automation import automation\n"
        "from patent_atlas.pipelines.partitions import yearly\nfrom patent_atlas.project import Project\n"
        "from patent_atlas.resources.project import ProjectResource\n"
        "root, job = Path.cwd(), dg.define_asset_job('refresh')\n"
        "schedules, sensors = automation(job, root, Project.open(root).settings)\n"
        f"defs = dg.Definitions(assets(yearly({year - 1})), schedules, sensors, [job], "
        "{'atlas': ProjectResource(folder=str(root))}, dg.in_process_executor)\n"
    )
    settle(write_patentsview(tmp_path / "source", [*old, patent(9000003, f"{year}-04-01")]), 1e9)
    home, until = (
        atlas.root / ".dagster",
        tenacity.Retrying(
            stop=tenacity.stop_after_delay(180), wait=tenacity.wait_fixed(0.5), retry=tenacity.retry_if_not_result(bool)
        ),
    )
    command = [Path(sys.executable).with_name("dagster-daemon"), "run", "-f", "ingest_only.py"]
    with (
        dg.DagsterInstance.from_config(str(home)) as instance,
        subprocess.Popen(
            command, cwd=atlas.root, env={**os.environ, "DAGSTER_HOME": str(home), "PWD": str(atlas.root)}
        ) as daemon,
    ):

        def saw_nothing_new():
            assert daemon.poll() is None
            ticks = (instance.get_ticks(s.instigator_origin_id, s.selector_id) for s in instance.all_instigator_state())
            return any("no new release" in (each.skip_reason or "") for found in ticks for each in found)

        try:
            until(saw_nothing_new)
        finally:
            daemon.terminate()
        (run,) = instance.get_runs()
        records = instance.fetch_materializations(dg.AssetKey("patents"), limit=10).records
    actions = {each.partition_key: each.asset_materialization.metadata["action"].value for each in records}
    assert run.is_success and not recency(atlas).passed
    assert actions == {str(year - 1): "reused", str(year): "built", str(year + 1): "reused"}


def test_two_dask_workers_give_the_local_result(tmp_path):
    distributed = pytest.importorskip("distributed")
    (tmp_path / "weeks").mkdir()
    (tmp_path / "weeks/ipg240109.zip").write_bytes(week_zip(patent(9000003, "2024-01-09")))
    years, stages = ["2022", "2023", "2024"], ("citation_triplets", "inventor_triplets")

    def build(name, address):
        settings = {"source": {"top_up": str(tmp_path / "weeks")}, "refresh": {"executor": address}}
        atlas = project_of(tmp_path / name, RELEASE, **settings)
        with open_build(atlas, retrain=False, wait=False) as builder:
            ingest(builder, open_source(atlas), years)
            for stage in stages:
                builder.ensure(stage, years)
        return contents(atlas), [atlas.store.current(stage, year).content() for stage in stages for year in years]

    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **addresses) as cluster:
        assert build("remote", cluster.scheduler_address) == build("local", "local")
        assert cluster.scheduler.n_tasks == 1 + len(stages) * len(years)


def test_an_absent_cluster_is_named(tmp_path, monkeypatch, publisher):
    pytest.importorskip("distributed")
    publisher.__exit__()
    monkeypatch.setattr(executor, "CONNECT_SECONDS", 0.2)
    atlas = project_of(tmp_path, RELEASE, refresh={"executor": publisher.api.replace("http", "tcp")})
    with pytest.raises(AtlasError, match="No Dask scheduler"), open_build(atlas, retrain=False, wait=False):
        pass
