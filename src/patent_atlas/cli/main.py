"""The `patent-atlas` command: its subcommands, and how errors and notes reach the user."""

import gc
import logging
from pathlib import Path
from typing import Any

import click

from patent_atlas.cli import evaluate, export, present, project, retrieval, terms
from patent_atlas.errors import AtlasError


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(record.getMessage(), err=True)


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (AtlasError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.option("-C", "folder", type=click.Path(path_type=Path), default=".", metavar="DIR", help="The project folder.")
@click.version_option(package_name="patent-atlas")
def main(folder: Path) -> None:
    """Which patents belong with these, and what is emerging?"""
    log = logging.getLogger("patent_atlas")
    log.handlers, log.propagate = [_Notes()], False
    log.setLevel(logging.INFO)


for module in (project, retrieval, terms, present, evaluate, export):
    for command in module.COMMANDS:
        main.add_command(command)


def run() -> None:
    """The program's entry point. Collecting garbage during imports and at exit would be a tenth of a query's time."""
    gc.set_threshold(2_000_000)
    try:
        main(prog_name="patent-atlas")
    finally:
        gc.freeze()
