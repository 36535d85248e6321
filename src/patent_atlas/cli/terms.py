"""Commands that rank terms, follow one to its patents, and forecast."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from patent_atlas.cli.common import filter_options, open_atlas, prints_rows

if TYPE_CHECKING:
    import polars as pl

_FILE = click.Path(dir_okay=False, path_type=Path)
_PERIOD = click.Choice(["month", "quarter", "year"], False)
_top = click.option("--top", type=click.IntRange(1), default=20, help="How many rows.")
_plot = click.option("--plot", type=_FILE, help="Draw the series and forecasts: .png, .svg or .pdf.")


def _filters(command: Callable[..., None]) -> Callable[..., None]:
    landscape = click.option("--landscape", metavar="NAME", help="Only the patents of this landscape.")
    return filter_options(landscape(command))


@click.group()
def terms() -> None:
    """Rank popular, emerging or declining terms, or follow one to its patents."""


def _add_list(kind: str, meaning: str) -> None:
    @terms.command(kind, help=meaning)
    @_filters
    @click.option("--like", multiple=True, metavar="WORDS", help="Only terms close to these comma-separated phrases.")
    @click.option("--vectors", type=_FILE, help="A GloVe, word2vec or fastText file for --like, not the encoder.")
    @click.option("--likeness", type=click.FloatRange(-1, 1), help="The cosine --like asks for; terms.min_likeness.")
    @click.option("--index", type=click.Choice(["share", "porter", "net-growth"], False), default="share")
    @click.option("--period", type=_PERIOD, help="By default quarter, or year for --index porter and --each.")
    @click.option("--each", is_flag=True, help="A list for each period.")
    @click.option("--min-words", type=click.IntRange(1, 3), help="2 for phrases only; 1 to admit everyday words too.")
    @_top
    @_plot
    @click.option(
        "--graph", multiple=True, type=_FILE, help="Save co-occurrences: a picture, .gexf, .graphml or .json."
    )
    @prints_rows
    def command(**options: Any) -> "pl.DataFrame":
        return open_atlas().terms(kind, **options)


_add_list("popular", "The terms with the largest summed tf-idf.")
_add_list("emerging", "The terms whose share of patents has most surely grown.")
_add_list("declining", "The terms that have most surely lost the most share.")


@terms.command()
@click.argument("term")
@_filters
@_top
@prints_rows
def patents(term: str, **options: Any) -> "pl.DataFrame":
    """The patents that are most about TERM."""
    return open_atlas().term_patents(term, **options)


@terms.command()
@click.argument("term")
@_filters
@_top
@prints_rows
def assignees(term: str, **options: Any) -> "pl.DataFrame":
    """The assignees that use TERM most."""
    return open_atlas().term_assignees(term, **options)


@click.command()
@click.argument("phrases", metavar="TERM...", nargs=-1, required=True)
@_filters
@click.option("--steps", type=click.IntRange(1), default=5, help="How many periods ahead.")
@click.option(
    "--model", type=click.Choice(["state-space", "arima", "holt-winters", "naive"], False), default="state-space"
)
@click.option("--period", type=_PERIOD, default="quarter")
@click.option("--level", type=float, default=0.8, help="The share of outcomes that the interval should hold.")
@_plot
@prints_rows
def forecast(phrases: tuple[str, ...], **options: Any) -> "pl.DataFrame":
    """Show the history and forecast of each TERM. Quote a phrase."""
    return open_atlas().forecast(phrases, **options)


COMMANDS = (terms, forecast)
