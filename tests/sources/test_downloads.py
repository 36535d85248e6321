import logging
import traceback

import pytest
from sources.invented import RELEASE, contents, patent, release_zips, stored, week_zip, zipped
from sources.publisher import KEY

from helpers import build_directly
from patent_atlas import Atlas
from patent_atlas.errors import AtlasError
from patent_atlas.sources.registry import open_source

FILE = "g_patent.tsv.zip"
LATER = [*RELEASE, patent(9000010, "2024-01-09")]


@pytest.fixture
def keyed(monkeypatch):
    monkeypatch.setenv("USPTO_API_KEY", f"{KEY}\n")


@pytest.fixture
def make(tmp_path, publisher):
    publisher.products["PVGPATDIS"] = release_zips(RELEASE)

    def project(source="patentsview", **settings):
        values = {"source": {**publisher.settings, **settings}, "corpus": {"first_year": 2024}}
        return Atlas.init(tmp_path, source, settings=values)

    return project


def test_zenodo_is_asked_once_and_only_by_a_build(make, publisher):
    atlas = make()
    atlas.status()
    assert not publisher.requests
    build_directly(atlas)
    assert stored(atlas)["patent_id"].to_list() == ["9000004"]
    publisher.requests.clear()
    build_directly(atlas)
    assert open_source(atlas).news() is None
    assert not publisher.requests


def test_zenodos_checksum_is_enforced(make, publisher):
    publisher.faults[FILE] = ["flipped"]
    with pytest.raises(AtlasError, match="MD5"):
        build_directly(make())


def test_the_portal_sends_each_version_once_and_alone_sees_the_key(make, publisher, keyed, caplog, tmp_path):
    caplog.set_level(logging.DEBUG)
    atlas = make()
    build_directly(atlas)
    publisher.products["PVGPATDIS"] = release_zips([*RELEASE[:2], {**RELEASE[2], "title": "Revised"}])
    assert open_source(atlas).news()
    build_directly(atlas)
    build_directly(atlas)
    assert stored(atlas)["title"].to_list() == ["Revised"]
    assert (len(publisher.asked(f"files/PVGPATDIS/{FILE}")), len(publisher.asked("files/PVGPATDIS/g_cpc"))) == (2, 1)
    assert len(list(tmp_path.rglob(FILE))) == 1
    assert {request["key"] for request in publisher.asked(publisher.file_host + "/")} == {None}
    assert KEY not in caplog.text
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]


@pytest.mark.parametrize("faults", [["cut"] * 7, ["cut", "no range"], [429, 503, 429], ["cut", 403]], ids=str)
def test_a_download_recovers(make, publisher, keyed, faults):
    publisher.faults[FILE] = list(faults)
    source = open_source(make())
    source.fetch()
    assert source.files()[0].read_bytes() == publisher.products["PVGPATDIS"][FILE]
    assert ("cut" in faults) == any(request["range"] for request in publisher.requests)
    if set(faults) == {"cut"}:
        assert len(publisher.asked(f"files/PVGPATDIS/{FILE}")) == 1


def test_a_link_in_the_body_is_followed(make, publisher, keyed):
    publisher.faults["link in body"] = True
    source = open_source(make())
    source.fetch()
    assert len(source.files()) == 6


def test_the_next_build_resumes(make, publisher):
    atlas, publisher.faults[FILE] = make(), ["cut", *[500] * 5]
    with pytest.raises(AtlasError, match="500"):
        build_directly(atlas)
    build_directly(atlas)
    assert publisher.asked(FILE)[-1]["range"] == "bytes=20-"


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("key", "401.*USPTO_API_KEY"),
        ("quota", "429"),
        ("page", "web page"),
        ("truncated", "discarded.*cut short"),
        ("flipped", "discarded.*damaged"),
        ("column", "lacks the column cpc_group"),
        ("unlisted", "lists no g_cpc_current"),
    ],
)
def test_a_failed_release_leaves_the_last_in_force(make, publisher, keyed, monkeypatch, fault, cause):
    atlas, name = make(), "g_cpc_current.tsv.zip"
    build_directly(atlas)
    before, files = contents(atlas), open_source(atlas).files()
    offered = publisher.products["PVGPATDIS"] = release_zips(LATER)
    with monkeypatch.context() as patch:
        if fault == "key":
            patch.setenv("USPTO_API_KEY", f"old-{KEY}")
        elif fault == "column":
            patch.setitem(offered, name, zipped("c.tsv", "patent_id\tcpc_sequence\n"))
        elif fault == "unlisted":
            patch.delitem(offered, name)
        else:
            publisher.faults[name] = [fault]
        with pytest.raises(AtlasError, match=cause) as raised:
            build_directly(atlas)
    assert KEY not in "".join(traceback.format_exception(raised.value))
    assert (contents(atlas), open_source(atlas).files()) == (before, files)
    build_directly(atlas)
    assert stored(atlas).height == 2
    assert len(publisher.asked(f"files/PVGPATDIS/{FILE}")) == 2


def test_without_its_key_or_its_server_a_build_keeps_the_portals_release(make, publisher, keyed, monkeypatch, caplog):
    atlas = make()
    build_directly(atlas)
    publisher.__exit__()
    build_directly(atlas)
    monkeypatch.delenv("USPTO_API_KEY")
    build_directly(atlas)
    assert "already downloaded" in caplog.text and "is not set" in caplog.text
    assert stored(atlas).height == 1


def test_weeks_top_up_a_release_until_the_next_one(make, publisher, keyed):
    weeks = publisher.products["PTGRXML"]
    weeks.update({"ipg240102.zip": week_zip(RELEASE[2]), "ipg240109.zip": week_zip(LATER[3]), "grant.dtd": b""})
    atlas = make(top_up="portal")
    build_directly(atlas)
    assert not publisher.asked("ipg240102") and open_source(atlas).news() is None
    weeks["ipg240109_r1.zip"] = week_zip({**LATER[3], "title": "Corrected"})
    assert open_source(atlas).news()
    build_directly(atlas)
    assert stored(atlas)["title"].to_list() == ["Teapot 9000004", "Corrected"]
    publisher.products["PVGPATDIS"] = release_zips(LATER)
    build_directly(atlas)
    assert stored(atlas, "inventors")["inventor_id"].to_list() == ["Ada Invented"] * 2
    assert not list(atlas.root.rglob("ipg*"))


def test_weeks_alone_come_from_the_portal(make, publisher, monkeypatch):
    publisher.products["PTGRXML"] = {"ipg230307.zip": week_zip(RELEASE[1]), "ipg240102.zip": week_zip(RELEASE[2])}
    atlas = make("uspto-xml")
    with pytest.raises(AtlasError, match="needs a key"):
        build_directly(atlas)
    monkeypatch.setenv("USPTO_API_KEY", KEY)
    build_directly(atlas)
    assert stored(atlas)["patent_id"].to_list() == ["9000004"] and not publisher.asked("ipg230307")


def test_a_key_is_never_sent_in_the_clear(make):
    with pytest.raises(AtlasError, match="https://"):
        make(portal_url="http://portal.invalid")


def test_emptied_settings_choose_no_source(tmp_path):
    (tmp_path / "atlas.toml").touch()
    with pytest.raises(AtlasError, match="names no source"):
        open_source(Atlas.open(tmp_path))
