"""Where the years of a yearly stage run: here, or on an existing Dask cluster that shares the project folder."""

import os
import tempfile
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

from patent_atlas.errors import AtlasError, import_extra
from patent_atlas.project import Project

CONNECT_SECONDS = 20


@contextmanager
def open_executor(project: Project) -> Iterator[Executor | None]:
    """The executor that `refresh.executor` names. None stands for this process."""
    address = project.settings.refresh.executor
    if address == "local":
        yield None
        return
    distributed = import_extra("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise AtlasError(
            f'No Dask scheduler answers at {address} ({error}). Start it, or set refresh.executor = "local".'
        ) from error
    with client:
        _check_workers(client, project)
        # Leaving this block waits for running years, so none is published after the build lock is freed.
        with client.get_executor(pure=False) as executor:
            yield executor


def _check_workers(client: Any, project: Project) -> None:
    try:
        client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        versions = client.run(version, "patent-atlas")
    except TimeoutError as error:
        raise AtlasError('The Dask cluster has no workers. Start some, or set refresh.executor = "local".') from error
    except ImportError as error:
        raise AtlasError("Patent Atlas is not installed on every Dask worker. Install it there.") from error
    if others := [worker for worker, found in versions.items() if found != version("patent-atlas")]:
        raise AtlasError(f"The Dask workers {', '.join(others)} run another version of Patent Atlas. Install this one.")
    with tempfile.TemporaryDirectory(dir=project.store.root, prefix=".shared-") as probe:
        seen = client.run(os.access, probe, os.W_OK)
    if blind := [worker for worker, found in seen.items() if not found]:
        raise AtlasError(
            f"The Dask workers {', '.join(blind)} cannot write to {project.store.root}. "
            "Mount the project folder at that path on every worker, for the same user."
        )
