"""Projects stored by each released format must open whole. Never make an archive here again; add one."""

import zipfile
from pathlib import Path

import pytest

from helpers import build_directly
from patent_atlas import Atlas
from patent_atlas.catalog import STAGES
from patent_atlas.landscapes.definition import read_definition

COSTLY = ("text_vectors", "citation_model", "inventor_model")


@pytest.mark.parametrize("archive", sorted(Path(__file__).parent.glob("format-*.zip")), ids=lambda path: path.stem)
def test_a_stored_project_keeps_its_settings_marks_downloads_vectors_and_models(archive, tmp_path):
    zipfile.ZipFile(archive).extractall(tmp_path)
    atlas = Atlas.open(tmp_path)
    downloads = {path: path.stat().st_mtime_ns for path in (tmp_path / "downloads").rglob("*.zip")}
    assert (atlas.settings.source.size, atlas.settings.graph.dimensions) == (60, 32)
    assert "damaged" not in atlas.status()["state"]

    steps = build_directly(atlas, *STAGES)
    assert set(steps.filter(steps["asset"].is_in(COSTLY))["action"]) == {"reused"}
    assert downloads and downloads == {path: path.stat().st_mtime_ns for path in downloads}

    saved = read_definition(atlas, "kept")
    assert (saved.seeds, saved.relevant, saved.irrelevant) == (["90000010"], ["90000020"], ["90000030"])
    found = atlas.landscape("kept")["patent_id"]
    assert len(found) and "90000030" not in found
