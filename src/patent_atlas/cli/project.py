"""Commands that make, build and inspect a project."""

import signal
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from patent_atlas.cli.common import comma_list, open_atlas, prints_rows

if TYPE_CHECKING:
    import polars as pl


def _assignments(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any]:
    import tomllib

    settings: dict[str, Any] = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        *tables, key = name.strip().split(".")
        if not (equals and tables):
            raise click.BadParameter(f"{pair!r} should look like corpus.first_year=2010.")
        section = settings
        for table in tables:
            section = section.setdefault(table, {})
        try:
            section[key] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            section[key] = text
    return settings


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--source", required=True, help="patentsview, uspto-xml, bigquery, table, sample or synthetic.")
@click.option("--path", type=click.Path(path_type=Path), help="The source's file or folder.")
@click.option("--set", "settings", multiple=True, metavar="TABLE.KEY=VALUE", callback=_assignments, help="A setting.")
def init(folder: Path, source: str, path: Path | None, settings: dict[str, Any]) -> None:
    """Make a project folder."""
    from patent_atlas.atlas import Atlas

    atlas = Atlas.init(folder, source.lower(), path, settings)
    click.echo(f"Made {atlas.root / 'atlas.toml'}. Next: patent-atlas -C {folder} build", err=True)


@click.command()
@click.option("--years", help="A year or a range, such as 2015-2020.")
@click.option("--from", "start", metavar="DATE", help="Build from the year of this date.")
@click.option("--to", "end", metavar="DATE", help="Build up to the year of this date.")
@click.option("--only", multiple=True, metavar="ASSET", callback=comma_list, help="Only this asset and its inputs.")
@click.option("--retrain", is_flag=True, help="Train the graph models afresh.")
@prints_rows
def build(**options: Any) -> "pl.DataFrame":
    """Bring the project up to date, reusing all that has not changed."""
    return open_atlas().build(**options)


@click.command()
@prints_rows
def status() -> "pl.DataFrame":
    """Show what is built, stale or missing, and the age of the data."""
    return open_atlas().status()


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), default=3000)
def ui(port: int) -> None:
    """Run the Dagster UI and its daemon, on this machine only."""
    for stop in (signal.SIGINT, signal.SIGTERM):  # So that the servers stop with this process, in the background too.
        signal.signal(stop, signal.default_int_handler)
    open_atlas().ui(port)


COMMANDS = (init, build, status, ui)
