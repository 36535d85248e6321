import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from helpers import build_directly, project_of, write_patentsview
from patent_atlas.corpus.stages import link_families

patents = st.lists(st.tuples(st.none() | st.integers(0, 2), st.sets(st.sampled_from("abcd"), max_size=2)), max_size=12)


def linked(rows):
    frame = pl.DataFrame({"text": [text for text, _ in rows]}, schema={"text": pl.Int64})
    people = [(position, person) for position, (_, team) in enumerate(rows) for person in team]
    inventors = pl.DataFrame(people, schema={"position": pl.UInt32, "person": pl.String}, orient="row")
    return link_families(frame.with_row_index("position").with_columns(date="position"), inventors).tolist()


@given(patents)
def test_each_patent_joins_its_first_relative(rows):
    expected = []
    for position, (text, team) in enumerate(rows):
        relatives = [
            earlier
            for earlier, (other, theirs) in enumerate(rows[:position])
            if text is not None and text == other and (team & theirs or not team or not theirs)
        ]
        expected.append(expected[relatives[0]] if relatives else position)
    assert linked(rows) == expected
    assert linked(rows[:6]) == expected[:6]


def test_a_rebuild_that_keeps_some_years_hashes_equals_a_fresh_one(tmp_path):
    texts = [("2022", "A teapot."), ("2023", "A kettle."), ("2023", None), ("2024", "a TEAPOT"), ("2024", "A kettle")]
    rows = [{"id": str(9000010 + n), "date": f"{year}-06-01", "abstract": text} for n, (year, text) in enumerate(texts)]
    atlas = project_of(tmp_path, rows)
    build_directly(atlas, "families")
    assert atlas.store.current("families").array("family").tolist() == [0, 1, 2, 0, 1]
    write_patentsview(tmp_path / "source", [{"id": "9000001", "date": "2022-01-01", "abstract": "A kettle!"}, *rows])
    build_directly(atlas, "families")
    assert atlas.store.current("families").array("family").tolist() == [0, 1, 0, 3, 1, 0]
