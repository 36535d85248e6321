"""Patent Atlas: which patents belong with these, and what is emerging?"""

from typing import TYPE_CHECKING, Any

from patent_atlas.errors import AtlasError

if TYPE_CHECKING:
    from patent_atlas.atlas import Atlas

__all__ = ["Atlas", "AtlasError"]


def __getattr__(name: str) -> Any:
    """Load the API on first use, so that `--help` does not pay for it."""
    if name == "Atlas":
        from patent_atlas.atlas import Atlas

        return Atlas
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
