"""Charts of series and of the co-occurrence graph, as matplotlib figures. Terms are drawn as plain text."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator

from patent_atlas.store.files import replacing
from patent_atlas.terms.graph import Graph, as_network

_INK, _FORECAST, _QUIET = "#1f5fa8", "#d1601d", "#8d949c"


def plot_series(series: pl.DataFrame, title: str | None = None, years: int = 20) -> Figure:
    """One panel for each term of a forecast table: counts, smoothing, forecast and interval, for the last `years`."""
    recent = series.filter(pl.col("period") >= pl.col("period").max().dt.offset_by(f"-{years}y"))
    panels = recent.partition_by("term")
    across = min(len(panels), 3 if len(panels) < 10 and len(panels) != 4 else 2 if len(panels) == 4 else 4) or 1
    down = math.ceil(len(panels) / across) or 1
    figure = Figure(figsize=(max(3.6 * across, 7), max(2.3 * down, 3) + 0.7), layout="constrained")
    for place, rows in enumerate(panels, start=1):
        axes = figure.add_subplot(down, across, place)
        past, ahead = rows.drop_nulls("observed"), rows.drop_nulls("forecast")
        axes.plot(past["period"], past["observed"], ".", color=_QUIET, markersize=4, label="observed")
        axes.plot(past["period"], past["smoothed"], color=_INK, label="smoothed")
        axes.plot(ahead["period"], ahead["forecast"], ".-", color=_FORECAST, markersize=3, label="forecast")
        band = ahead["period"].to_numpy(), ahead["low"], ahead["high"]
        axes.fill_between(*band, color=_FORECAST, alpha=0.2, linewidth=0, label="interval")
        axes.set_title(rows["term"][0], loc="left", fontsize=10, parse_math=False)
        axes.set_ylim(0, max(axes.get_ylim()[1], 1))
        dates = AutoDateLocator(minticks=3, maxticks=6)
        axes.xaxis.set(major_locator=dates, major_formatter=ConciseDateFormatter(dates, show_offset=False))
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.tick_params(labelsize=8)
        axes.spines[["top", "right"]].set_visible(False)
    if panels:
        figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
        figure.supylabel("families a period", fontsize=9)
    figure.suptitle(title or ("" if panels else "No terms"), parse_math=False)
    return figure


def _layout(network: Any) -> dict[str, Any]:
    """Each connected group laid out by itself with links of about unit length, and the groups packed in rows."""
    import networkx as nx

    boxes = []
    for members in nx.connected_components(network):
        group = nx.Graph(nx.subgraph_view(network, filter_node=members.__contains__))
        points = np.array(list(nx.kamada_kawai_layout(group, weight=None).values()))
        points = points - points.mean(axis=0)
        points = points @ np.linalg.svd(points)[2].T  # The long side lies flat.
        at = dict(zip(group, points, strict=True))
        points /= np.mean([np.linalg.norm(at[one] - at[other]) for one, other in group.edges] or 1)
        boxes.append((list(group), points - points.min(axis=0), np.ptp(points, axis=0) + np.array([1.4, 0.7])))
    width = math.sqrt(1.3 * sum(size.prod() for _, _, size in boxes))
    places: dict[str, Any] = {}
    left = top = height = 0.0
    for members, points, size in sorted(boxes, key=lambda box: -box[2][1]):
        if left and left + size[0] / 2 > width:
            left, top, height = 0.0, top - height, 0.0
        places.update(zip(members, points + np.array([left, top - size[1]]), strict=True))
        left, height = left + size[0], max(height, size[1])
    return places


def plot_graph(graph: Graph, title: str | None = None, neighbours: int = 4) -> Figure:
    """The listed terms, each with its few closest. Labels that would cover another are moved or left out."""
    strongest = graph.edges.filter(pl.col("weight").rank("ordinal", descending=True).over("source") <= neighbours)
    nodes = graph.nodes.filter(pl.col("rank").is_not_null() | pl.col("term").is_in(strongest["target"].implode()))
    network = as_network(Graph(nodes, strongest))
    places = _layout(network)
    figure = Figure(figsize=(13, 9.5))
    axes = figure.add_axes((0.02, 0.02, 0.96, 0.92))
    corners = np.array([*places.values()] or [(0, 0)])
    axes.set(**{f"{axis}lim": (ends.min() - 0.9, ends.max() + 0.9) for axis, ends in zip("xy", corners.T, strict=True)})
    axes.set_axis_off()
    figure.suptitle(title or ("" if nodes.height else "No terms"), parse_math=False)
    for source, target, _, weight in strongest.iter_rows():
        axes.plot(*np.transpose([places[source], places[target]]), color="#c5cad0", linewidth=0.4 + 3 * weight)
    largest = max(nodes["families"].to_list(), default=0) or 1
    taken: list[Any] = []
    for term, rank, families in nodes.iter_rows():
        size = 15 + 250 * math.sqrt(families / largest)
        axes.scatter(
            places[term][0], places[term][1], s=size, color=_INK if rank else _QUIET, edgecolor="white", zorder=3
        )
        gap = math.sqrt(size) / 2 + 1
        for side in (1, -1):
            label = axes.annotate(
                term,
                places[term],
                xytext=(0, side * gap),
                textcoords="offset points",
                ha="center",
                va="bottom" if side > 0 else "top",
                fontsize=9.5 if rank else 7.5,
                color="#12263f" if rank else "#4b525a",
                fontweight="bold" if rank else "normal",
                path_effects=[withStroke(linewidth=2.5, foreground="white")],
                parse_math=False,
                zorder=4,
            )
            box = label.get_window_extent().padded(2)
            if not box.count_overlaps(taken) or (rank and side < 0):
                taken.append(box)
                break
            label.remove()
    return figure


def save_figure(figure: Figure, path: Path) -> None:
    """Write a figure in the format that the file name implies."""
    with replacing(path) as temporary:
        figure.savefig(temporary, dpi=130)
