"""Ranking."""

from patent_atlas.settings.section import Section


class RetrievalSettings(Section):
    """Ranking."""
