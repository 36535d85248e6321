"""Laying a report out as one HTML file, a workbook and image files."""

import base64
import hashlib
import io
import warnings
from datetime import date
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import polars as pl
from matplotlib.figure import Figure

from patent_atlas.report import charts
from patent_atlas.report.addresses import patent_url
from patent_atlas.report.document import Report
from patent_atlas.report.record import write_record
from patent_atlas.store.files import replacing, write_text
from patent_atlas.tabular import flatten, write_workbook

_LISTED = ("patent_id", "title", "date", "assignees", "role", "cluster", "confidence", "reason", "x", "y")


def png(figure: Figure) -> bytes:
    image = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(image, format="png", dpi=170)
    return image.getvalue()


def data_url(image: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(image).decode()}"


def write_report(report: Report, folder: Path, fingerprint: str) -> Path:
    """Write every file of a report, the page last, and return the page's path."""
    with matplotlib.rc_context(charts.STYLE):  # type: ignore[arg-type]
        images = {each.slug: png(each.draw(each.rows)) for each in report.exhibits() if each.draw and each.rows.height}
    for slug, image in images.items():
        with replacing(folder / "charts" / f"{slug}.png") as temporary:
            temporary.write_bytes(image)
    method = pl.DataFrame(list(report.annex.items()), schema=["item", "value"], orient="row")
    write_workbook({**{each.title: each.rows for each in report.exhibits()}, "Method": method}, folder / "tables.xlsx")
    write_text(folder / "index.html", _html(report, images))
    write_record(folder, fingerprint, ["index.html", "tables.xlsx", *(f"charts/{slug}.png" for slug in images)])
    return folder / "index.html"


def _html(report: Report, images: dict[str, bytes]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("patent_atlas.report"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters.update(cell=_cell, flatten=flatten, patent_url=patent_url)
    static = files("patent_atlas.report") / "static"
    script = (
        "".join((static / name).read_text(encoding="utf-8") for name in ("patents.js", "map.js"))
        if report.patents
        else ""
    )
    return environment.get_template("report.html").render(
        report=report,
        today=date.today(),
        images={slug: data_url(image) for slug, image in images.items()},
        data=_patent_data(report.patents.rows) if report.patents else None,
        style=(static / "report.css").read_text(encoding="utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _patent_data(rows: pl.DataFrame) -> dict[str, Any]:
    listed = flatten(rows.select(_LISTED)).with_columns(pl.col("date").cast(pl.String), pl.col("confidence").round(2))
    columns = listed.to_dict(as_series=False) | {
        "colour": charts.colours(rows),
        "url": [patent_url(patent_id) for patent_id in rows["patent_id"]],
    }
    return {"columns": columns, "labels": charts.cluster_labels(rows).to_dicts()}


def _cell(value: Any, column: str) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.1f}" if "percent" in column or abs(value) >= 100 else f"{value:.2f}"
    return f"{value:,}" if isinstance(value, int) and "year" not in column else "" if value is None else str(value)
