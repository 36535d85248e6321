import csv
import io
from datetime import date

import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sources.invented import stored

from helpers import SHARED, build_directly, needs_shared
from patent_atlas import Atlas
from patent_atlas.errors import AtlasError
from patent_atlas.sources import grid, limits
from patent_atlas.sources.columns import known_keys
from patent_atlas.sources.registry import open_source
from patent_atlas.sources.seeds import read_seed_file
from patent_atlas.sources.source import ignore_rejects

ADVERTS = pl.DataFrame(
    {
        "Job ID": ["007", "T-001"],
        "Job Title": ["Tea taster", "Potter"],
        "Description": ['Tastes "tea",\nall day; gladly.', "Throws théières."],
        "Posted": [date(2023, 3, 31), date(2024, 1, 2)],
        "Company": ["Leaf, Inc.", None],
    }
)
WRITERS = {
    "a.csv": ADVERTS.write_csv,
    "a.TSV": lambda path: ADVERTS.write_csv(path, separator="\t", date_format="%d/%m/%Y", include_bom=True),
    "b.csv": lambda path: path.write_text(
        "sep=;\nAdverts\n\n" + ADVERTS.write_csv(separator=";") + ";;;;\nTotal;;;;\n"
    ),
    "a.xlsx": lambda path: ADVERTS.write_excel(path, position="B3"),
    "a.parquet": ADVERTS.write_parquet,
    "a.jsonl": ADVERTS.write_ndjson,
}


def part(atlas, name):
    return pl.concat(open_source(atlas).read(name, ignore_rejects))


def table_of(tmp_path, text, **settings):
    (tmp_path / "t.csv").write_text(text)
    return Atlas.init(tmp_path / "project", "table", tmp_path / "t.csv", {"source": settings})


