"""The demo: a project, a build, one landscape and its report."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from patent_atlas.errors import AtlasError
from patent_atlas.progress import log
from patent_atlas.project import SETTINGS_FILE
from patent_atlas.retrieval.index import SearchIndex
from patent_atlas.retrieval.seeds import choose_ids

if TYPE_CHECKING:
    from patent_atlas.atlas import Atlas

SEEDS = 30
SHOWN = 10


@dataclass(frozen=True)
class Tour:
    """What the demo made and found."""

    folder: Path
    tables: dict[str, pl.DataFrame]
    caveats: list[str]
    report: Path


def run_demo(kind: "type[Atlas]", folder: Path, *, synthetic: bool, full: bool) -> Tour:
    """Run the demo in `folder`. Running it again there reuses the work, and keeps any edits to its landscape."""
    source = "synthetic" if synthetic else "sample"
    settings: dict[str, Any] = {"source": {"size": 50_000 if full else 3000}}
    if not synthetic:
        settings = {"source": {"cpc": []}} if full else {"source": {"cpc": ["G06"]}, "corpus": {"first_year": 2012}}
    atlas = kind.open(folder) if (folder / SETTINGS_FILE).exists() else kind.init(folder, source, settings=settings)
    wanted = {"kind": source, **settings["source"]}
    if any(getattr(atlas.settings.source, key) != value for key, value in wanted.items()):
        raise AtlasError(f"{folder} holds a different project. Name another folder: patent-atlas demo DIR.")
    log.info(f"Building {folder}. The first build encodes every abstract, which takes a few minutes.")
    atlas.build()

    name, term = ("wind-turbines", "turbine") if synthetic else ("neural-networks", "neural network")
    index = SearchIndex.open(atlas)
    saved = (atlas.root / "landscapes" / f"{name}.toml").exists()
    results = atlas.landscape(name, None if saved else choose_ids(index, SEEDS, term=term))
    facets = [f"from_{facet}" for facet in index.facets(None)] if synthetic else []
    tables = {
        f"Among {index.size:,} patents, the first of {results.height:,} that belong with the seeds on {term!r}:": (
            results.select("patent_id", "confidence", *facets, "date", "title").head(SHOWN)
        ),
        "Emerging terms:": atlas.terms("emerging", top=SHOWN).select("rank", "term", "score"),
    }
    return Tour(folder, tables, atlas.store.snapshot("source_release").meta["caveats"], atlas.report(name))
