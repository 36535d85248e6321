"""The base class of every table in atlas.toml."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """Unknown keys are refused. The docstring under each field becomes its comment in atlas.toml."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False, defer_build=True
    )
