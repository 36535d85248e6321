import numpy as np
import polars as pl
import pytest

from helpers import build_directly, command, topic
from patent_atlas import AtlasError
from patent_atlas.landscapes.definition import read_definition
from patent_atlas.landscapes.saved import member_ids
from patent_atlas.retrieval.index import SearchIndex


@pytest.fixture(scope="module")
def turbines(built):
    return topic(built, "F03D")


@pytest.mark.parametrize("count", [1, 2, 15, 16])
@pytest.mark.parametrize("method", ["auto", "snn"])
def test_small_seed_sets_give_their_topic_in_order_of_confidence(copy, turbines, method, count):
    found = copy.landscape("wind", turbines[20 : 20 + count], method=method)
    assert found.height >= 15 and found["patent_id"].is_unique().all()
    assert found["patent_id"].head(15).is_in(turbines).mean() > 0.9
    assert found["confidence"].is_between(0, 1).all() and found["confidence"].is_sorted(descending=True)
    assert copy.landscape("wind", show="seeds")["cluster"].count() == count


def test_the_size_follows_the_field_and_not_the_seed_count(copy):
    one = topic(copy, "F03D")
    three = sorted(one + topic(copy, "A47J") + topic(copy, "H01M"))

    def size(members, count):
        return count + copy.landscape("size", members[:: len(members) // count][:count]).height

    assert 0.6 < size(one, 40) / size(one, 12) < 1.6
    assert size(three, 24) > 1.8 * size(one, 24)


@pytest.mark.parametrize("options", [{}, {"centre": "medoid"}, {"metric": "manhattan", "facets": ["text", "citation"]}])
def test_snn_separates_topics_and_searches_from_outliers(copy, turbines, options):
    kettles, lone = topic(copy, "A47J"), topic(copy, "C12N")
    found = copy.landscape("mix", [*turbines[:20], *kettles[:20], lone[0]], method="snn", k=10, **options)
    seeds = copy.landscape("mix", show="seeds")
    clusters = [set(seeds.filter(pl.col("patent_id").is_in(ids))["cluster"]) for ids in (turbines, kettles)]
    assert not clusters[0] & clusters[1]
    assert seeds.filter(patent_id=lone[0])["state"].item() == "outlier"
    assert found["patent_id"].is_in(lone).sum() >= 10


@pytest.mark.parametrize("method", ["auto", "snn"])
def test_seeds_with_identical_text_count_once(copy, method):
    index = SearchIndex.open(copy)
    twin = np.flatnonzero(index.family != np.arange(index.size))[0]
    found = copy.landscape("twins", index.ids([index.family[twin], twin]), method=method)
    assert found.height >= 15 and found["confidence"].is_finite().all()
    assert copy.landscape("twins", show="seeds")["state"][1] == "duplicate"


def test_seeds_can_be_chosen_by_a_code_and_the_sample_is_declared(copy, turbines):
    (copy.root / "atlas.toml").write_text(
        (copy.root / "atlas.toml").read_text().replace("# seed_sample = 250", "seed_sample = 20")
    )
    result = command(copy.root, "landscape", "wind", "--seed-cpc", "F03D")
    assert f"a sample of 20 of the {len(turbines)}" in result.stderr
    assert set(read_definition(copy, "wind").seeds) < set(turbines)


def test_clusters_are_named_by_their_terms_and_concepts_are_counted(copy, turbines):
    copy.landscape("mix", turbines[:10] + topic(copy, "A47J")[:10])
    names = " ".join(copy.landscape("mix", show="clusters")["name"]).split()
    assert {"turbine", "rotor", "blade", "nacelle", "wind", "tower", "hub", "gearbox", "airfoil", "yaw"} & set(names)
    concepts = copy.concepts("mix")
    assert concepts["seed_count"].is_sorted(descending=True) and concepts["result_count"].sum() > 0


def test_a_failed_expansion_saves_nothing_and_hand_edits_survive(copy, turbines):
    path = copy.root / "landscapes" / "wind.toml"
    path.write_text(
        f'# For the client\nseeds = [{turbines[0]}, "US {turbines[1]} B2"]\nirrelevant = ["{turbines[2]}"]\n'
    )
    before = path.read_text()
    with pytest.raises(AtlasError, match="1234567"):
        copy.landscape("wind", ["1234567"])
    assert path.read_text() == before
    found = copy.landscape("wind", start="2020")
    assert path.read_text().startswith("# For the client") and found["date"].dt.year().min() >= 2020
    assert set(turbines[:2]) <= set(member_ids(copy, "wind")) and turbines[2] not in member_ids(copy, "wind")
    assert copy.landscape("wind").equals(found)
    assert command(copy.root, "landscape", "wind", "--unfiltered", "--to", "2018").exit_code == 0
    assert str(read_definition(copy, "wind").filters()) == "to 2018-12-31"


@pytest.mark.parametrize("name", ["../up", "a/b", ".hidden", ""])
def test_a_name_cannot_leave_the_project(copy, turbines, name):
    with pytest.raises(AtlasError, match="cannot name"):
        copy.landscape(name, turbines[:2])


def test_a_refresh_lists_what_entered_and_left(copy, turbines):
    copy.store.withdraw("patents", "2024")
    build_directly(copy, "search_index", years=[2023])
    before = copy.landscape("wind", turbines[:12])
    build_directly(copy, "search_index")
    after, changes = copy.landscape("wind"), copy.landscape("wind", show="changes")
    assert set(changes.filter(change="entered")["patent_id"]) <= set(after["patent_id"]) - set(before["patent_id"])
    assert set(changes.filter(change="left")["patent_id"]) <= set(before["patent_id"]) - set(after["patent_id"])
    new = after.filter(pl.col("date").dt.year() == 2024, pl.col("family") == pl.col("patent_id"))["patent_id"]
    assert len(new) and set(new) <= set(changes["patent_id"])
