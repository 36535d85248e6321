import json
import os

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from patent_atlas.errors import AtlasError, DamagedError
from patent_atlas.store.hashing import column_digest
from patent_atlas.store.store import Store
from patent_atlas.store.vectors import dequantise, quantise


def publish(store, asset, value, pins=None, **options):
    draft = store.draft(asset, "all")
    draft.write_table(pl.DataFrame({"value": [value]}))
    return store.publish(draft, f"f{value}", {"pins": pins or {}}, **options)


def test_a_draft_is_invisible_until_published(tmp_path):
    store = Store(tmp_path)
    publish(store, "a", 1)
    store.draft("a", "all").write_table(pl.DataFrame({"value": [2]}))
    assert Store(tmp_path).snapshot("a").table().item() == 1


def test_an_output_that_fails_its_check_is_not_published(tmp_path):
    store = Store(tmp_path)
    publish(store, "a", 1)
    with pytest.raises(AtlasError, match="not published: too big"):
        publish(store, "a", 2, check=lambda output: ["too big"])
    assert store.snapshot("a").table().item() == 1


def test_a_sweep_keeps_what_is_current_pinned_or_being_read(tmp_path):
    store = Store(tmp_path)
    old = publish(store, "rows", 1)
    publish(store, "index", 1, {"rows": {"all": old.fingerprint}})
    new = publish(store, "rows", 2)
    store.sweep(["rows", "index"])
    assert old.path.exists()

    reader = Store(tmp_path).snapshot("index")
    publish(store, "index", 2, {"rows": {"all": new.fingerprint}})
    store.sweep(["rows", "index"])
    assert reader.pinned("rows")["all"].table().item() == 1

    del reader
    store.sweep(["rows", "index"])
    assert sorted(path.name for path in tmp_path.glob("*/all/f*")) == ["f2", "f2"]


def test_republishing_a_fingerprint_leaves_a_reader_its_files(tmp_path):
    store = Store(tmp_path)
    publish(store, "a", 1)
    reader = store.snapshot("a")
    assert publish(store, "a", 1).path != reader.path
    assert reader.table().item() == 1


def test_only_one_build_holds_the_lock(tmp_path):
    with Store(tmp_path).building(), pytest.raises(AtlasError, match="Another build"), Store(tmp_path).building():
        pass
    with Store(tmp_path).building():
        pass


@pytest.mark.parametrize("name", ["data.parquet", "manifest.json", "../current.json"])
def test_damage_is_named(tmp_path, name):
    path = publish(Store(tmp_path), "a", 1).path / name
    content = bytearray(path.read_bytes())
    content[5] ^= 1
    path.write_bytes(content)
    with pytest.raises(DamagedError, match=path.name):
        Store(tmp_path).snapshot("a").table()
    assert Store(tmp_path).intact("a") is None


def test_a_copied_file_with_a_new_time_is_not_damage(tmp_path):
    output = publish(Store(tmp_path), "a", 1)
    os.utime(output.path / "data.parquet", (1, 1))
    assert Store(tmp_path).snapshot("a").table().item() == 1


def test_a_newer_format_is_refused(tmp_path):
    with Store(tmp_path).building():
        assert json.loads((publish(Store(tmp_path), "a", 1).path / "manifest.json").read_text())["format"] == 1
    (tmp_path / "format-1").rename(tmp_path / "format-2")
    with pytest.raises(AtlasError, match=r"format-2.*Upgrade"):
        Store(tmp_path)


texts = st.lists(st.none() | st.text('a",\n', max_size=2), max_size=3)


@given(texts, texts)
def test_column_hashes_are_equal_exactly_when_the_values_are(left, right):
    pieces = pl.concat([pl.Series(right[:1], dtype=pl.String), pl.Series(right[1:], dtype=pl.String)])
    assert (column_digest(pl.Series(left, dtype=pl.String)) == column_digest(pieces)) == (left == right)


def test_stored_vectors_keep_their_direction_and_mask_zeros():
    vectors = np.random.default_rng(0).normal(size=(50, 384)).astype(np.float32)
    vectors[7] = 0
    codes, scales = quantise(vectors)
    cosines = (dequantise(codes, scales) * vectors).sum(axis=1) / np.linalg.norm(vectors, axis=1).clip(1e-9)
    assert scales[7] == 0
    assert np.delete(cosines, 7).min() > 0.9999
