"""The `source_release` stage: which files, with which content, the corpus is read from."""

from typing import Any

import polars as pl

from patent_atlas.errors import AtlasError
from patent_atlas.parallel import in_threads
from patent_atlas.project import Project
from patent_atlas.store.hashing import file_digest
from patent_atlas.store.stage import Stage, Task


def listing(project: Project) -> dict[str, Any]:
    """The source's options, and the name, size and time of each file: the release's, then the weekly ones."""
    from patent_atlas.sources.registry import open_source

    source = open_source(project)
    try:
        files = [
            [path.name, path.stat().st_size, path.stat().st_mtime_ns] for path in (*source.files(), *source.weeks())
        ]
    except FileNotFoundError as error:
        raise AtlasError(
            f"The source file {error.filename} does not exist. Check source.path in atlas.toml."
        ) from error
    return {"kind": project.settings.source.kind, "options": source.options(), "files": files}


def _build(task: Task) -> None:
    from patent_atlas.sources.registry import open_source

    source = open_source(task.project)
    known = {tuple(row[:3]): row[3] for row in task.previous.table().rows()} if task.previous else {}
    files = zip((*source.files(), *source.weeks()), listing(task.project)["files"], strict=True)
    rows = list(in_threads(lambda file: (*file[1], known.get(tuple(file[1])) or file_digest(file[0])), files))
    task.out.write_table(pl.DataFrame(rows, schema=list(SOURCE_RELEASE.schema), orient="row"))
    task.out.meta.update(source=task.project.settings.source.kind, credit=source.credit, caveats=source.caveats)


SOURCE_RELEASE = Stage(
    name="source_release",
    meaning="The source's files, downloaded if need be, with a hash of each.",
    build=_build,
    reads={},
    settings=listing,
    schema={
        "file": "The file's name.",
        "bytes": "Its size.",
        "modified": "Its modification time in nanoseconds. With the size, this spares hashing it again.",
        "hash": "Its content hash.",
    },
)
