"""What the commands share: the open project, and the options that decide where rows go."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    import polars as pl

    from patent_atlas.atlas import Atlas


def open_atlas() -> "Atlas":
    """The project named by -C, or the one in the current folder."""
    from patent_atlas.atlas import Atlas

    return Atlas.open(click.get_current_context().find_root().params["folder"])


def comma_list(context: click.Context, option: click.Parameter, value: str | tuple[str, ...] | None) -> Any:
    """A click callback that turns `a,b`, repeated or not, into a list; None if the option is absent."""
    text = value if isinstance(value, str) else ",".join(value or ())
    return [part.strip() for part in text.split(",") if part.strip()] or None


def filter_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add --from, --to, --cpc and --assignee."""
    options = (
        click.option("--from", "start", metavar="DATE", help="Only patents from this date."),
        click.option("--to", "end", metavar="DATE", help="Only patents up to this date."),
        click.option("--cpc", multiple=True, callback=comma_list, help="Only patents under these CPC codes."),
        click.option("--assignee", multiple=True, help="Only patents of an assignee whose name has these words."),
    )
    for option in reversed(options):
        command = option(command)
    return command


def prints_rows(command: Callable[..., "pl.DataFrame"] | None = None, *, table: tuple[str, ...] = ()) -> Any:
    """Give a command that returns a frame the options --format and --out, and print or save what it returns.

    `table` names the columns that fit on a screen; the other formats have every column.
    """
    if command is None:
        return functools.partial(prints_rows, table=table)

    @click.option("--format", "style", type=click.Choice(["table", "csv", "json"], False), default="table")
    @click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Save as .csv, .xlsx or .parquet.")
    @functools.wraps(command)
    def run(*args: Any, style: str, out: Path | None, **kwargs: Any) -> None:
        from patent_atlas import tabular

        if out:
            tabular.check_destination(out)
        rows = command(*args, **kwargs)
        if out:
            tabular.save(rows, out)
            click.echo(f"Wrote {rows.height:,} rows to {out}", err=True)
            return
        if style == "table" and table and set(table) <= set(rows.columns):
            rows = rows.select(table)
        click.echo(tabular.render(rows, style), nl=False)

    return run
