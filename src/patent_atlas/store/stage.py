"""How a stage is declared, and what it is handed when it runs. Declarations import nothing heavy."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from patent_atlas.store.draft import Draft
from patent_atlas.store.output import ALL_YEARS, Output

if TYPE_CHECKING:
    from patent_atlas.project import Project

WHOLE = None
"""In `Stage.reads`: every file of the input, rather than some columns of its main table."""


def _no_settings(project: "Project") -> dict[str, Any]:
    return {}


@dataclass(frozen=True)
class Stage:
    """One derived asset. Its fingerprint covers `version`, `settings` and the content of what it `reads`."""

    name: str
    meaning: str
    build: Callable[["Task"], None]
    """Fills `task.out`. A module-level function that imports its heavy libraries itself."""
    reads: Mapping[str, tuple[str, ...] | None]
    """The assets it reads, each with the columns of the main table it uses, or `WHOLE`."""
    yearly: bool = False
    version: int = 1
    settings: Callable[["Project"], dict[str, Any]] = _no_settings
    """Everything besides its inputs that can change the output, as JSON values."""
    pins: tuple[str, ...] = ()
    """Those of `reads` that readers of this output open too, through `Output.pinned`."""
    retrainable: bool = False
    """Whether `build --retrain` runs it even when nothing has changed."""
    schema: Mapping[str, str] = field(default_factory=dict)
    """Each column or array it writes, with its meaning."""
    check: Callable[[Output], list[str]] | None = None
    """Lists what is wrong with an output. It runs before publishing and as the Dagster asset check."""


@dataclass(frozen=True)
class Input:
    """A stage's view of one output, limited to the columns it declared."""

    output: Output
    columns: tuple[str, ...] | None

    def scan(self) -> pl.LazyFrame:
        """The declared columns of the main table, unread."""
        return self.output.scan().select(self.columns or pl.all())

    def table(self, *columns: str) -> pl.DataFrame:
        """The declared columns of the main table, or some of them."""
        return self.scan().select(columns or pl.all()).collect()


@dataclass
class Task:
    """One partition of one stage, being built."""

    project: "Project"
    stage: Stage
    partition: str
    inputs: Mapping[str, Mapping[str, Output]]
    out: Draft
    previous: Output | None
    """The intact output that this one will replace, whatever version and settings it was built with."""
    checkpoint: Path
    """A folder, not yet made, that outlives a killed build of the same fingerprint."""
    retrain: bool = False
    kept: bool = False

    def years(self, asset: str) -> dict[str, Input]:
        """A yearly input by year, in order: this task's own year, or every built year for a global stage."""
        return {year: Input(output, self.stage.reads[asset]) for year, output in self.inputs[asset].items()}

    def read(self, asset: str) -> Input:
        """A global input, or this task's year of a yearly one."""
        outputs = self.years(asset)
        return outputs[ALL_YEARS] if ALL_YEARS in outputs else outputs[self.partition]

    def keep(self) -> None:
        """Declare that `previous` still serves, in place of writing anything."""
        self.kept = True
