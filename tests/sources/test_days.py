import contextlib
from datetime import date

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from patent_atlas.errors import AtlasError
from patent_atlas.sources.days import read_dates

FORMS = [
    *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%b-%Y", "%B %d, %Y", "%A, %d %B %Y"),
    *("%Y-%m-%dT23:30:00-05:00", "%Y-%m-%d 00:00:00.000", "%m/%d/%Y 1:05 PM"),
]


def read(*values, spelling=None):
    return read_dates(pl.Series("date", values), spelling, lambda row: f"line {row + 2}").to_list()


@given(st.lists(st.dates(date(1790, 1, 1), date(2100, 1, 1))), st.sampled_from(FORMS))
def test_a_column_in_any_usual_form_is_read_back(days, form):
    days = [*days, date(2015, 3, 31)]
    assert read(*(day.strftime(form) for day in days)) == days


@pytest.mark.parametrize("value", [42094, "42094", 20150331, 20150331.0, 1427760000, 1427760000000, "31st March 2015"])
def test_numbers_and_words(value):
    assert read(value) == [date(2015, 3, 31)]


def test_partial_and_missing_dates():
    assert read("2015", "2015-03", "Mar 2015", "N/A", "0", None) == [
        date(2015, 1, 1),
        *[date(2015, 3, 1)] * 2,
        *[None] * 3,
    ]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["2015-01-01", "01/02/2015"], r"line 3.*'01/02/2015' could have its day or month first.*%d/%m/%Y"),
        (["13/01/2015", "01/13/2015"], "line 3.*month first"),
        (["2015-02-30"], "line 2.*not a date"),
        (["1074-08-14"], "from 1700"),
        (["3/6/98"], "date_format"),
    ],
)
def test_doubt_is_refused_with_line_value_and_remedy(values, message):
    with pytest.raises(AtlasError, match=message):
        read(*values)


def test_a_format_settles_doubt():
    assert read("01/02/65", "2015-03-31", spelling="%d/%m/%y") == [date(1965, 2, 1), date(2015, 3, 31)]


@given(st.text("0123456789-/.: TZmar", max_size=24) | st.text(max_size=12))
def test_any_text_gives_a_date_or_a_message(text):
    with contextlib.suppress(AtlasError):
        (day,) = read(text)
        assert day is None or day.year >= 1700
