"""Commands that answer: which patents belong with these?"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from patent_atlas.cli.common import comma_list, filter_options, open_atlas, prints_rows

if TYPE_CHECKING:
    import polars as pl


def _seed_options(command: Callable[..., Any]) -> Callable[..., Any]:
    options = (
        click.argument("seeds", nargs=-1, metavar="[SEED or FILE]..."),
        click.option("--text", multiple=True, help="A description to use as a seed."),
        click.option("--not", "negatives", multiple=True, metavar="SEED or FILE", help="A negative example (auto)."),
        click.option("--seed-term", help="Take seeds from the patents that use this term."),
        click.option("--seed-cpc", help="Take seeds from this CPC code."),
        click.option("--seed-assignee", help="Take seeds from this assignee."),
        click.option("--seed-inventor", help="Take seeds from this inventor."),
        click.option("--facets", callback=comma_list, metavar="text,citation,inventor", help="Use only these facets."),
    )
    for option in reversed(options):
        command = option(command)
    return command


@click.command()
@_seed_options
@click.option("--method", type=click.Choice(["auto", "mean", "median", "min", "max"], False), default="auto")
@click.option("--top", type=click.IntRange(1), default=20, help="How many results.")
@filter_options
@prints_rows(table=("rank", "patent_id", "score", "title", "date", "reason"))
def similar(**options: Any) -> "pl.DataFrame":
    """Rank the corpus against seed patents or a description."""
    return open_atlas().similar(**options)


@click.command()
@click.argument("name")
@_seed_options
@click.option("--method", type=click.Choice(["auto", "snn"], False), help="The saved method, or else auto.")
@click.option("--centre", type=click.Choice(["centroid", "medoid"], False), help="snn: each cluster's centre.")
@click.option("--metric", type=click.Choice(["cosine", "manhattan"], False), help="snn: the distance.")
@click.option("--k", type=int, help="snn: neighbours listed for each seed.")
@click.option("--eps", type=int, help="snn: shared neighbours that link two seeds.")
@click.option("--min-points", type=int, help="snn: links that make a seed core.")
@click.option("--show", type=click.Choice(["results", "seeds", "clusters", "changes"], False), default="results")
@filter_options
@click.option("--unfiltered", is_flag=True, help="Drop the saved filters.")
@prints_rows(table=("patent_id", "cluster", "confidence", "title", "date", "cluster_name"))
def landscape(**options: Any) -> "pl.DataFrame":
    """Save a seed set and expand it. With no seeds, show the saved landscape. Builds keep it current."""
    return open_atlas().landscape(**options)


@click.command()
@click.argument("name")
@click.option("--top", type=click.IntRange(1), default=30, help="How many phrases from each side.")
@prints_rows
def concepts(**options: Any) -> "pl.DataFrame":
    """Compare the phrases of a landscape's seeds with those of its results."""
    return open_atlas().concepts(**options)


@click.command()
@click.argument("inventor")
@click.option("--top", type=click.IntRange(1), default=20, help="How many people.")
@prints_rows
def collaborators(**options: Any) -> "pl.DataFrame":
    """List inventors who work near an inventor's portfolio and are not yet co-inventors."""
    return open_atlas().collaborators(**options)


COMMANDS = (similar, landscape, concepts, collaborators)
