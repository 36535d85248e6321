import os
import struct
import zipfile
from itertools import pairwise

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sources.invented import RELEASE, built, contents, patent, stored, zipped

from helpers import SHARED, build_directly, needs_shared, project_of, write_patentsview
from patent_atlas import Atlas
from patent_atlas.errors import AtlasError
from patent_atlas.sources import archives, limits, reading, tsv
from patent_atlas.sources.patentsview import PatentsView
from patent_atlas.sources.rejects import Rejects
from patent_atlas.sources.yearly import arranged
from patent_atlas.store.tables import CLASSIFICATIONS


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def test_dirty_rows_are_cleaned_or_reported(tmp_path):
    atlas = project_of(
        tmp_path,
        [
            patent("09000002", "2024-01-02", cites=["D0400001", "5000001", "05000001", None], title='A "5\t\n" pot'),
            patent(9000001, "2024-05-07", inventors=["Null", "NA"]),
            patent(9000001, "2023-01-03", title="A repeat", inventors=[], assignees=[]),
            patent(9000003, "2024-01-02", withdrawn="1"),
            patent(9000004, "2999-01-01"),
            patent(9000005, "2024-13-01"),
            patent(9000006, None),
        ],
        corpus={"first_year": 2023},
    )
    append(
        tmp_path / "source/g_patent.tsv", '"9000007"\t"utility"\n"9000008"\t"utility"\t"2024-01-09"\t"A 5" lid"\t0\n'
    )
    build_directly(atlas)
    assert stored(atlas).select("patent_id", "title").rows() == [
        ("9000006", "Teapot 9000006"),
        ("9000001", "Teapot 9000001"),
        ("9000002", 'A "5\t\n" pot'),
        ("9000008", 'A 5 lid"'),
    ]
    assert stored(atlas, "citations").filter(patent_id="9000002").rows() == [
        ("9000002", 1, "5000001"),
        ("9000002", 1, "D400001"),
    ]
    assert stored(atlas, "inventors").filter(patent_id="9000001")["name"].to_list() == ["Null", "NA"]
    report = atlas.store.current("rejected")
    assert report.meta["withdrawn"] == 1
    assert set(report.table()["reason"]) == {
        "the date cannot be read",
        "the date is in a future year",
        "the id repeats an earlier row",
        "the row does not have 5 fields",
        "its patent is not in the source",
        "cited_id is missing",
    }


def test_only_what_changed_is_written(tmp_path, monkeypatch):
    atlas = project_of(tmp_path, RELEASE)
    build_directly(atlas)
    revised = [{**RELEASE[2], "inventors": ["Ada Renamed"]}, {**RELEASE[1], "cpc": ["A47J31/06"]}, RELEASE[0]]
    write_patentsview(tmp_path / "source", revised)
    assert built(build_directly(atlas)) == {("classifications", "2023"), ("inventors", "2024")}
    os.utime(tmp_path / "source/g_patent.tsv", (0, 0))
    monkeypatch.delattr(PatentsView, "read")
    assert not built(build_directly(atlas))


def test_a_damaged_year_is_made_again(tmp_path):
    atlas = project_of(tmp_path, RELEASE)
    build_directly(atlas)
    before = contents(atlas)
    atlas.store.current("citations", "2023").file("data.parquet").write_bytes(b"damaged")
    (atlas.store.root / "origins.json").write_text("[1")
    assert built(build_directly(atlas)) == {("citations", "2023")}
    assert contents(atlas) == before


def test_blocks_and_spilling_do_not_change_the_result(tmp_path, monkeypatch):
    settings = {"source": {"size": 400, "span": 3}}
    whole, cut = (Atlas.init(tmp_path / name, "synthetic", settings=settings) for name in ("whole", "cut"))
    build_directly(whole)
    monkeypatch.setattr(archives, "BLOCK_BYTES", 20_000)
    monkeypatch.setattr(reading, "_BYTES_PER_CHUNK_ROW", 1)
    build_directly(cut)
    assert stored(cut).height == 400 and contents(cut) == contents(whole)
    assert not (cut.store.root / "scratch").exists()


def with_method(data, method):
    at = data.index(b"PK\x01\x02") + 10
    return data[:at] + struct.pack("<H", method) + data[at + 2 :]


GOOD = zipped("c.tsv", "patent_id\tcitation_patent_id\n" + "9000001\t5000009\n" * 50)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: b"<html>Sign in</html>", "not an archive"),
        (lambda: GOOD[:-30], "cut short"),
        (lambda: GOOD[:60] + b"\xff\xff" + GOOD[62:], "damaged|lacks the column"),
        (lambda: with_method(GOOD, 9), "Deflate64"),
        (lambda: zipped("c.tsv", "patent_id\tother\n"), "lacks the column citation_patent_id"),
        (lambda: zipped("c.txt", ""), "holds 0 .tsv files"),
        (lambda: zipped("c.tsv", b"patent_id\tcitation_patent_id\n9000001\t\xe9\n"), "UTF-8"),
        (lambda: zipped("c.tsv", bytes(65 * limits.MIB)), "200 times"),
        (lambda: zipped("c.tsv", b"patent_id\tcitation_patent_id\n" + b"x" * 17 * limits.MIB), "row of over 16 MiB"),
    ],
    ids=range(9),
)
def test_a_bad_file_leaves_the_last_good_data(tmp_path, content, cause):
    atlas = project_of(tmp_path, RELEASE[2:])
    build_directly(atlas)
    before = contents(atlas)
    write_patentsview(tmp_path / "source", [patent(9000009, "2024-02-06")])
    (tmp_path / "source/g_us_patent_citation.tsv").unlink()
    (tmp_path / "source/g_us_patent_citation.tsv.zip").write_bytes(content())
    with pytest.raises(AtlasError, match=cause):
        build_directly(atlas)
    assert contents(atlas) == before


