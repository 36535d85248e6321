import json
import os
import subprocess
import sys
from importlib.resources import files

import numpy as np
import pytest

from patent_atlas.embeddings import fast_encoder
from patent_atlas.embeddings.devices import choose_device
from patent_atlas.embeddings.encoder import load_encoder
from patent_atlas.embeddings.library_encoder import LibraryEncoder
from patent_atlas.embeddings.text_model import TextModel
from patent_atlas.errors import AtlasError
from patent_atlas.settings.embeddings import TextSettings

TEXTS = [
    "Self-cleaning gutter. A brush is drawn along the channel by a cord, and sweeps leaves into a hinged basket.",
    "Compressing sensor logs. A gateway predicts each reading from the last and stores only the residual in flash.",
    "Enzymatic detergent. A granule has a protease core and a coating of sodium sulfate that dissolves below 30° C.",
    "Hearing aid with a beamformer that follows the direction of the wearer's gaze",
    "Bicycle brake. " + "A pad is pressed against the rim by a lever and a cable. " * 60,
    "反射探针 Größe",
]


@pytest.fixture(scope="module")
def encoder():
    return load_encoder(TextSettings(device="cpu"))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return TextModel.named(TextSettings(), tmp_path_factory.mktemp("root"))


@pytest.fixture(scope="module")
def reference(model, tmp_path_factory):
    return LibraryEncoder(model, tmp_path_factory.mktemp("root"), "cpu")


def test_vectors_agree_with_sentence_transformers(encoder, reference):
    vectors = encoder.encode(TEXTS)
    cosines = (vectors * reference.encode(TEXTS)).sum(axis=1)
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert cosines.mean() > 0.995
    assert cosines.min() > 0.98


def test_a_vector_does_not_depend_on_the_other_texts(encoder, reference):
    for each in (encoder, reference):
        together = each.encode(TEXTS)
        np.testing.assert_array_equal(each.encode(TEXTS[2::-1]), together[2::-1])
        assert each.encode([]).shape == (0, 384)


def test_float32_is_used_where_no_faster_form_is_faithful(model, reference, tmp_path, monkeypatch):
    monkeypatch.setattr(fast_encoder, "FIDELITY", 0.99999)
    monkeypatch.setattr(fast_encoder, "_sample", lambda name: TEXTS[:2])
    monkeypatch.setattr(fast_encoder.platformdirs, "user_cache_path", lambda name: tmp_path)
    np.testing.assert_allclose(fast_encoder.load(model).encode(TEXTS), reference.encode(TEXTS), atol=1e-4)
    (ready,) = tmp_path.glob("encoders/*/ready.json")
    assert json.loads(ready.read_bytes())["bits"] is None

    assert fast_encoder._is_ready(ready.parent)
    ready.with_name("model.bin").write_bytes(b"cut short")
    assert not fast_encoder._is_ready(ready.parent)


def test_fidelity_is_judged_on_texts_that_calibration_has_not_seen():
    data = files("patent_atlas.embeddings") / "data"
    calibration, fidelity = (
        set((data / n).read_text("utf-8").splitlines()) for n in ("calibration.txt", "fidelity.txt")
    )
    assert calibration and fidelity and not calibration & fidelity


def test_a_prepared_model_needs_neither_torch_nor_the_network(encoder):
    script = """
import sys
def refuse(event, arguments):
    assert event not in ("socket.connect", "socket.getaddrinfo", "os.fork"), event
sys.addaudithook(refuse)
import patent_atlas.embeddings.stages
assert not {"torch", "openvino", "numba", "huggingface_hub", "scipy"} & set(sys.modules)
from patent_atlas.embeddings.encoder import load_encoder
from patent_atlas.settings.embeddings import TextSettings
assert load_encoder(TextSettings(device="cpu")).encode(["a valve"]).shape == (1, 384)
assert not {"torch", "transformers", "huggingface_hub"} & set(sys.modules)
assert sys.modules["openvino_telemetry"] is None
"""
    subprocess.run([sys.executable, "-c", script], check=True, env={**os.environ, "CI": ""})


def test_a_folder_is_identified_by_its_content(reference, tmp_path):
    reference.model.save(str(tmp_path / "mine"), create_model_card=False)
    settings = TextSettings(model="mine", device="cpu")
    model = TextModel.named(settings, tmp_path)
    np.testing.assert_allclose(
        load_encoder(settings, tmp_path).encode(TEXTS[:1]), reference.encode(TEXTS[:1]), atol=1e-6
    )

    (tmp_path / "mine" / "config.json").write_text("{}")
    assert TextModel.named(settings, tmp_path) != model
    with pytest.raises(AtlasError, match="has changed or gone"):
        model.folder(tmp_path)
    with pytest.raises(AtlasError, match="could not be loaded"):
        load_encoder(settings, tmp_path)


def test_a_missing_model_or_device_is_named(tmp_path):
    with pytest.raises(AtlasError, match=r"'\./no/such/folder' is not a folder"):
        load_encoder(TextSettings(model="./no/such/folder"), tmp_path)
    with pytest.raises(AtlasError, match="'abacus' cannot be used"):
        choose_device("abacus")
