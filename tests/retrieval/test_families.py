import polars as pl
from hypothesis import given
from hypothesis import strategies as st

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
