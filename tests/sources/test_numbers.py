import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from patent_atlas.sources.numbers import split_ids, stored_ids

SPELLINGS = {
    "7487066": ["US 7,487,066 B2", "us7487066b2", "07487066", "7.487.066", "7 487 066", "7487066.0", "７４８７０６６",
                "U.S. Pat. No. 7,487,066", "US–7487066–B2", "US07487066-20090203", " 7487066\xa0",
                "https://patents.google.com/patent/US7487066B2/en"],
    "10000000": ["US-10000000-B2", "US-10000000", "10,000,000"],
    "D456723": ["D0456723", "US-D456723-S", "USD456723S1", "Des. 456,723"],
    "RE43229": ["RE043229", "US-RE43229-E1", "Re. 43,229"],
    "PP22546": ["PP022546", "US PP22,546 P3"],
    "H374": ["H0000374", "US-H374-H"],
    "US20190081352A1": ["US-2019081352-A1", "US 2019/0081352 A1", "2019/0081352", "20190081352"],
    "EP2525365B1": ["EP-2525365-B1", "ep 2 525 365 b1"],
    "NO339562B1": ["NO 339562 B1"],
    "WO2015012345A1": ["WO 2015/012345 A1"],
}  # fmt: skip


def stored(*ids):
    return stored_ids(pl.Series(ids, dtype=pl.String)).to_list()


@pytest.mark.parametrize("number", SPELLINGS)
def test_every_spelling_gives_the_stored_one(number):
    assert set(stored(number, *SPELLINGS[number])) == {number}


def test_a_tables_own_ids_stay_distinct():
    own = ["007", "7", "1A", "1B", "1.2", "12", "T-001", "AD-12345", "job 17", "10.1000/xyz.1", "0", "-5", "+5"]
    assert stored(*own) == own


def test_blank_ids_are_null():
    assert stored(None, "", "  ") == [None] * 3


grants = st.tuples(st.sampled_from(["", "D", "RE", "PP"]), st.integers(1_000_000, 99_999_999))
forms = st.sampled_from(["{}{}", "US{}{}B2", "US-{}{}-A", "US {}{:,} S", "{}{:,}", "us {}{:08}"])


@given(st.lists(st.tuples(grants, forms), min_size=1), st.sampled_from([", ", ",", " ", "; ", "\t", " and "]))
def test_a_typed_list_of_grants_is_read_back(numbers, separator):
    text = separator.join(form.format(*grant) for grant, form in numbers)
    assert stored(*split_ids(text)) == [f"{series}{number}" for (series, number), _ in numbers]


@given(st.lists(st.text("USDREPAB0123456789 ,.-/", max_size=16) | st.text(max_size=12), min_size=20))
def test_stored_ids_are_stable(texts):
    once = stored(*texts)
    assert stored(*once) == once


@given(st.text('USDREPAB0123456789 ,.;-/()"', max_size=60))
def test_splitting_loses_no_digit(text):
    assert [c for c in "".join(split_ids(text)) if c.isdigit()] == [c for c in text if c.isdigit()]