def test_an_overlong_abstract_is_refused(tmp_path):
    atlas = project_of(tmp_path, [patent(9000001, "2024-01-02", abstract="x" * (limits.TEXT_CHARACTERS + 1))])
    with pytest.raises(AtlasError, match="abstract of 9000001 has over 1,000,000"):
        build_directly(atlas)


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
def test_a_zip_is_read_back_in_small_blocks(tmp_path, monkeypatch, method):
    content = os.urandom(3000) + bytes(50_000)
    (tmp_path / "a.zip").write_bytes(zipped("a.tsv", content, method))
    monkeypatch.setattr(archives, "BLOCK_BYTES", 64)
    assert b"".join(archives.blocks(tmp_path / "a.zip", ".tsv")) == content


@given(
    st.lists(st.tuples(st.from_regex(r"D?[1-9]{3}", fullmatch=True), st.text('a "\t\n\\é', min_size=1)), min_size=1),
    st.sampled_from(["\n", "\r\n"]),
    st.integers(30, 90),
)
def test_any_quoted_tsv_is_read_back(tmp_path_factory, rows, ending, block):
    path, rejects = tmp_path_factory.getbasetemp() / "fuzz.tsv", Rejects()
    frame = pl.DataFrame(rows, schema=["id", "text"], orient="row")
    frame.write_csv(path, separator="\t", quote_style="always", line_terminator=ending, include_bom=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(archives, "BLOCK_BYTES", block)
        assert pl.concat(tsv.read_tsv(path, {"id", "text"}, set(), rejects)).rows() == rows
    assert not rejects.counts


@given(
    st.lists(st.tuples(st.integers(0, 2), st.from_regex(r"(D|RE)?[019]{1,8}", fullmatch=True)), min_size=1),
    st.lists(st.text("09+-D", min_size=1, max_size=10), max_size=1),
)
def test_the_fast_sort_equals_a_plain_one(pairs, odd):
    pairs = [*pairs, *((0, text) for text in odd), *pairs[:2]]
    rows = pl.DataFrame(pairs, schema={"row": pl.UInt32, "cpc": pl.String}, orient="row").with_row_index("sequence")
    result = arranged(CLASSIFICATIONS, rows, pl.DataFrame({"patent_id": ["a", "b", "c"]}))
    assert result.select("row", "cpc", "sequence").rows() == [(*pair, pairs.index(pair)) for pair in sorted(set(pairs))]


def test_the_synthetic_corpus_cites_only_backwards(ingested):
    citations = stored(ingested, "citations")
    assert citations.height > 10_000 and (citations["cited_id"] < citations["patent_id"]).all()
    assert all(a <= b for a, b in pairwise(stored(ingested)["date"]))


def test_the_sample_folds_mentions_into_patents(tmp_path):
    people = {
        "coinventor_sequence": ["0", "1"],
        "coinventor_name_first": ["Ann", "Bo"],
        "coinventor_name_last": ["Lee", "Núll"],
    }
    firms = {f"raw_assignee_individual_name_{end}": ["Ann"] for end in ("first", "last")}
    mention = {
        **{"patent_id": "9000001", "patent_date": "2020-01-07", "patent_type": "utility", "wipo_kind": "B2"},
        **{"patent_title": "Pot", "patent_abstract": "A pot.", "withdrawn": "0", **people, **firms},
        **{
            "assignee_sequence": ["0"],
            "raw_assignee_organization": ["Leaf"],
            "cpc_sequence": ["0"],
            "cpc_group": ["A47G19/14"],
        },
    }
    other = {**mention, "patent_id": "9000002", "cpc_group": ["G06N3/08"]}
    pl.DataFrame([mention, mention, other]).write_parquet(tmp_path / "sample.parquet")
    settings = {"source": {"cpc": "a47 g"}, "corpus": {"first_year": 2020}}
    atlas = Atlas.init(tmp_path / "project", "sample", tmp_path / "sample.parquet", settings)
    build_directly(atlas, years=[2020])
    assert stored(atlas, "inventors").select("patent_id", "inventor_id").rows() == [
        ("9000001", "ann lee"),
        ("9000001", "bo null"),
    ]


@needs_shared
def test_real_patentsview_files(tmp_path):
    atlas = Atlas.init(tmp_path, "patentsview", SHARED / "ultrasound-patentsview")
    build_directly(atlas)
    assert (stored(atlas).height, stored(atlas, "citations").height) == (873, 49_449)
