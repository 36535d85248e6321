"""Commands that measure quality on the project's own corpus."""

from typing import TYPE_CHECKING, Any

import click

from patent_atlas.cli.common import comma_list, open_atlas, prints_rows

if TYPE_CHECKING:
    import polars as pl


@click.group()
def evaluate() -> None:
    """Measure quality on this corpus."""


def _measure(what: str, options: dict[str, Any]) -> "pl.DataFrame":
    return open_atlas().evaluate(what, **{name: value for name, value in options.items() if value not in (None, ())})


@evaluate.command()
@click.argument("known", nargs=-1, metavar="[PATENT or FILE]...")
@click.option("--seeds", type=click.IntRange(1), default=10, help="Seeds drawn for each trial.")
@click.option("--trials", type=click.IntRange(1), default=20)
@click.option("--methods", callback=comma_list, metavar="auto,mean,...", help="By default, all.")
@click.option("--facets", callback=comma_list, metavar="text,citation,inventor")
@prints_rows
def retrieval(**options: Any) -> "pl.DataFrame":
    """How well each method finds the rest of a known set, or of CPC groups."""
    return _measure("retrieval", options)


@evaluate.command()
@click.option("--sample", type=click.IntRange(1), default=20_000, help="How many patents to use.")
@click.option("--level", type=click.Choice(["class", "subclass"], False), default="class")
@click.option("--paper", is_flag=True, help="Train with the paper's slow settings.")
@prints_rows
def classification(**options: Any) -> "pl.DataFrame":
    """How well each of the 11 embeddings predicts CPC classes."""
    return _measure("classification", options)


@evaluate.command()
@click.option("--facet", type=click.Choice(["citation", "inventor"], False), help="By default, both.")
@click.option("--held-out", type=click.IntRange(1), default=1500, help="How many links to hide.")
@prints_rows
def links(**options: Any) -> "pl.DataFrame":
    """How well TransE predicts hidden citations and inventors."""
    return _measure("links", options)


@evaluate.command()
@click.argument("terms", nargs=-1, metavar="[TERM]...")
@click.option("--from", "start", metavar="DATE")
@click.option("--to", "end", metavar="DATE")
@click.option("--period", type=click.Choice(["month", "quarter", "year"], False))
@click.option("--steps", type=click.IntRange(1), help="Periods ahead.")
@click.option("--origins", type=click.IntRange(1), help="How many past dates to forecast from.")
@click.option("--count", type=click.IntRange(1), help="How many terms to test, if none is named.")
@click.option("--models", callback=comma_list, help="By default, all.")
@prints_rows
def forecasts(**options: Any) -> "pl.DataFrame":
    """Back-test the forecasting models from rolling origins."""
    return _measure("forecasts", options)


COMMANDS = (evaluate,)
