"""Large invented projects, built stage by stage with each stage's time and memory measured.

Generated vectors stand in for the sentence encoder, and each graph is trained for one epoch. All else is the default.
"""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl

from benchmarks.harness import measure, project
from patent_atlas import Atlas
from patent_atlas.catalog import STAGES, is_yearly
from patent_atlas.sources.ingest import ingest
from patent_atlas.sources.registry import open_source
from patent_atlas.sources.synthetic import FIRST_ID
from patent_atlas.status import partition_years
from patent_atlas.store.builder import Builder

WORDS = 14


class GeneratedVectors:
    """A sum of random vectors, one for each of a text's first words, so that texts on one topic lie together."""

    table = np.random.default_rng(0).normal(size=(8192, 384)).astype(np.float32)

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        words = pl.Series(texts).str.head(200).str.split(" ").list.gather(range(WORDS), null_on_oob=True).explode()
        return self.table[(words.hash() % len(self.table)).to_numpy().reshape(-1, WORDS)].sum(axis=1)


def invented_project(work: Path, size: int) -> Atlas:
    return project(work / f"invented-{size}", "synthetic", source={"size": size, "span": 49}, graph={"epochs": 1})


def build_stages(atlas: Atlas) -> pl.DataFrame:
    """Build what is not yet built, each stage in a process of its own, and return the first measurements."""
    record = atlas.root / "stages.csv"
    rows = pl.read_csv(record).rows() if record.exists() else []
    for name in ("generate", "ingest", *(name for name in STAGES if name != "source_release")):
        if name not in {row[0] for row in rows}:
            step = [sys.executable, "-m", "benchmarks.invented", atlas.root, name]
            took = measure(lambda step=step: subprocess.run(step, check=True))
            rows.append((name, took.seconds, took.peak_gib))
            pl.DataFrame(rows, schema=["step", "seconds", "peak_gib"], orient="row").write_csv(record)
    return pl.read_csv(record).filter(pl.col("step") != "generate")


def time_commands(atlas: Atlas) -> pl.DataFrame:
    """Whole commands, with a warm cache."""
    seeds = atlas.similar(str(FIRST_ID + atlas.settings.source.size // 2), method="mean", facets="text", top=250)
    ids, rows = seeds["patent_id"].to_list(), []
    commands = {
        "similar, 10 seeds": ["similar", *ids[:10]],
        "landscape, 250 seeds": ["landscape", "timed", *ids],
        "terms emerging": ["terms", "emerging"],
        "build, nothing changed": ["build"],
    }
    for name, arguments in commands.items():

        def run(arguments: list[str] = arguments) -> None:
            (atlas.root / "landscapes" / "timed.toml").unlink(missing_ok=True)
            atlas.store.withdraw("landscapes", "timed")
            subprocess.run(
                [sys.executable, "-m", "patent_atlas", "-C", atlas.root, *arguments], check=True, capture_output=True
            )

        took = measure(run, repeats=2)
        rows.append((name, took.seconds, took.peak_gib))
    return pl.DataFrame(rows, schema=["step", "seconds", "peak_gib"], orient="row")


def measure_size(work: Path, size: int) -> pl.DataFrame:
    """Every stage and command at one size, and the store's size on disk."""
    atlas = invented_project(work, size)
    rows = pl.concat([build_stages(atlas), time_commands(atlas)])
    disk = sum(path.stat().st_size for path in atlas.store.root.rglob("*") if path.is_file()) / 1e9
    return pl.concat([rows, pl.DataFrame({"step": "store on disk", "disk_gb": disk})], how="diagonal")


def _build(atlas: Atlas, name: str) -> None:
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
