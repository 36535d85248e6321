"""The `families` stage: continuations, found by equal abstracts and a shared inventor."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from patent_atlas.corpus.names import folded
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


def _build(task: Task) -> None:
    text = pl.col("abstract").str.to_lowercase().str.replace_all(r"[^\p{L}\p{N}]+", "").replace("", None)
    start, years = 0, {}
    for year, patents in task.years("patents").items():
        keyed = patents.scan().with_row_index("position", start).with_columns(text=text)
        years[year] = keyed.select(
            "position", "date", pl.when(pl.col("text").is_not_null()).then(pl.col("text").hash())
        ).collect()
        start += patents.output.rows
    corpus = pl.concat(years.values())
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
        start += years[year].height
    family = link_families(corpus, pl.concat(people))
    task.out.write_array("family", family)
    task.out.rows = len(family)
    task.out.meta["families"] = int((family == np.arange(len(family))).sum())


FAMILIES = Stage(
    name="families",
    meaning="Groups of continuations: patents with the same abstract and, where inventors are known, a shared one.",
    build=_build,
    reads={"patents": ("date", "abstract"), "inventors": ("row", "inventor_id", "name")},
    schema={"family": "For each position, the position of the family's earliest grant."},
)
