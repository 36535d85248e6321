"""Landscapes."""

from patent_atlas.settings.section import Section


class LandscapeSettings(Section):
    """Landscapes."""
