"""What a report consists of. An exhibit's chart, its table in the page and its sheet all come from the same rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import polars as pl
from matplotlib.figure import Figure


@dataclass(frozen=True)
class Exhibit:
    """One table, with a chart of it if it has one."""

    title: str
    """Also names its sheet and its image file, so it has at most 31 characters."""
    caption: str
    rows: pl.DataFrame
    draw: Callable[[pl.DataFrame], Figure] | None = None
    shown: int = 25
    """How many rows the page lists; the workbook has them all. With 0, only the workbook has it."""

    @property
    def slug(self) -> str:
        return self.title.lower().replace(" ", "-")


@dataclass(frozen=True)
class Section:
    """A heading with its exhibits. `text` says why there are none, or introduces them."""

    title: str
    exhibits: list[Exhibit]
    text: str = ""


@dataclass(frozen=True)
class Report:
    """A whole report, before it is laid out."""

    kind: str
    title: str
    figures: dict[str, str]
    """Headline numbers, by label."""
    summary: list[str]
    sections: list[Section]
    annex: dict[str, str]
    settings: dict[str, str]
    """The files that repeat the work, by name."""
    appendix: list[Exhibit] = field(default_factory=list)
    patents: Exhibit | None = None
    """A landscape's patents with their map coordinates, for the zoomable map and the searchable table."""

    def exhibits(self) -> Iterator[Exhibit]:
        if self.patents:
            yield self.patents
        for section in self.sections:
            yield from section.exhibits
        yield from self.appendix


def title_of(name: str) -> str:
    """A report's name as a heading."""
    return name[0].upper() + name[1:].replace("-", " ").replace("_", " ")
