"""The stages of this package. Each imports its heavy libraries only when it runs."""

from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Any

from patent_atlas.embeddings import graph_vectors, models, text_vectors, triplets
from patent_atlas.embeddings.checks import check_vectors
from patent_atlas.embeddings.text_model import TextModel
from patent_atlas.embeddings.triplets import CITATION, INVENTOR, Relation
from patent_atlas.store.stage import WHOLE, Stage

if TYPE_CHECKING:
    from patent_atlas.project import Project


def _text_settings(project: "Project") -> dict[str, Any]:
    return asdict(TextModel.named(project.settings.text, project.root))


def _graph_settings(project: "Project") -> dict[str, Any]:
    graph = project.settings.graph
    unused = {"device", "dglke_train", *(["dglke_options"] if graph.trainer == "builtin" else [])}
    return graph.model_dump(mode="json", exclude=unused)


def _vector_schema(facet: str) -> dict[str, str]:
    return {
        f"{facet}_codes": f"The {facet} vector of each patent, as int8.",
        f"{facet}_scales": "What scales each row of codes to unit length; 0 where the patent lacks the facet.",
    }


TEXT_VECTORS = Stage(
    name="text_vectors",
    meaning="One Sentence-BERT vector a patent, from its title and abstract.",
    build=text_vectors.build,
    reads={"patents": ("title", "abstract", "embedding")},
    yearly=True,
    settings=_text_settings,
    schema={**_vector_schema("text"), "text_keys": "A hash of each text, by which later builds reuse its vector."},
    check=check_vectors,
)


def _triplets(relation: Relation, meaning: str, schema: dict[str, str]) -> Stage:
    return Stage(
        name=relation.triplets,
        meaning=meaning,
        build=partial(triplets.build, relation),
        reads={"patents": ("patent_id",), relation.table: relation.columns},
        yearly=True,
        schema={
            "row": "The patent's row in the same year of `patents`.",
            "patent": "The patent's 64-bit key: its number if that is plain, else a hash of its id.",
            **schema,
            "patents": "The key of every patent of the year, in row order.",
        },
    )


def _model(relation: Relation, entity: str, schema: dict[str, str]) -> Stage:
    return Stage(
        name=f"{relation.facet}_model",
        meaning=f"A TransE model of the {relation.facet} graph, kept until enough of its triplets have changed.",
        build=partial(models.build, relation),
        reads={relation.triplets: WHOLE},
        version=3,
        settings=_graph_settings,
        retrainable=True,
        schema={
            "codes": f"The direction of each {entity}, as int8.",
            "scales": "What scales each row of codes to unit length.",
            "keys": f"The sorted key of each {entity}.",
            "rows": "For each key, its row of codes, or -1.",
            "sketch": "Hashes of the triplets it was trained on; a sample of about a million if there are more.",
            **schema,
        },
    )


INVENTOR_MATCHES = Stage(
    name="inventor_matches",
    meaning="Today's inventor ids, matched by (patent, sequence) to the inventors that the model was trained on.",
    build=models.build_matches,
    reads={"inventor_triplets": WHOLE, "inventor_model": WHOLE},
    schema={"key": "The key of an inventor id.", "row": "That inventor's row in `inventor_model`."},
)

GRAPH_VECTORS = Stage(
    name="graph_vectors",
    meaning="A citation and an inventor vector for each patent. Patents newer than a model are folded in.",
    build=graph_vectors.build,
    reads={
        **dict.fromkeys(("citation_triplets", "inventor_triplets", "citation_model", "inventor_model"), WHOLE),
        "inventor_matches": ("key", "row"),
    },
    yearly=True,
    version=3,
    schema={**_vector_schema("citation"), **_vector_schema("inventor")},
    check=check_vectors,
)

STAGES: tuple[Stage, ...] = (
    TEXT_VECTORS,
    _triplets(CITATION, "The triplets <patent, cite, patent>.", {"neighbour": "The cited document's key."}),
    _triplets(
        INVENTOR,
        "The triplets <inventor, write, patent>.",
        {"neighbour": "The inventor's key.", "sequence": "The inventor's position on the patent."},
    ),
    _model(CITATION, "citing or cited document", {"degrees": "How often each row was cited when it was trained."}),
    _model(INVENTOR, "inventor", {"mentions": "The inventor at each (patent, sequence) when it was trained."}),
    INVENTOR_MATCHES,
    GRAPH_VECTORS,
)
