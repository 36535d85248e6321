"""The errors a user can put right."""

from importlib import import_module
from types import ModuleType


class AtlasError(Exception):
    """A problem with input, settings or stored data. The message names the cause and the remedy."""


class DamagedError(AtlasError):
    """A stored file is missing or differs from its manifest."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise AtlasError(
            f"This needs the '{extra}' extra ({error}). In the Patent Atlas checkout, run: pip install \".[{extra}]\""
        ) from error
