"""Commands that put results in front of people: the demo, reports and the explorer."""

import gc
from pathlib import Path
from typing import Any

import click

from patent_atlas.cli.common import filter_options, open_atlas


@click.command()
@click.argument("folder", metavar="[DIR]", default="demo", type=click.Path(file_okay=False, path_type=Path))
@click.option("--synthetic", is_flag=True, help="Use invented patents, which have citations and need no sample.")
@click.option("--full", is_flag=True, help="Use the whole sample of 130,000 patents, or 50,000 invented ones.")
def demo(folder: Path, synthetic: bool, full: bool) -> None:
    """Make a project, build it, expand one landscape and write its report."""
    from patent_atlas.atlas import Atlas
    from patent_atlas.tabular import render

    tour = Atlas.demo(click.get_current_context().find_root().params["folder"] / folder, synthetic=synthetic, full=full)
    for heading, rows in tour.tables.items():
        click.echo(f"\n{heading}\n{render(rows, 'table')}", nl=False)
    click.echo("\n" + "\n".join(tour.caveats))
    click.echo(f"\nReport: {tour.report}\nExplore: patent-atlas -C {tour.folder} serve")


@click.command()
@click.argument("name")
@click.option("--trends", is_flag=True, help="Report on the terms of the corpus, or of the filters, without seeds.")
@filter_options
def report(**options: Any) -> None:
    """Write reports/NAME/index.html, with a workbook and chart images, for the landscape NAME."""
    click.echo(open_atlas().report(**options))


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=8000, help="0 takes any free port.")
def serve(port: int) -> None:
    """Run the explorer, a web page for ranking and marking patents, on this machine only."""
    gc.set_threshold(2000)  # This command, unlike the others, runs for long enough to need garbage collected.
    open_atlas().serve(port)


COMMANDS = (demo, report, serve)
