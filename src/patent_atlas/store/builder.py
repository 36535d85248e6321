"""The caching rule: a stage runs only where its fingerprint differs from the one its output was built for."""

import shutil
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

from patent_atlas.errors import AtlasError
from patent_atlas.progress import progress
from patent_atlas.store.hashing import digest
from patent_atlas.store.output import ALL_YEARS, Output
from patent_atlas.store.stage import Stage, Task
from patent_atlas.store.store import FORMAT
from patent_atlas.store.tables import TABLES

if TYPE_CHECKING:
    from patent_atlas.project import Project


@dataclass(frozen=True)
class Step:
    """What a build did for one partition of one asset."""

    asset: str
    partition: str
    action: Literal["built", "reused"]
    rows: int
    seconds: float


@dataclass(frozen=True)
class Recipe:
    """Everything that decides one output."""

    stage: Stage
    partition: str
    settings: dict[str, Any]
    inputs: dict[str, dict[str, Output]]

    def record(self) -> dict[str, Any]:
        """The part of the manifest that the fingerprint covers."""
        return {
            "format": FORMAT,
            "version": self.stage.version,
            "settings": self.settings,
            "inputs": {
                asset: {key: output.content(self.stage.reads[asset]) for key, output in outputs.items()}
                for asset, outputs in self.inputs.items()
            },
            "pins": {
                asset: {key: output.fingerprint for key, output in self.inputs[asset].items()}
                for asset in self.stage.pins
            },
        }

    def fingerprint(self) -> str:
        return digest([self.stage.name, self.partition, self.record()])


def corpus_years(project: "Project") -> list[str]:
    """The years that have been ingested."""
    return [year for year in project.store.partitions("patents") if int(year) >= project.settings.corpus.first_year]


def yearly_snapshots(project: "Project", asset: str) -> list[Output]:
    """An asset's output for each ingested year, kept readable while a build runs."""
    if not (years := corpus_years(project)):
        raise AtlasError(f"Nothing has been built in {project.root}. Run `patent-atlas build` first.")
    return [project.store.snapshot(asset, year) for year in years]


def needs(stages: Mapping[str, Stage], stage: Stage, partition: str, years: list[str]) -> dict[str, list[str]]:
    """The partitions of each input that one partition of a stage reads."""
    own = [partition] if stage.yearly else years
    return {asset: own if asset in TABLES or stages[asset].yearly else [ALL_YEARS] for asset in stage.reads}


@dataclass
class Builder:
    """Brings stages up to date during one build. Use it under the build lock, after ingest.

    A stage's inputs are brought up to date first, in every year it reads. So a backfill of a few years never
    leaves a global asset with arrays from one generation and rows from another.
    """

    project: "Project"
    stages: Mapping[str, Stage]
    retrain: bool = False
    executor: Executor | None = None
    """Runs the years of a yearly stage elsewhere. None runs them here, in turn."""
    on_step: Callable[[Step], None] = lambda step: None
    steps: dict[tuple[str, str], Step] = field(default_factory=dict)

    def record(self, step: Step) -> None:
        """Note a finished step."""
        self.steps[step.asset, step.partition] = step
        self.on_step(step)

    def ensure(self, name: str, partitions: Sequence[str] = (ALL_YEARS,)) -> list[Step]:
        """Build or reuse these partitions of a stage."""
        stage, store = self.stages[name], self.project.store
        wanted = [partition for partition in partitions if (name, partition) not in self.steps]
        due = []
        for recipe in self._recipes(stage, wanted) if wanted else ():
            output = store.confirmed(name, recipe.partition, recipe.fingerprint())
            if output and not (self.retrain and stage.retrainable):
                self.record(Step(name, recipe.partition, "reused", output.rows, 0.0))
            else:
                due.append(recipe)
        run = self.executor.map if self.executor and stage.yearly else map
        results: Iterable[Step] = run(_build, [self.project] * len(due), due, [self.retrain] * len(due))
        for step in progress(name, total=len(due), unit="year", items=results) if len(due) > 1 else results:
            self.record(step)
        if due:  # What this replaced would otherwise take room until the build ends.
            store.sweep([*TABLES, *self.stages])
        return [self.steps[name, partition] for partition in partitions]

    def _recipes(self, stage: Stage, partitions: list[str]) -> list[Recipe]:
        years = corpus_years(self.project)
        if stage.reads and not years:
            raise AtlasError("No year has been ingested. Build `patents` first.")
        reads = {partition: needs(self.stages, stage, partition, years) for partition in partitions}
        for asset in stage.reads:
            if asset not in TABLES:
                self.ensure(asset, sorted({key for read in reads.values() for key in read[asset]}))
        settings = stage.settings(self.project)
        return [
            Recipe(stage, partition, settings, {a: {k: self._input(a, k) for k in keys} for a, keys in read.items()})
            for partition, read in reads.items()
        ]

    def _input(self, asset: str, partition: str) -> Output:
        output = self.project.store.current(asset, partition)
        if output is None:
            raise AtlasError(f"{asset} has not been built for {partition}. Include that year in the build.")
        return output


def _build(project: "Project", recipe: Recipe, retrain: bool) -> Step:
    """Run one recipe and publish the result. This is what a remote worker is sent."""
    started = time.perf_counter()
    stage, store, fingerprint = recipe.stage, project.store, recipe.fingerprint()
    draft = store.draft(stage.name, recipe.partition)
    previous = store.intact(stage.name, recipe.partition)
    checkpoint = draft.path.with_name(f"checkpoint-{fingerprint}")
    task = Task(project, stage, recipe.partition, recipe.inputs, draft, previous, checkpoint, retrain)
    try:
        stage.build(task)
    except BaseException:
        shutil.rmtree(draft.path, ignore_errors=True)  # It may be what filled the disk.
        raise
    if task.kept and previous:
        store.confirm(previous, fingerprint)
        step = Step(stage.name, recipe.partition, "reused", previous.rows, 0.0)
    else:
        if stage.reads and not stage.yearly:
            draft.meta.setdefault("years", corpus_years(project))
        output = store.publish(draft, fingerprint, recipe.record(), check=stage.check)
        step = Step(stage.name, recipe.partition, "built", output.rows, 0.0)
    return replace(step, seconds=round(time.perf_counter() - started, 3))
