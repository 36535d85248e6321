# ruff: noqa: E501
import contextlib
import subprocess
import sys

import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from patent_atlas.errors import AtlasError
from patent_atlas.sources import limits
from patent_atlas.sources.seeds import parse_seeds, read_seed_file, why_unmatched

SEEDS = ["7487066", "D456723", "US20190081352A1"]
FILES = {
    "list.txt": "# teapots, title, patent\n7,487,066  # the first, patent\n\nD0456723\n#8000000\nUS 2019/0081352 A1\n",
    "headed.csv": "My seeds\r\nPatent Number\r\n7,487,066\r\nD456723\r\n\r\nUS20190081352A1\r\n7487066",
    "line.csv": "7487066,D456723,US20190081352A1",
    "bullets.txt": "1. US7487066B2\n2. USD456723S\n- US20190081352A1\n",
    "google.csv": "search URL:,https://example.invalid/?q=tea\nid,title\nUS-7487066-B2,a\nUS-D456723-S,b\n"
    "US-2019081352-A1,c\n",
    "lens.csv": '\ufeff"#",Display Key,Lens ID,Title\n1,US 7487066 B2,x,a\n2,US D456723 S,y,b\n3,US 2019/0081352 A1,z,c',
    "espacenet.csv": "Espacenet;;\n3 results;;\n;;\nNo;Title;Publication number\n"
    '1;a;"US2005197985A1 \r\nUS7487066B2"\n2;b;USD456723S\n3;c;US2019081352A1 EP1234567A1\n',
    "unknown.tsv": "Ref\tRemark\n7487066\tgood one\nD456723\tfine\nUS20190081352A1\tmaybe\n",
    "counter.csv": "id,Ref,title\n1,7487066,a\n2,D456723,b\n3,US20190081352A1,c\n",
    "bare.csv": "7487066,Teapot\nD456723,Spout\nUS20190081352A1,Handle\n",
}


def read(tmp_path, name, content):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_seed_file(tmp_path / name)


@pytest.mark.parametrize("name", FILES)
def test_each_kind_of_file_gives_the_same_seeds(tmp_path, name):
    assert read(tmp_path, name, FILES[name]) == SEEDS


@pytest.mark.parametrize("header", [["Title", "PUBLICATION NUMBER"], []])
def test_a_workbook_is_read_wherever_its_table_lies(tmp_path, header):
    with xlsxwriter.Workbook(tmp_path / "seeds.xlsx") as book:
        book.add_worksheet("Notes").write(0, 0, "Exported on Monday")
        sheet = book.add_worksheet("Results")
        sheet.write_row(2, 1, header)
        sheet.write_column(3, 2, [7487066, *SEEDS[1:]])
    assert read_seed_file(tmp_path / "seeds.xlsx") == SEEDS


def test_unreadable_tokens_are_kept_as_typed():
    assert parse_seeds("US 7,487,066 B2, 8001762; my teapot, job-1 job-2") == [
        *("7487066", "8001762", "my teapot", "job-1", "job-2")
    ]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("papers.csv", "Lens ID,Title,DOI\n000-1,a,10.1/x\n", "scholarly"),
        ("wide.txt", "7487066\n".encode("utf-16"), "not UTF-8"),
        ("latin.csv", "id,title\n7487066,théière\n".encode("latin-1"), "not UTF-8"),
        ("two.csv", "citing,cited,title\n7487066,8001762,a\n", "2 columns of patent numbers"),
        ("commas.csv", "id,title\n7,487,066,a\n", "line 2, has 4 cells"),
        ("quote.csv", 'id,title\n7487066,"a\n8001762,b\n', "line 2"),
        ("page.xlsx", "<html>", "workbook"),
        ("many.txt", "7487066\n" * (limits.SEEDS + 1), "100,000 seeds"),
        ("long.txt", "x" * (limits.TEXT_CHARACTERS + 1) + ",title\n", "characters"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, name, content, cause):
    with pytest.raises(AtlasError, match=cause):
        read(tmp_path, name, content)


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.SEED_FILE_BYTES + limits.MIB)
    with pytest.raises(AtlasError, match="limit is 512 MiB"):
        read_seed_file(tmp_path / "huge.csv")


def test_a_far_cell_is_refused_before_the_sheet_is_loaded(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "id")
        sheet.write(1_000_000, 16_000, "stray")
    with pytest.raises(AtlasError, match="stray cells"):
        read_seed_file(tmp_path / "far.xlsx")


@pytest.mark.parametrize(
    ("seed", "reason"),
    [("US-2019081352-A1", "application"), ("EP2525365A1", "non-US"), ("teapot", "not a patent"), ("D1234", "not in")],
)
def test_an_unmatched_seed_has_a_reason(seed, reason):
    assert reason in why_unmatched(seed)


@given(
    st.lists(st.sampled_from(["id", "title", "7487066", "US", "#", '"', ",", ";", "\t", "\n", "\r", " ", "\0", "é"]))
)
def test_any_text_gives_seeds_or_a_message(tmp_path_factory, pieces):
    with contextlib.suppress(AtlasError):
        assert all(read(tmp_path_factory.getbasetemp(), "fuzz.csv", "".join(pieces)))


def test_reading_seeds_imports_nothing_heavy():
    heavy = "{'pyarrow', 'httpx', 'fastexcel', 'lxml', 'pandas'}"
    code = f"import sys, patent_atlas.sources.seeds as s; s.parse_seeds('US7487066'); assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