def assert_adverts(atlas):
    assert atlas.settings.corpus.first_year == 2023
    assert (
        part(atlas, "patents").select("patent_id", "title", "abstract", "date").rows() == ADVERTS.drop("Company").rows()
    )
    assert part(atlas, "assignees").select("patent_id", "name").rows() == [("007", "Leaf, Inc.")]


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_rows(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert_adverts(Atlas.init(tmp_path / "project", "table", tmp_path / name))


@pytest.mark.parametrize("frame", [ADVERTS, ADVERTS.lazy(), ADVERTS.to_pandas().set_index("Job ID")], ids=type)
def test_a_frame_becomes_a_project(tmp_path, frame):
    assert_adverts(Atlas.init(tmp_path, "table", frame))


def test_a_frame_of_mixed_ids_lists_and_vectors(tmp_path):
    columns = {
        "patent_id": [7487066, "USD456723S"],
        "text": "a",
        "cites": [["US-5000001-A"], []],
        "embedding": [[1.0], [2.0]],
    }
    atlas = Atlas.init(tmp_path, "table", pd.DataFrame(columns), {"corpus": {"first_year": 2024}})
    build_directly(atlas)
    assert stored(atlas).select("patent_id", "type", "date", "embedding").rows() == [
        ("7487066", "utility", None, [1.0]),
        ("D456723", "design", None, [2.0]),
    ]
    assert stored(atlas, "citations")["cited_id"].to_list() == ["5000001"]


def test_accents_are_composed_and_notes_left_out(tmp_path):
    atlas = table_of(tmp_path, "```csv\npatent_id,title\n7487066,The\u0301\n8001762,\nTotal,\n```\n")
    assert part(atlas, "patents").select("patent_id", "title").rows() == [("7487066", "Thé"), ("8001762", None)]


@pytest.mark.parametrize("columns", [{"size": [1]}, {"text": [b"\xff"]}], ids=["no text", "bytes"])
def test_a_bad_frame_leaves_nothing_behind(tmp_path, columns):
    with pytest.raises(AtlasError, match=r"source\.columns"):
        Atlas.init(tmp_path / "project", "table", pl.DataFrame(columns))
    assert not (tmp_path / "project").exists()


def test_an_undated_frame_is_named_by_its_file_in_the_project(tmp_path, caplog):
    atlas = Atlas.init(tmp_path, "table", pl.DataFrame({"text": ["A teapot."]}))
    assert caplog.text.count(f"{atlas.root / 'source.parquet'} has no column of dates") == 1


def test_other_columns_are_named_in_settings(tmp_path):
    atlas = table_of(
        tmp_path,
        "Advert,Seen on,grant date,type\nTea,01/02/2024,1999-01-01,full time\n",
        columns={"text": "advert", "date": "Seen on"},
        date_format="%d/%m/%Y",
    )
    assert part(atlas, "patents").select("abstract", "date", "type").rows() == [("Tea", date(2024, 2, 1), None)]


def test_missing_ids_follow_content_and_repeats_are_reported(tmp_path):
    atlas = table_of(tmp_path, "text,year,citations\nb,2024,12\na,2024,3\nb,2024,12\n")
    build_directly(atlas)
    before = stored(atlas)
    assert before.height == 2 and stored(atlas, "citations").is_empty()
    assert atlas.store.current("rejected").meta["rejected"] == {"t.csv: the id repeats an earlier row": 1}
    (tmp_path / "t.csv").write_text("text,year\na,2024\nb,2024\n")
    build_directly(atlas)
    assert stored(atlas).equals(before)


def test_a_family_row_stands_for_its_us_grant(tmp_path):
    atlas = table_of(
        tmp_path,
        "Espacenet;;\nNo;Title;Inventors;Publication number;CPC;Publication date\n"
        '1;Pot;"LEE ANN [US] \nNULL BO [NA]";"US2005197985A1 \nUS7487066B2";"A47G19/14 (EP,US) \nA47J 31/06";'
        '"2005-09-08 \n2009-02-03"\n2;Lid;;EP2525365A1;;21.11.2012\n',
    )
    rows = part(atlas, "patents").select("patent_id", "date").rows()
    assert rows == [("7487066", date(2009, 2, 3)), ("EP2525365A1", date(2012, 11, 21))]
    assert part(atlas, "inventors")["name"].to_list() == ["LEE ANN", "NULL BO"]
    assert part(atlas, "classifications")["cpc"].to_list() == ["A47G19/14", "A47J31/06"]


@pytest.mark.parametrize(
    ("cell", "names"),
    [
        ("Ann Lee, Jr., Bo Null", ["Ann Lee Jr.", "Bo Null"]),
        ("Lee, Ann B.", ["Lee, Ann B."]),
        ("Lee, Ann; Null, Bo", ["Lee, Ann", "Null, Bo"]),
        ("LEE ANN;;NULL BO", ["LEE ANN", "NULL BO"]),
        ("['Ann Lee', 'Bo Null']", ["Ann Lee", "Bo Null"]),
    ],
)
def test_people_are_told_apart(tmp_path, cell, names):
    assert part(table_of(tmp_path, f'title,authors\nPot,"{cell}"\n'), "inventors")["name"].to_list() == names


@pytest.mark.parametrize(
    ("text", "settings", "cause"),
    [
        ("", {}, "no header"),
        ("a,b\n1,2\n", {}, "source.columns"),
        ("title,date\nPot,2020\n", {"columns": {"text": "Body"}}, "are: title, date"),
        ("Pots\n\ntitle,date\nPot,2020\n\nLid,soon\n", {}, "line 6: the date 'soon'"),
        ("title,date\n" + "x" * (limits.TEXT_CHARACTERS + 1) + ",2020\n", {}, "1,000,000 characters"),
    ],
    ids=range(5),
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, text, settings, cause):
    with pytest.raises(AtlasError, match=cause):
        table_of(tmp_path, text, **settings)


cells = st.text('ab ,;|\t"\n', max_size=8).map(lambda text: f"x{text}x")


@given(
    st.lists(st.tuples(cells, cells), min_size=1),
    st.sampled_from(",;\t|"),
    st.lists(st.sampled_from(["", "Patents", "Title", "Saved 2024-01-02, by Ann", "# title, date"]), max_size=4),
)
def test_the_header_is_found_below_any_titles(rows, separator, titles):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([*([title] for title in titles), [" TITLE", "Notes"], *rows])
    found = grid.text_table(text.getvalue(), known_keys(), "test").drop(grid.LINE)
    assert found.columns == ["TITLE", "Notes"]
    assert [[cell.split() for cell in row] for row in found.rows()] == [[cell.split() for cell in row] for row in rows]


@needs_shared
@pytest.mark.parametrize(
    ("name", "count", "first"),
    [
        ("Espacenet_search_result_20250510_1442.csv", 307, ("EP2525365A1", date(2012, 11, 21))),
        ("gp-search-20181012-181513.csv", 909, ("8271025", date(2012, 9, 18))),
        ("gp-search-machine-learning.csv", 736, ("7197497", date(2007, 3, 27))),
        ("lens-export-with-abstract.csv", 130, ("9833479", date(2017, 12, 5))),
        ("bigquery-rows.jsonl", 200, ("US20180177650A1", date(2018, 6, 28))),
    ],
)
def test_real_exports(tmp_path, name, count, first):
    rows = part(Atlas.init(tmp_path, "table", SHARED / "formats" / name, {"corpus": {"first_year": 1900}}), "patents")
    assert (rows.height, rows["date"].null_count(), rows.select("patent_id", "date").row(0)) == (count, 0, first)
    if name.endswith(".csv"):
        assert read_seed_file(SHARED / "formats" / name) == rows["patent_id"].to_list()
