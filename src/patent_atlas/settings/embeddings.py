"""The sentence encoder and the graph models."""

from patent_atlas.settings.section import Section


class TextSettings(Section):
    """The sentence encoder."""

    model: str = "sentence-transformers/all-MiniLM-L6-v2"
    """A sentence-transformers model, by name or folder."""


class GraphSettings(Section):
    """The TransE models of citations and inventors."""

    dimensions: int = 384
    """The length of each vector."""
