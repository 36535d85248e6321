"""Refreshes that run themselves."""

from patent_atlas.settings.section import Section


class RefreshSettings(Section):
    """Refreshes that run themselves."""
