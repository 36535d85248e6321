import contextlib
import gzip
import shutil
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sources.invented import RELEASE, built, contents, patent, stored, week_zip
from sources.invented_xml import grant_xml

from helpers import SHARED, build_directly, needs_shared, project_of, write_patentsview
from patent_atlas import Atlas
from patent_atlas.errors import AtlasError
from patent_atlas.sources import grants, limits
from patent_atlas.sources.patentsview import PatentsView
from patent_atlas.sources.rejects import Rejects

NEW = patent(9000003, "2024-01-09", inventors=["Bo Weekly"])


def parse(folder, text, rejects=None):
    (folder / "week.xml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return grants.read_grants(folder / "week.xml", rejects or Rejects())


@pytest.mark.parametrize("early", [True, False])
def test_both_layouts(tmp_path, early):
    grant = {**NEW, "title": "H<sub>2</sub>O &Zacute;&odd; &amp; tea", "cites": ["5000001", "2001/0003163", "D0400001"]}
    listing = '<?xml version="1.0"?>\n<sequence-cwu id="s">acgt</sequence-cwu>\n'
    tables = parse(tmp_path, grant_xml(grant, early=early) + listing)
    assert tables["patents"].rows() == [
        ("9000003", date(2024, 1, 9), "B2", "H2O Ź&odd; & tea", NEW["abstract"], "utility")
    ]
    assert tables["citations"]["cited_id"].to_list() == ["5000001", "D400001"]
    assert tables["inventors"].select("sequence", "name").rows() == [(0, "Bo Weekly")]
    assert tables["assignees"]["name"].to_list() == ["Invented Firm"]
    assert tables["classifications"]["cpc"].to_list() == ([] if early else ["A47G19/14"])


def test_entities_are_never_loaded(tmp_path):
    (tmp_path / "private.txt").write_text("private")
    declared = f'[ <!ENTITY leak SYSTEM "{tmp_path}/private.txt"> <!ENTITY a "aaaa"> <!ENTITY b "&a;&a;"> ]'
    text = grant_xml({**NEW, "title": "&leak; &b;"}).replace("[ ]", declared)
    assert parse(tmp_path, text)["patents"]["title"].to_list() == ["&leak; &b;"]


@pytest.mark.parametrize(
    "fault",
    [{"title": "<b>"}, {"title": "<i>" * 300 + "</i>" * 300}, {"date": "2024-00-00"}, {"abstract": "long " * 4000}],
    ids=["malformed", "deep", "date", "large"],
)
def test_a_bad_grant_is_rejected_and_the_others_kept(tmp_path, monkeypatch, fault):
    monkeypatch.setattr(limits, "XML_FRONT_PAGE_BYTES", 10_000)
    rejects = Rejects()
    tables = parse(tmp_path, grant_xml({**RELEASE[0], **fault}) + grant_xml(NEW), rejects)
    assert tables["patents"]["patent_id"].to_list() == ["9000003"]
    assert rejects.counts.total() == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [((grant_xml(NEW) * 2)[:-30], "ends in the middle"), ("<PATDOC></PATDOC>", "2005 onward"), ("", "no usable")],
    ids=range(3),
)
def test_a_bad_file_is_refused(tmp_path, text, cause):
    with pytest.raises(AtlasError, match=cause):
        parse(tmp_path, text)


def test_a_gzip_bomb_is_refused(tmp_path):
    (tmp_path / "small.xml.gz").write_bytes(gzip.compress(bytes(limits.MIB)) * 100)
    with pytest.raises(AtlasError, match="200 times"):
        grants.read_grants(tmp_path / "small.xml.gz", Rejects())


@given(
    st.lists(st.text("<?xml >a\n", max_size=30).map(lambda text: f'="1.0"?><a>{text}</a>\n'.encode())),
    st.integers(1, 40),
)
def test_splitting_does_not_depend_on_blocks(bodies, size):
    text = b"".join(b"<?xml version" + body for body in bodies)
    found = list(grants.documents(text[at : at + size] for at in range(0, len(text), size)))
    assert found == [(body, body) for body in bodies]


@given(st.integers(0, 1200), st.integers(0, 200), st.binary(max_size=4))
def test_any_damage_gives_grants_or_a_message(tmp_path_factory, start, length, noise):
    text = grant_xml(RELEASE[0]).encode()
    with contextlib.suppress(AtlasError):
        tables = parse(
            tmp_path_factory.getbasetemp(), text[:start] + noise + text[start + length :] + grant_xml(NEW).encode()
        )
        assert "9000003" in tables["patents"]["patent_id"]


