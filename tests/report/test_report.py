import csv
import io
import shutil

import numpy as np
import openpyxl
import polars as pl
import pytest
from playwright.sync_api import expect

from helpers import build_directly, command, project_of, topic
from patent_atlas import Atlas, AtlasError
from patent_atlas.corpus.view import Filters
from patent_atlas.landscapes.saved import open_landscape
from patent_atlas.report.landscape import landscape_report
from patent_atlas.report.projection import project
from patent_atlas.report.trends import trends_report
from patent_atlas.sources.world import FALLING, RISING

MARKUP = '</script><img src=x onerror="alert(1)"> $\\frac{$ & co'
FORMULAS = ["=HYPERLINK(1)", "{=1+1}", "+1", "@SUM(1)"]


@pytest.fixture(scope="module")
def atlas(built, tmp_path_factory):
    atlas = Atlas.open(shutil.copytree(built.root, tmp_path_factory.mktemp("reports") / "project"))
    atlas.landscape("mix", topic(atlas, "F03D")[::8] + topic(atlas, "A47J")[::8])
    atlas.report("mix")
    atlas.report("all", trends=True)
    return atlas


def plotted(figure):
    """Every number that a figure draws as a bar, cell, point or line."""
    for axes in figure.axes:
        for bars in axes.containers:
            yield from bars.datavalues
        for image in axes.images:
            yield from image.get_array().ravel()
        for line in axes.lines:
            yield from line.get_ydata()
        if not axes.lines:
            for points in axes.collections:
                yield from points.get_offsets().ravel()


def test_every_charts_numbers_are_its_sheets(atlas):
    reports = {
        "mix": landscape_report(atlas, open_landscape(atlas, "mix")),
        "all": trends_report(atlas, "all", Filters()),
    }
    compared = 0
    for name, report in reports.items():
        sheets = pl.read_excel(
            atlas.root / "reports" / name / "tables.xlsx", sheet_id=0, raise_if_empty=False, infer_schema_length=None
        )
        for exhibit in report.exhibits():
            sheet = sheets[exhibit.title]
            assert (sheet.columns, sheet.height) == (exhibit.rows.columns, exhibit.rows.height)
            if exhibit.draw is None:
                continue
            assert (
                (atlas.root / "reports" / name / "charts" / f"{exhibit.slug}.png").read_bytes().startswith(b"\x89PNG")
            )
            figure = exhibit.draw(exhibit.rows)
            if exhibit.title == "Term graph":
                drawn = [(line.get_linewidth() - 0.4) / 3 for line in figure.axes[0].lines]
                assert sorted(drawn) == pytest.approx(sorted(sheet["weight"]))
                continue
            shown = {"families", "results", "seed_count", "result_count", "observed", "smoothed", "forecast", "x", "y"}
            columns = sheet.columns[1:] if exhibit.title.startswith("Assignees by") else shown & set(sheet.columns)
            stored = np.concatenate([sheet[column].drop_nulls().to_numpy() for column in columns])
            drawn = np.array(list(plotted(figure)), float)
            assert np.sort(drawn[~np.isnan(drawn)]) == pytest.approx(np.sort(stored)), exhibit.title
            compared += 1
    assert compared >= 12


def test_counts_match_the_corpus(atlas):
    landscape = open_landscape(atlas, "mix")
    members, sheets = landscape.members(), pl.read_excel(atlas.root / "reports/mix/tables.xlsx", sheet_id=0)
    firms = landscape.index.corpus.rows("assignees", members["position"], ["name"])["name"].value_counts()
    assert set(sheets["Top assignees"].select("assignee", "families").rows()) <= set(firms.rows())
    assert sheets["Grants by year"]["families"].sum() == sheets["Clusters"]["families"].sum() == members.height
    totals = sheets["Top assignees"]["families"].head(12).to_list()
    assert all(sheets[f"Assignees by {by}"][:, 1:].sum_horizontal().to_list() == totals for by in ("year", "cluster"))
    cited = pl.concat(landscape.index.corpus.scans("citations")).collect()["cited_id"].value_counts()
    assert set(sheets["Most cited patents"].select("patent_id", "cited_by").rows()) <= set(cited.rows())


def test_the_page_searches_zooms_and_leads_to_patents(atlas, page):
    page.goto((atlas.root / "reports/mix/index.html").as_uri())
    wanted = atlas.landscape("mix")["patent_id"][40]
    page.fill("#search", f"{int(wanted):,}")
    expect(page.locator("#rows td:first-child", has_text=wanted)).to_have_count(1)

    page.locator("#canvas").scroll_into_view_if_needed()
    x, y = page.evaluate("[patents.x[0], patents.y[0]]")
    box = page.locator("#canvas").bounding_box()
    page.mouse.click(box["x"] + 34 + x * (box["width"] - 68), box["y"] + box["height"] - 34 - y * (box["height"] - 68))
    expect(page.locator("#picked")).to_contain_text("Invented")
    before = page.locator("#canvas").screenshot()
    page.click("#zoom-in")
    assert page.locator("#canvas").screenshot() != before
    assert page.pdf().startswith(b"%PDF")
    assert str(atlas.root) not in page.content()


def test_the_trends_report_finds_the_planted_terms(atlas, page):
    page.goto((atlas.root / "reports/all/index.html").as_uri())
    expect(page.locator("#rising-terms")).to_contain_text(RISING)
    expect(page.locator("#falling-terms")).to_contain_text(FALLING)
    with pytest.raises(AtlasError, match="is a landscape"):
        atlas.report("mix", trends=True)


def test_markup_and_formulas_stay_text(tmp_path, page):
    texts = [MARKUP, *FORMULAS]
    patents = [
        {
            "id": str(9000000 + n),
            "date": f"{2020 + n % 3}-03-01",
            "title": texts[n % 5],
            "abstract": f"A wind turbine blade of size {n}.",
            "inventors": [texts[n % 5]],
            "assignees": [texts[n % 5]],
        }
        for n in range(15)
    ]
    atlas = project_of(tmp_path, patents)
    build_directly(atlas, "search_index", "term_trends")
    printed = command(atlas.root, "landscape", "odd", "--text", MARKUP, "9000000", "--method", "snn", "--format", "csv")
    titles = {row["title"] for row in csv.DictReader(io.StringIO(printed.stdout))}
    assert {"'=HYPERLINK(1)", "'+1", "'@SUM(1)", MARKUP} <= titles

    page.goto(atlas.report("odd").as_uri())
    expect(page.locator("#rows")).to_contain_text(MARKUP)
    expect(page.locator("#top-assignees")).to_contain_text(MARKUP)
    book = openpyxl.load_workbook(atlas.root / "reports/odd/tables.xlsx")
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    assert set(texts) <= {cell.value for cell in cells} and "f" not in {cell.data_type for cell in cells}
    years = pl.read_excel(atlas.root / "reports/odd/tables.xlsx", sheet_name="Grants by year")
    assert years["complete"].to_list() == [False, True, False]


def test_the_map_keeps_groups_apart_beyond_its_landmarks(monkeypatch):
    monkeypatch.setattr("patent_atlas.report.projection.LANDMARKS", 90)
    random, groups = np.random.default_rng(0), np.arange(600) % 3
    vectors = (random.normal(size=(3, 32))[groups] + random.normal(size=(600, 32)) / 2).astype(np.float32)
    points = project(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), 5)
    centres = np.array([points[groups == group].mean(axis=0) for group in range(3)])
    assert (np.linalg.norm(points[:, None] - centres, axis=2).argmin(axis=1) == groups).all()
