"""Every asset, and what each one reads."""

from patent_atlas.corpus.stages import FAMILIES
from patent_atlas.embeddings.stages import STAGES as EMBEDDING_STAGES
from patent_atlas.errors import AtlasError
from patent_atlas.retrieval.stages import STAGES as RETRIEVAL_STAGES
from patent_atlas.sources.stages import SOURCE_RELEASE
from patent_atlas.store.stage import Stage
from patent_atlas.store.tables import TABLES
from patent_atlas.terms.stages import STAGES as TERM_STAGES

STAGES: dict[str, Stage] = {
    stage.name: stage for stage in (SOURCE_RELEASE, FAMILIES, *EMBEDDING_STAGES, *TERM_STAGES, *RETRIEVAL_STAGES)
}

EDGES: dict[str, tuple[str, ...]] = {
    "source_release": (),
    **dict.fromkeys(TABLES, ("source_release",)),
    **{name: tuple(stage.reads) for name, stage in STAGES.items()},
    "landscape_seeds": (),
    "landscapes": ("landscape_seeds", "search_index"),
    "reports": ("landscapes", "search_index", "term_trends", "source_release"),
}
"""Each asset's inputs, with inputs listed before the assets that read them."""


def is_yearly(asset: str) -> bool:
    return asset in TABLES or (asset in STAGES and STAGES[asset].yearly)


def with_inputs(assets: list[str]) -> list[str]:
    """These assets and all they need. The five tables are read together."""
    needed: set[str] = set()
    pending = list(assets)
    while pending:
        asset = pending.pop()
        if asset not in EDGES:
            raise AtlasError(f"There is no asset named {asset!r}. The assets are: {', '.join(EDGES)}.")
        if asset not in needed:
            needed.add(asset)
            pending += [*EDGES[asset], *(TABLES if asset in TABLES else ())]
    return [asset for asset in EDGES if asset in needed]
