"""The stages of this package. Each imports its heavy libraries only when it runs."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from patent_atlas.embeddings import text_vectors
from patent_atlas.embeddings.checks import check_vectors
from patent_atlas.embeddings.text_model import TextModel
from patent_atlas.store.stage import Stage

if TYPE_CHECKING:
    from patent_atlas.project import Project


def _text_settings(project: "Project") -> dict[str, Any]:
    return asdict(TextModel.named(project.settings.text, project.root))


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

STAGES: tuple[Stage, ...] = (TEXT_VECTORS,)
