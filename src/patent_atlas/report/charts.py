"""The charts of a landscape. Each draws exactly the rows it is given."""

from textwrap import shorten

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

INK, BLUE, PALE, ORANGE, GREY = "#1d2733", "#1f5f99", "#a9c6e0", "#d97b29", "#9aa3ad"
CLUSTER_COLOURS = (
    "#1f6fb2",
    "#e07b1f",
    "#2a9461",
    "#c8433f",
    "#8561b5",
    "#8a5a44",
    "#d064a8",
    "#8f9220",
    "#1aa3b3",
    "#3b4a8c",
)
STYLE = {
    "font.size": 9,
    "text.parse_math": False,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
}
WIDTH = 9


def _axes(height: float) -> tuple[Figure, Axes]:
    figure = Figure((WIDTH, height), layout="constrained")
    return figure, figure.subplots()


def _short(labels: pl.Series | list[str], width: int = 56) -> list[str]:
    return [shorten(label, width, placeholder="…").removeprefix("…") or label[:width] for label in labels]


def bars(rows: pl.DataFrame, labels: str | pl.Expr, values: str, unit: str) -> Figure:
    """A horizontal bar for each row, with its number."""
    figure, axes = _axes(0.55 + 0.25 * rows.height)
    drawn = axes.barh(range(rows.height), rows[values], color=BLUE, height=0.68)
    axes.bar_label(drawn, [f"{value:,}" for value in rows[values]], padding=3)
    axes.set_yticks(range(rows.height), _short(rows.select(labels).to_series(), 64))
    axes.set(xlabel=unit, ylim=(rows.height - 0.4, -0.6))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.tick_params(axis="y", length=0)
    return figure


def years(rows: pl.DataFrame) -> Figure:
    """The second column by year, with incomplete years hatched."""
    figure, axes = _axes(2.9)
    values = rows.columns[1]
    drawn = axes.bar(rows["year"], rows[values], color=[BLUE if whole else PALE for whole in rows["complete"]])
    for bar, whole in zip(drawn, rows["complete"], strict=True):
        if not whole:
            bar.set(hatch="////", edgecolor=BLUE, linewidth=0)
            axes.legend([bar], ["Incomplete year"], loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0)
    if rows.height <= 25:
        axes.bar_label(drawn, [f"{value:,}" for value in rows[values]], padding=2, fontsize=8)
    axes.set_ylabel(values.capitalize())
    axes.margins(x=0.01, y=0.12)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return figure


def confidence(rows: pl.DataFrame) -> Figure:
    """How many results reach each confidence."""
    figure, axes = _axes(2.6)
    drawn = axes.bar([f"≥ {level:.1f}" for level in rows["confidence"]], rows["results"], color=BLUE)
    axes.bar_label(drawn, [f"{value:,}" for value in rows["results"]], padding=2)
    axes.set(xlabel="Confidence", ylabel="Results")
    axes.margins(y=0.12)
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def grid(rows: pl.DataFrame, across: str) -> Figure:
    """A heat map whose first column names the rows."""
    counts = rows[:, 1:].to_numpy()
    figure, axes = _axes(0.8 + 0.28 * rows.height)
    axes.imshow(counts, aspect="auto", vmin=0, cmap=LinearSegmentedColormap.from_list("blue", ["#ffffff", BLUE]))
    for (row, column), count in np.ndenumerate(counts):
        if count:
            colour = "white" if count > 0.55 * counts.max() else INK
            axes.text(column, row, f"{count:,}", ha="center", va="center", color=colour, fontsize=8)
    axes.set_xticks(range(counts.shape[1]), rows.columns[1:], fontsize=8)
    axes.set_yticks(range(rows.height), _short(rows[:, 0], 38))
    axes.set_xlabel(across)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure


def concepts(rows: pl.DataFrame) -> Figure:
    """Occurrences in the seeds and in the results, side by side."""
    figure = Figure((WIDTH, 0.6 + 0.22 * rows.height), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, column, colour in zip(panels, ("seed_count", "result_count"), (ORANGE, BLUE), strict=True):
        drawn = axes.barh(range(rows.height), rows[column], color=colour, height=0.68)
        axes.bar_label(drawn, [f"{value:,}" for value in rows[column]], padding=3)
        axes.set_xlabel(f"Occurrences in the {column.removesuffix('_count')}s")
        axes.margins(x=0.1)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.tick_params(axis="y", length=0)
    panels[0].set_yticks(range(rows.height), _short(rows["concept"]))
    panels[0].set_ylim(rows.height - 0.4, -0.6)
    return figure


def colours(rows: pl.DataFrame) -> list[str]:
    """A colour for each patent's cluster; grey for SNN's outliers."""
    return [
        CLUSTER_COLOURS[(c - 1) % len(CLUSTER_COLOURS)] if c and not o else GREY
        for c, o in rows["cluster", "outlier"].rows()
    ]


def cluster_labels(rows: pl.DataFrame) -> pl.DataFrame:
    """Where on the map each cluster's name stands, largest cluster first."""
    places = rows.filter(~pl.col("outlier")).drop_nulls("cluster").group_by("cluster")
    placed = places.agg(pl.median("x", "y"), pl.first("cluster_name").alias("name"), pl.len(), outlier=pl.lit(False))
    placed = placed.sort("len", "cluster", descending=[True, False])
    return placed.with_columns(colour=pl.Series(colours(placed), dtype=pl.String))


def patent_map(rows: pl.DataFrame) -> Figure:
    """Every patent at its map coordinates, with seeds ringed."""
    figure, axes = _axes(6)
    seed = (rows["role"] == "seed").to_numpy()
    dot = float(np.clip(12_000 / rows.height, 2, 22))
    axes.scatter(
        rows["x"], rows["y"], np.where(seed, 34, dot), colours(rows), alpha=0.75, edgecolors=INK, linewidths=seed * 0.9
    )
    for label in cluster_labels(rows).head(len(CLUSTER_COLOURS)).iter_rows(named=True):
        box = {"facecolor": "white", "edgecolor": label["colour"], "alpha": 0.9, "boxstyle": "round,pad=0.25"}
        axes.text(label["x"], label["y"], f"{label['cluster']}  {label['name'].split(',')[0]}", ha="center", bbox=box)
    axes.set_axis_off()
    return figure
