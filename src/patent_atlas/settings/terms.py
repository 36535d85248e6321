"""Terms, their series and their emergence."""

from patent_atlas.settings.section import Section


class TermSettings(Section):
    """Terms, their series and their emergence."""
