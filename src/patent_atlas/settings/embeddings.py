"""The sentence encoder and the graph models."""

from typing import Literal

from pydantic import Field

from patent_atlas.settings.section import Section

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
PRECOMPUTED = "precomputed"


class TextSettings(Section):
    """The sentence encoder."""

    model: str = Field(DEFAULT_MODEL, min_length=1)
    """A sentence-transformers model, by name or folder. "precomputed" takes the source's own vectors instead."""
    max_tokens: int = Field(256, ge=8, le=8192)
    """How much of each title and abstract is read, within the model's own limit."""
    device: str = "auto"
    """Where texts are encoded: "auto" takes a GPU if there is one; else a torch device, such as "cpu" or "cuda:1"."""


class GraphSettings(Section):
    """The TransE models of citations and inventors."""

    dimensions: int = Field(384, ge=8, le=2048)
    """The length of each vector."""
    epochs: int = Field(8, ge=1)
    """How many times training passes over the triplets."""
    seed: int = Field(0, ge=0, lt=2**32)
    """The random seed."""
    retrain_share: float = Field(0.1, ge=0, le=1)
    """A model is trained afresh once this share of its triplets differs. Until then, new patents are folded in."""
    device: str = "auto"
    """Where training runs: "auto" takes a GPU if the model fits one; else a torch device, such as "cpu" or "cuda:1"."""
    trainer: Literal["builtin", "dglke"] = "builtin"
    """With "dglke", your own dglke_train runs in place of the built-in trainer."""
    dglke_train: str = "dglke_train"
    """dglke: the program, as a name on PATH or a path."""
    dglke_options: list[str] = []
    """dglke: further arguments, which override ours, such as ["--gamma", "6"]."""
