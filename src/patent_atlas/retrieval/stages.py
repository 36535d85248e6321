"""The `search_index` stage."""

from patent_atlas.store.output import Output
from patent_atlas.store.stage import WHOLE, Stage, Task
from patent_atlas.store.tables import TABLES

_READS = (*TABLES, "families", "text_vectors", "graph_vectors", "tfidf_matrix")


def _build(task: Task) -> None:
    from patent_atlas.retrieval.indexing import build_index

    build_index(task)


def _faults(index: Output) -> list[str]:
    """Every year has one vector of each facet for each patent, and all text vectors have one length."""
    sizes = {year: output.rows for year, output in index.pinned("patents").items()}
    faults = [
        f"{asset} does not match the patents of {year}"
        for asset, facet in (("text_vectors", "text"), ("graph_vectors", "citation"), ("graph_vectors", "inventor"))
        for year, output in index.pinned(asset).items()
        if len(output.array(f"{facet}_scales")) != sizes[year]
    ]
    widths = {output.array("text_codes").shape[1] for output in index.pinned("text_vectors").values()} - {0}
    return faults + ["text vectors differ in length between years"] * (len(widths) > 1)


SEARCH_INDEX = Stage(
    name="search_index",
    meaning="What a query opens: the exact yearly outputs to use, an id lookup, and links in both directions.",
    build=_build,
    reads=dict.fromkeys(_READS, WHOLE),
    pins=_READS,
    settings=lambda project: {"types": project.settings.corpus.types},
    schema={
        "id_order": "Positions in order of patent id.",
        "usable": "Whether each patent's type is ranked.",
        "<kind>_entities": "For citation, inventor, assignee and cpc: the entities of each patent, end to end.",
        "<kind>_patents": "The patents of each entity, end to end.",
        "<kind>_labels": "Each entity's number or name in UTF-8, end to end.",
        "<kind>_<list>_starts": "Where each row of those three lists starts.",
        "text_mean": "The mean text vector.",
        "text_axes": "The principal axes of the text vectors, as columns.",
        "text_variances": "The variance along each axis.",
    },
    check=_faults,
)
STAGES = (SEARCH_INDEX,)
