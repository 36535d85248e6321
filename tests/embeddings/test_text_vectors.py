import numpy as np
import polars as pl
import pytest

from helpers import build_directly, project_of, write_patentsview
from patent_atlas import Atlas, AtlasError
from patent_atlas.embeddings import text_vectors
from patent_atlas.embeddings.checks import check_vectors
from patent_atlas.embeddings.encoder import encode_query
from patent_atlas.store.vectors import dequantise

YEARS = (2020, 2021, 2022)


def corpus():
    things = ["kettle", "ladder", "antenna", "catheter", "turbine", "zipper"]
    patents = [
        {"id": str(9_000_000 + n), "date": f"{2020 + n // 4 * 2}-03-01", "title": thing, "abstract": f"A new {thing}."}
        for n, thing in enumerate(things)
    ]
    twins = [{**patents[0], "id": "9000010"}, {**patents[1], "id": "9000011", "date": "2022-05-01"}]
    return [*patents, *twins, {"id": "9000012", "date": "2020-06-01"}]


@pytest.fixture
def encoded(monkeypatch):
    """Every text that reaches the real encoder."""
    texts, real = [], text_vectors.open_encoder

    class Counting:
        def __init__(self, *arguments):
            self.encoder = real(*arguments)

        def encode(self, some):
            texts.extend(some)
            return self.encoder.encode(some)

    monkeypatch.setattr(text_vectors, "open_encoder", Counting)
    return texts


def vectors(atlas, year):
    output = atlas.store.current("text_vectors", str(year))
    return dequantise(output.array("text_codes"), output.array("text_scales"))


def test_each_distinct_text_is_encoded_once_and_rows_follow_the_patents(tmp_path, encoded):
    atlas = project_of(tmp_path, corpus())
    build_directly(atlas, "text_vectors", years=YEARS)
    assert len(encoded) == len(set(encoded)) == 6
    first, last = vectors(atlas, 2020), vectors(atlas, 2022)
    query = encode_query(atlas.store.current("text_vectors", "2021"), ["antenna. A new antenna."])
    assert first[2] @ query[0] > 0.999
    np.testing.assert_array_equal(first[[0, 1]], [first[4], last[2]])
    assert not first[5].any()
    assert vectors(atlas, 2021).shape == (0, 0)


def test_only_changed_texts_are_encoded_again_until_the_model_changes(tmp_path, encoded):
    patents = corpus()
    atlas = project_of(tmp_path, patents)
    build_directly(atlas, "text_vectors", years=YEARS)
    encoded.clear()
    patents[2]["abstract"] = "A folding aerial."
    patents[3]["cpc"] = ["A61M25/00"]
    write_patentsview(tmp_path / "source", patents)
    steps = build_directly(atlas, "text_vectors", years=YEARS)
    assert encoded == ["antenna. A folding aerial."]
    assert steps.filter(asset="text_vectors", action="built")["partition"].to_list() == ["2020"]

    text = atlas.settings.text.model_copy(update={"max_tokens": 8})
    build_directly(Atlas(atlas.root, atlas.settings.model_copy(update={"text": text})), "text_vectors", years=YEARS)
    assert len(encoded) == 1 + 6


def test_an_interrupted_year_resumes_and_equals_an_undisturbed_one(tmp_path, encoded, monkeypatch):
    undisturbed, atlas = (project_of(tmp_path / name, corpus()) for name in "ab")
    build_directly(undisturbed, "text_vectors", years=[2020])
    encoded.clear()
    monkeypatch.setattr(text_vectors, "CHECKPOINT_TEXTS", 1)
    counting = text_vectors.open_encoder

    def interrupted(*arguments):
        if len(encoded) == 3:
            raise KeyboardInterrupt
        return counting(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(text_vectors, "open_encoder", interrupted)
        build_directly(atlas, "text_vectors", years=[2020])
    next(atlas.store.root.glob("text_vectors/2020/checkpoint-*/*.npz")).write_bytes(b"PK\x03\x04 damaged")
    build_directly(atlas, "text_vectors", years=[2020])
    assert len(encoded) == 4 + 1
    np.testing.assert_array_equal(vectors(atlas, 2020), vectors(undisturbed, 2020))


def precomputed(folder, embeddings):
    rows = pl.DataFrame({"embedding": embeddings}).with_columns(
        patent_id=pl.int_range(9_000_000, 9_000_000 + pl.len()).cast(pl.String),
        date=pl.lit("2020-01-07"),
        abstract=pl.lit("A valve."),
    )
    atlas = Atlas.init(folder, "table", rows, {"text": {"model": "precomputed"}})
    build_directly(atlas, "text_vectors", years=[2020])
    return atlas


def test_precomputed_vectors_stand_in_and_free_text_is_refused(tmp_path, encoded):
    atlas = precomputed(tmp_path, [[3.0, 4.0], None, [0.0, -2.0]])
    np.testing.assert_allclose(vectors(atlas, 2020), [[0.6, 0.8], [0, 0], [0, -1]], atol=0.01)
    assert not encoded
    with pytest.raises(AtlasError, match="free text cannot be encoded"):
        encode_query(atlas.store.current("text_vectors", "2020"), ["a valve"])


def test_precomputed_vectors_must_have_one_length(tmp_path):
    with pytest.raises(AtlasError, match="length"):
        precomputed(tmp_path, [[3.0, 4.0], [1.0, 2.0, 3.0]])


@pytest.mark.parametrize(
    ("scales", "fault"),
    [([0.2, 0], None), ([np.nan, 0], "unit length"), ([0.3, 0], "unit length"), ([0, 0], "masked"), ([0.2], "for 2")],
)
def test_the_check_names_bad_vectors(tmp_path, scales, fault):
    store = project_of(tmp_path, corpus()).store
    draft = store.draft("text_vectors", "2020")
    draft.write_array("text_codes", np.array([[3, 4], [0, 0]], np.int8)[: len(scales)])
    draft.write_array("text_scales", np.array(scales, np.float32))
    draft.meta["patents"] = 2
    faults = check_vectors(store.publish(draft, "trial", {}))
    assert [fault in each for each in faults] == [True] * bool(fault)
