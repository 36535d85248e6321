"""The `families` stage: continuations, found by equal abstracts and a shared inventor."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from patent_atlas.corpus.names import folded
from patent_atlas.store.hashing import digest
from patent_atlas.store.stage import Stage, Task


def link_families(patents: pl.DataFrame, inventors: pl.DataFrame) -> NDArray[np.int32]:
    """The position of each patent's earliest relative, or its own.

    `patents` has position, date and text (a key, null if empty); `inventors` has position and person. A patent
    joins the family of the first earlier patent with its text and one of its inventors, or with its text alone if
    either has no known inventor. Families never merge, so later patents change nothing about earlier ones.
    """
    family = np.arange(patents.height, dtype=np.int32)
    twins = patents.drop_nulls("text").filter(pl.len().over("text") > 1).sort("date", "position", nulls_last=True)
    twins = twins.with_row_index("order")
    people = twins.join(inventors, on="position", how="left")
    anonymous = pl.col("person").is_null()
    earlier = pl.min_horizontal(
        pl.when(anonymous).then(pl.col("order").min().over("text")),
        pl.col("order").min().over("text", "person"),
        pl.col("order").filter(anonymous).min().over("text"),
    )
    parent = people.with_columns(parent=earlier).group_by("order").agg(pl.min("parent")).sort("order")["parent"]
    roots = parent.to_numpy()
    while (roots != roots[roots]).any():
        roots = roots[roots]
    positions = twins["position"].to_numpy()
    family[positions] = positions[roots]
    return family


def _abstract_keys(task: Task) -> NDArray[np.uint64]:
    """A hash of each abstract's letters and digits, or 0. Years whose abstracts are unchanged keep theirs."""
    text = pl.col("abstract").str.to_lowercase().str.replace_all(r"[^\p{L}\p{N}]+", "").replace("", None)
    previous = task.previous if task.previous and task.previous.manifest["version"] == task.stage.version else None
    known = previous.meta["abstracts"] if previous else {}
    start, starts, years = 0, {}, []
    for patents in task.years("patents").values():
        # polars may change its hash function between versions.
        content, size = digest([patents.output.content(["abstract"]), pl.__version__]), patents.output.rows
        if previous and content in known:
            years.append(previous.array("keys")[known[content] :][:size])
        else:
            hashed = patents.scan().select(text).select(pl.when(pl.first().is_not_null()).then(pl.first().hash()))
            years.append(hashed.collect().to_series().fill_null(0).to_numpy())
        starts[content], start = start, start + size
    task.out.meta["abstracts"] = starts
    return np.concatenate(years)


def _build(task: Task) -> None:
    keys, years = _abstract_keys(task), task.years("patents")
    task.out.write_array("keys", keys)
    corpus = pl.concat(patents.table("date") for patents in years.values()).with_row_index("position")
    corpus = corpus.with_columns(text=pl.Series(keys).replace(0, None))
    twins = corpus.drop_nulls("text").filter(pl.col("text").is_duplicated())["position"].implode()
    start, people = 0, []
    for year, inventors in task.years("inventors").items():
        rows = (
            inventors.scan()
            .with_columns(position=pl.col("row") + start)
            .filter(pl.col("position").is_in(twins))
            .collect()
        )
        # Names link a grant that has no inventor ids yet; ids link two spellings of one name.
        people += [
            rows.select("position", person=key).drop_nulls() for key in (pl.col("inventor_id"), folded(pl.col("name")))
        ]
        start += years[year].output.rows
    family = link_families(corpus, pl.concat(people))
    task.out.write_array("family", family)
    task.out.rows = len(family)
    task.out.meta["families"] = int((family == np.arange(len(family))).sum())


FAMILIES = Stage(
    name="families",
    meaning="Groups of continuations: patents with the same abstract and, where inventors are known, a shared one.",
    build=_build,
    reads={"patents": ("date", "abstract"), "inventors": ("row", "inventor_id", "name")},
    version=2,
    schema={
        "family": "For each position, the position of the family's earliest grant.",
        "keys": "A hash of each abstract, which later builds reuse.",
    },
)
