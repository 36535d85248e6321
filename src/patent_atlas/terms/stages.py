"""The stages of this package."""

from patent_atlas.store.stage import Stage

STAGES: tuple[Stage, ...] = ()