def test_a_correction_replaces_its_week(tmp_path):
    (weeks := tmp_path / "weeks" / "2024").mkdir(parents=True)
    (weeks / "ipg240102.zip").write_bytes(week_zip(RELEASE[2], patent(9000009, "2024-01-02")))
    (weeks / "ipg240109.zip").write_bytes(week_zip(NEW))
    atlas = Atlas.init(tmp_path / "project", "uspto-xml", weeks.parent)
    build_directly(atlas)
    assert stored(atlas, "inventors")["inventor_id"].to_list() == ["bo weekly", "ada invented", "ada invented"]
    (weeks / "ipg240102_r10.zip").write_bytes(week_zip({**RELEASE[2], "title": "Corrected"}))
    (weeks / "ipg240102_r9.zip").write_bytes(b"never opened")
    build_directly(atlas)
    assert stored(atlas)["title"].to_list() == ["Teapot 9000003", "Corrected"]


@pytest.fixture
def topped(tmp_path):
    """A built release, with a withdrawn patent, and an empty folder of weeks."""
    (tmp_path / "weeks").mkdir()
    patents = [*RELEASE, patent(9000005, "2024-01-02", withdrawn="1")]
    atlas = project_of(tmp_path, patents, source={"top_up": str(tmp_path / "weeks")})
    build_directly(atlas)
    return atlas


def test_a_week_is_added_without_reading_the_release_or_other_weeks(topped, tmp_path, monkeypatch):
    overlap = [{**RELEASE[2], "title": "Not this"}, patent(9000005, "2024-01-02")]
    (tmp_path / "weeks/ipg240109.zip").write_bytes(week_zip(*overlap, NEW))
    with monkeypatch.context() as patch:
        patch.delattr(PatentsView, "read")
        assert {year for _, year in built(build_directly(topped))} == {"2024"}
        (tmp_path / "weeks/ipg240116.zip").write_bytes(week_zip(patent(9000006, "2024-01-16")))
        parsed, read_grants = [], grants.read_grants
        patch.setattr(grants, "read_grants", lambda path, reject: parsed.append(path.name) or read_grants(path, reject))
        build_directly(topped)
    assert parsed == ["ipg240116.zip"]
    assert stored(topped)["title"].to_list() == [f"Teapot 900000{n}" for n in (1, 2, 3, 4, 6)]
    assert stored(topped, "inventors").select("row", "inventor_id").rows()[2:] == [
        (0, None),
        (1, "Ada Invented"),
        (2, None),
    ]
    afresh = Atlas.init(tmp_path / "afresh", "patentsview", tmp_path / "source", {"source": {"top_up": "../weeks"}})
    build_directly(afresh)
    assert contents(afresh) == contents(topped)


def test_a_removed_week_is_taken_out(topped, tmp_path):
    before = contents(topped)
    (tmp_path / "weeks/ipg240109.zip").write_bytes(week_zip(NEW))
    build_directly(topped)
    (tmp_path / "weeks/ipg240109.zip").unlink()
    build_directly(topped)
    assert contents(topped) == before


def test_a_later_release_supersedes_a_week(topped, tmp_path):
    (tmp_path / "weeks/ipg240109.zip").write_bytes(week_zip(NEW))
    build_directly(topped)
    write_patentsview(tmp_path / "source", [*RELEASE, {**NEW, "date": "2023-12-26"}])
    build_directly(topped)
    assert stored(topped, "inventors").filter(patent_id="9000003")["inventor_id"].to_list() == ["Bo Weekly"]
    assert stored(topped).height == 4


@needs_shared
@pytest.mark.parametrize(
    ("name", "day"),
    [("ipg050104.small", date(2005, 1, 4)), ("ipg130416.small", date(2013, 4, 16)), ("US08926509", date(2015, 1, 6))],
)
def test_real_files(tmp_path, name, day):
    path = shutil.copy(SHARED / "formats" / f"{name}.xml.gz", tmp_path)
    atlas = Atlas.init(tmp_path / "project", "uspto-xml", path)
    build_directly(atlas, years=[day.year])
    with gzip.open(path) as file:
        assert stored(atlas)["date"].to_list() == [day] * file.read().count(b"</us-patent-grant>")
    assert stored(atlas)["title"].null_count() == stored(atlas).filter(type="utility")["abstract"].null_count() == 0
    assert set(stored(atlas, "inventors")["patent_id"]) == set(stored(atlas)["patent_id"])
    assert stored(atlas, "citations").height > stored(atlas).height
