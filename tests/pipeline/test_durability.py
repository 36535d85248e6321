"""Builds that are killed, starved of disk or given damaged files end equal to an undisturbed one."""

import errno
import glob
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from helpers import build_directly, command
from patent_atlas import Atlas
from patent_atlas.catalog import STAGES
from patent_atlas.errors import DamagedError
from patent_atlas.retrieval.index import SearchIndex
from patent_atlas.store import draft
from patent_atlas.store.tables import TABLES

SETTINGS = {"source": {"size": 150, "span": 3}}
ASSETS = [*TABLES, *STAGES]
SEED = "90000100"


def contents(project):
    """The hash of every stored file. The release's listing holds file times, so it is left out."""
    return {
        (asset, partition, name): file["hash"]
        for asset in ASSETS
        if asset != "source_release"
        for partition in project.store.partitions(asset)
        for name, file in project.store.intact(asset, partition).manifest["files"].items()
    }


def published_outputs(folder):
    """Unlike pathlib's, this glob allows folders to vanish while it reads."""
    return len(glob.glob("data/*/*/current.json", root_dir=folder))  # noqa: PTH207


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    atlas = Atlas.init(tmp_path_factory.mktemp("undisturbed"), "synthetic", settings=SETTINGS)
    build_directly(atlas, *STAGES)
    return atlas


@pytest.fixture
def twin(undisturbed, tmp_path):
    return Atlas.open(shutil.copytree(undisturbed.root, tmp_path / "twin"))


def test_killed_builds_resume_and_end_the_same(undisturbed, tmp_path):
    atlas = Atlas.init(tmp_path, "synthetic", settings=SETTINGS)
    script = "import sys, helpers as h; h.build_directly(h.Atlas.open(sys.argv[1]), *h.STAGES)"
    chance, kills = random.Random(0), 0
    for published in (3, 19, 30, 36):
        with subprocess.Popen([sys.executable, "-c", script, tmp_path], cwd=Path(__file__).parents[1]) as build:
            while build.poll() is None and published_outputs(tmp_path) < published:
                time.sleep(0.005)
            time.sleep(chance.random() / 20)
            build.kill()
        kills += build.returncode == -signal.SIGKILL
        assert "damaged" not in Atlas.open(tmp_path).status()["state"]
    build_directly(atlas, *STAGES)
    assert kills >= 3 and contents(atlas) == contents(undisturbed)


def test_a_replaced_model_is_deleted_before_the_build_ends_and_what_queries_use_is_not(twin):
    before = twin.similar(SEED)
    build_directly(twin, "citation_model", retrain=True)
    assert len(list((twin.root / "data" / "citation_model").glob("*/*/manifest.json"))) == 1
    assert twin.similar(SEED).equals(before)


def test_a_full_disk_is_named_and_the_last_results_stay(undisturbed, twin, monkeypatch):
    before = twin.similar(SEED)

    def flush(path, real=draft.flush_to_disk):
        if "inventor_model" in path.parts:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))
        real(path)

    with monkeypatch.context() as patch:
        patch.setattr(draft, "flush_to_disk", flush)
        result = command(twin.root, "build", "--years", "2024", "--retrain")
    assert result.exit_code == 1 and "No space left" in result.stderr
    assert Atlas.open(twin.root).similar(SEED).equals(before)
    build_directly(twin, *STAGES)
    assert contents(twin) == contents(undisturbed)


@pytest.mark.parametrize("harm", ["delete", "truncate", "flip"])
def test_damage_to_any_asset_is_named_and_repaired(undisturbed, twin, harm):
    chance, before = random.Random(harm), twin.similar(SEED)
    for asset in ASSETS:
        path = chance.choice(sorted((twin.root / "data" / asset).glob("*/*/*")))
        data = path.read_bytes()
        path.unlink()
        if harm != "delete":
            path.write_bytes(data[: len(data) // 2] if harm == "truncate" else data[:-1] + bytes([data[-1] ^ 1]))
    twin = Atlas.open(twin.root)
    assert set(twin.status().filter(state="damaged")["asset"]) == set(ASSETS)
    with pytest.raises(DamagedError, match="patent-atlas build"):
        twin.similar(SEED)
    build_directly(twin, *STAGES)
    assert contents(twin) == contents(undisturbed) and twin.similar(SEED).equals(before)


def test_a_query_keeps_its_build_while_the_next_is_published(twin):
    index = SearchIndex.open(twin)
    settings = twin.root / "atlas.toml"
    settings.write_text(settings.read_text().replace("size = 150", "size = 100"))
    grown = Atlas.open(twin.root)
    build_directly(grown, *STAGES)
    grown.store.sweep(ASSETS)
    last = [index.size - 1]
    assert index.corpus.rows("patents", last, ["patent_id"])["patent_id"].item() == "90000150"
    assert len(index.terms.counts(last).terms) and index.width("citation")
    assert SearchIndex.open(grown).size == 100
