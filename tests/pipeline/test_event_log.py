"""A build's events, as another process's plain Dagster instance sees them."""

from threading import Event

import dagster as dg

from patent_atlas.pipelines.event_log import KeptConnections, open_instance
from patent_atlas.pipelines.home import prepare_home


def test_a_watcher_hears_of_an_event_while_the_run_goes_on(tmp_path):
    home, heard = prepare_home(tmp_path), Event()

    def listen(entry, cursor):
        if entry.user_message == "halfway":
            heard.set()

    with dg.DagsterInstance.from_config(str(home)) as plain, open_instance(home) as ours:

        @dg.asset
        def waiting(context):
            plain.watch_event_logs(context.run.run_id, None, listen)
            context.log.info("halfway")
            return dg.MaterializeResult(metadata={"heard": heard.wait(20)})

        assert dg.materialize([waiting], instance=ours).success
        recorded = plain.get_latest_materialization_event(waiting.key).asset_materialization
        assert recorded.metadata["heard"].value is True
        assert ours.get_ref().event_storage_data.class_name == KeptConnections.__name__


def test_storage_chosen_in_dagster_yaml_is_used(tmp_path):
    home = prepare_home(tmp_path)
    with (home / "dagster.yaml").open("a") as file:
        file.write(f"storage:\n  sqlite:\n    base_dir: {tmp_path / 'elsewhere'}\n")
    with open_instance(home) as instance:
        assert dg.materialize([dg.asset(name="one")(lambda: 1)], instance=instance).success
    with dg.DagsterInstance.from_config(str(home)) as plain:
        assert plain.get_asset_keys() == [dg.AssetKey("one")]
    assert not (home / "history").exists()
