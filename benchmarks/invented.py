"""Large invented projects, built stage by stage with each stage's time and memory measured.

Generated vectors stand in for the sentence encoder, and each graph is trained for one epoch. All else is the default.
"""

import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl

from benchmarks.harness import command, measure, project, sampled
from benchmarks.week import GRANTS, WEEKS, write_week
from patent_atlas import Atlas
from patent_atlas.catalog import STAGES, is_yearly
from patent_atlas.sources.ingest import ingest
from patent_atlas.sources.registry import open_source
from patent_atlas.sources.synthetic import Synthetic, write_part
from patent_atlas.sources.world import FIRST_ID, World
from patent_atlas.status import partition_years
from patent_atlas.store.builder import Builder

WORDS = 14
CITING = 14.7
"""At full size, the new release then has as many distinct citations as the real record."""


class GeneratedVectors:
    """A sum of random vectors, one for each of a text's first words, so that texts on one topic lie together."""

    table = np.random.default_rng(0).normal(size=(8192, 384)).astype(np.float32)

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        words = pl.Series(texts).str.head(200).str.split(" ").list.gather(range(WORDS), null_on_oob=True).explode()
        return self.table[(words.hash() % len(self.table)).to_numpy().reshape(-1, WORDS)].sum(axis=1)


def invented_project(work: Path, size: int) -> Atlas:
    folder = work / f"invented-{size}"
    (folder / WEEKS).mkdir(parents=True, exist_ok=True)
    return project(folder, "synthetic", source={"size": size, "span": 49, "top_up": WEEKS}, graph={"epochs": 1})


def _timed(atlas: Atlas, call: Callable[[], object], repeats: int = 1) -> dict[str, float]:
    """The time of a call, with the most memory and the largest store seen meanwhile."""

    def stored() -> float:
        return sum(path.stat().st_blocks * 512 for path in atlas.store.root.rglob("*")) / 1e9

    with sampled(stored, 5) as disk:
        took = measure(call, repeats)
    return {"seconds": took.seconds, "peak_gib": took.peak_gib, "peak_store_gb": max(disk)}


def _once(atlas: Atlas, record: str, steps: Mapping[str, Callable[[], object]]) -> pl.DataFrame:
    """Steps that change the project are measured once, and remembered in the file `record`."""
    path = atlas.root / record
    rows = pl.read_csv(path).to_dicts() if path.exists() else []
    for name, step in steps.items():
        if name not in {row["step"] for row in rows}:
            rows.append({"step": name, **_timed(atlas, step)})
            pl.DataFrame(rows).write_csv(path)
    return pl.DataFrame(rows)


def build_stages(atlas: Atlas) -> pl.DataFrame:
    """The first build, each stage in a process of its own."""
    names = ("generate", "ingest", *(name for name in STAGES if name != "source_release"))
    steps = {name: partial(_apart, atlas, name) for name in names}
    return _once(atlas, "stages.csv", steps).filter(pl.col("step") != "generate")


def time_commands(atlas: Atlas) -> pl.DataFrame:
    """Whole commands, with a warm cache. The landscape stays, so builds keep it and its report current."""
    seeds = atlas.similar(str(FIRST_ID + atlas.settings.source.size // 2), method="mean", facets="text", top=250)
    ids = seeds["patent_id"].to_list()

    def landscape(method: str) -> None:
        atlas.store.withdraw("landscapes", "timed")
        command(atlas, "landscape", "timed", *ids, "--method", method)

    commands = {
        "similar, 10 seeds": partial(command, atlas, "similar", *ids[:10]),
        "landscape --method snn, 250 seeds": partial(landscape, "snn"),
        "landscape, 250 seeds": partial(landscape, "auto"),
        "terms emerging": partial(command, atlas, "terms", "emerging"),
        "build, nothing changed": partial(command, atlas, "build"),
    }
    return pl.DataFrame([{"step": name, **_timed(atlas, call, 2)} for name, call in commands.items()])


def time_release(atlas: Atlas) -> pl.DataFrame:
    """A whole build of a new release, with a week on top. It has enough new citations to retrain their model."""
    if not (atlas.root / "release.csv").exists():
        source = atlas.settings.source
        write_part(Synthetic(atlas).folder(), World(source.size, source.span, source.seed, CITING), "citations")
        write_week(atlas, 1)
    return _once(atlas, "release.csv", {"build, new release": partial(_apart, atlas, "release")})


def time_week(atlas: Atlas) -> pl.DataFrame:
    """A whole build after a week of grants, which the real encoder reads."""
    if not (atlas.root / "week.csv").exists():
        write_week(atlas, 2)
    return _once(atlas, "week.csv", {f"build, {GRANTS:,} new grants": partial(command, atlas, "build")})


def _apart(atlas: Atlas, name: str) -> None:
    subprocess.run([sys.executable, "-m", "benchmarks.invented", atlas.root, name], check=True)


def _build(atlas: Atlas, name: str) -> None:
    if name == "release":  # One epoch would end before the first checkpoint, whose disk should count.
        with patch("patent_atlas.embeddings.transe.CHECKPOINT_SECONDS", 200):
            atlas.build().write_csv(atlas.root / "release-steps.csv")
        return
    years = partition_years(atlas)
    stand_in = patch("patent_atlas.embeddings.text_vectors.open_encoder", lambda *_: GeneratedVectors())
    builder = Builder(atlas, STAGES)
    with stand_in, atlas.store.building():
        if name == "generate":
            open_source(atlas).fetch()
        elif name == "ingest":
            ingest(builder, open_source(atlas), years)
        else:
            builder.ensure(name, years if is_yearly(name) else ["all"])


if __name__ == "__main__":
    _build(Atlas.open(sys.argv[1]), sys.argv[2])
