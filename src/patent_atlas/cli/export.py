"""The command that hands data to other tools."""

import sys
from pathlib import Path

import click

from patent_atlas.cli.common import open_atlas

SHOWN = 10_000
"""The most rows that are printed as an aligned table."""


@click.command()
@click.argument("what", type=click.Choice(["patents", "vectors", "triplets"], False))
@click.option("--facet", help="text, citation or inventor. Vectors also take several, joined by commas, or all.")
@click.option("--format", "style", type=click.Choice(["table", "csv", "json", "dglke"], False), default="table")
@click.option("--out", type=click.Path(path_type=Path), help="Save as .csv, .xlsx or .parquet; for dglke, a folder.")
def export(what: str, facet: str | None, style: str, out: Path | None) -> None:
    """Write out patents, vectors or triplets, however many there are."""
    from patent_atlas import export as exports
    from patent_atlas.tabular import render

    atlas = open_atlas()
    if out or style == "dglke":
        written = exports.export(atlas, what, facet, out, dglke=style == "dglke")
        click.echo(f"Wrote {written['rows'].item():,} rows to {out}", err=True)
    elif style == "table":
        rows, more = exports.first_rows(exports.blocks(atlas, what, facet), SHOWN)
        click.echo(render(rows, style), nl=False)
        if more:
            click.echo(f"These are the first {SHOWN:,} rows. Use --out or --format for all of them.", err=True)
    else:
        exports.write_text(exports.blocks(atlas, what, facet), style, sys.stdout)


COMMANDS = (export,)
