"""The project's Dagster instance, opened so that a build's thousands of events are quick to record."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import dagster as dg
import sqlalchemy
from dagster._core.instance.ref import InstanceRef
from dagster._core.storage.event_log import SqliteEventLogStorage
from dagster._core.storage.sqlite import SQLITE_BUSY_TIMEOUT_SECONDS


class KeptConnections(SqliteEventLogStorage):
    """Dagster's own files. Dagster opens them and compiles its SQL anew for every statement, and this does not."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        self._engines: dict[str, sqlalchemy.Engine] = {}
        super().__init__(*arguments, **options)
        self.has_table = cache(super().has_table)  # type: ignore[method-assign]

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> "KeptConnections":
        return cls(inst_data=inst_data, **config_value)

    @contextmanager
    def _connect(self, shard: str) -> Iterator[sqlalchemy.Connection]:
        if shard not in self._engines:
            with super()._connect(shard):  # This makes the tables.
                waits = {"timeout": SQLITE_BUSY_TIMEOUT_SECONDS}
                self._engines[shard] = sqlalchemy.create_engine(self.conn_string_for_shard(shard), connect_args=waits)
                sqlalchemy.event.listen(self._engines[shard], "connect", _flush_at_checkpoints)
        with self._engines[shard].begin() as connection:
            yield connection

    def store_event(self, event: dg.EventLogEntry) -> None:
        super().store_event(event)
        if not (event.dagster_event and event.dagster_event.partition):
            self._engines[event.run_id].dispose()  # The UI watches the run's file, which changes when it is closed.

    def dispose(self) -> None:
        for engine in self._engines.values():
            engine.dispose()
        super().dispose()


def _flush_at_checkpoints(connection: Any, record: object) -> None:
    """With a write-ahead log, a power cut can then lose the last events, but cannot damage the file."""
    connection.execute("PRAGMA synchronous = NORMAL")


def open_instance(home: Path) -> dg.DagsterInstance:
    """The instance in `home`. Any other storage that its dagster.yaml chooses is used as it is."""
    reference = InstanceRef.from_dir(str(home))
    usual = InstanceRef.config_defaults(str(home))
    if reference.storage_data == usual["storage"]:
        config = usual["event_log_storage"].config_dict  # type: ignore[union-attr]
        kept = {"module": __name__, "class": KeptConnections.__name__, "config": config}
        reference = InstanceRef.from_dir(str(home), overrides={"event_log_storage": kept})
    return dg.DagsterInstance.from_ref(reference)
