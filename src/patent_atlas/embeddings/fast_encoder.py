"""The default model on the processor: prepared once for each kind of processor, then run by OpenVINO."""

import json
import platform
import shutil
import threading
from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from time import process_time
from timeit import repeat
from typing import Any

import numpy as np
import platformdirs
import portalocker
from tokenizers import Tokenizer

from patent_atlas.embeddings.network import Network, Quantisation, ov
from patent_atlas.embeddings.text_model import TextModel, hub_file
from patent_atlas.parallel import CORES
from patent_atlas.progress import log
from patent_atlas.store.files import flush_to_disk, write_text
from patent_atlas.store.hashing import digest
from patent_atlas.store.vectors import Floats

RECIPE = 2
"""Raise it when preparation changes, so that cached models are prepared again."""
FIDELITY = 0.996
"""The least mean cosine to float32 that a faster form must reach on texts it was not calibrated on."""
READY = "ready.json"


class FastEncoder:
    """Runs one text at a time on each core."""

    def __init__(self, graph: Any, tokenizer: Tokenizer, precision: str = "f32") -> None:
        options = {
            "NUM_STREAMS": CORES,
            "INFERENCE_NUM_THREADS": CORES,
            "INFERENCE_PRECISION_HINT": precision,
            "ENABLE_CPU_PINNING": False,
            "ENABLE_HYPER_THREADING": True,
            # Kernels are compiled for each text length, and there is room here to keep them all.
            "CPU_RUNTIME_CACHE_CAPACITY": 20_000,
        }
        self.tokenizer = tokenizer
        self.compiled = ov.Core().compile_model(graph, "CPU", options)
        self._queue = ov.AsyncInferQueue(self.compiled, 2 * CORES)
        self._queue.set_callback(lambda request, row: np.copyto(row, request.get_output_tensor(0).data))
        self._busy = threading.Lock()

    def tokens(self, texts: Sequence[str]) -> list[Any]:
        """The token ids of each text."""
        return [np.array(each.ids, np.int32) for each in self.tokenizer.encode_batch_fast(list(texts))]

    def encode(self, texts: Sequence[str]) -> Floats:
        """A unit vector for each text."""
        tokens = self.tokens(texts)
        vectors = np.empty((len(tokens), self.compiled.output(0).shape[0]), np.float32)
        with self._busy:
            for row in np.argsort([-len(each) for each in tokens]):
                self._queue.start_async([tokens[row]], vectors[row])
            self._queue.wait_all()
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def load(model: TextModel) -> FastEncoder:
    """The prepared model from the user's cache, preparing it first if need be."""
    core = ov.Core()
    processor = [core.get_property("CPU", name) for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
    key = digest([RECIPE, model.revision, ov.get_version(), processor])
    folder = platformdirs.user_cache_path("patent-atlas") / "encoders" / key
    if not _is_ready(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with folder.with_suffix(".lock").open("ab") as lock:
            portalocker.lock(lock, portalocker.LOCK_EX)
            if not _is_ready(folder):
                prepare(model, folder)
    precision = json.loads((folder / READY).read_bytes())["precision"]
    return FastEncoder(folder / "model.xml", _tokenizer(folder / "tokenizer.json", model.max_tokens), precision)


def prepare(model: TextModel, folder: Path) -> None:
    """Save the fastest form of the model that stays faithful on this processor."""
    from safetensors.numpy import load_file

    config, weights, vocabulary = (
        hub_file(model.model, name, model.revision) for name in ("config.json", "model.safetensors", "tokenizer.json")
    )
    log.info("Preparing the text encoder for this processor. This happens once.")
    tokenizer = _tokenizer(vocabulary, 256)
    exact = Network(load_file(weights), json.loads(config.read_bytes()))
    texts = _sample("fidelity.txt")
    expected, exact_seconds = _trial(FastEncoder(exact.model(), tokenizer), texts)
    for network, precision in _forms(exact, tokenizer):
        try:
            vectors, seconds = _trial(FastEncoder(network.model(), tokenizer, precision), texts)
        except RuntimeError:  # OpenVINO has no kernel for this form on this processor.
            continue
        fidelity = float((vectors * expected).sum(axis=1).mean())
        if fidelity >= FIDELITY and seconds < exact_seconds:
            break
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    ov.save_model(network.model(), folder / "model.xml", compress_to_fp16=False)
    shutil.copyfile(vocabulary, folder / "tokenizer.json")
    for path in folder.iterdir():
        flush_to_disk(path)
    bits = network.quantisation and network.quantisation.weight_bits
    sizes = {path.name: path.stat().st_size for path in folder.iterdir()}
    write_text(folder / READY, json.dumps({"precision": precision, "bits": bits, "fidelity": fidelity, "sizes": sizes}))


def _trial(encoder: FastEncoder, texts: list[str]) -> tuple[Floats, float]:
    """The vectors, and the least processor time that they took once their kernels were compiled."""
    return encoder.encode(texts), min(repeat(lambda: encoder.encode(texts), timer=process_time, repeat=3, number=1))


def _forms(exact: Network, tokenizer: Tokenizer) -> Iterator[tuple[Network, str]]:
    """The forms worth trying here, likely fastest first, each with the precision of its floating-point steps."""
    if platform.machine().lower() in ("x86_64", "amd64"):
        tapped = FastEncoder(exact.model(tapped=True), tokenizer)
        runs = [tapped.compiled([tokens]).to_tuple()[1:] for tokens in tapped.tokens(_sample("calibration.txt"))]
        seen = dict(zip(exact.taps, map(np.concatenate, zip(*runs, strict=True)), strict=True))
        # Without VNNI, sums of 8-bit products overflow, and those with 7-bit weights do not.
        for bits in (8, 7):
            yield Network(exact.weights, exact.config, Quantisation(seen, bits)), "f32"
    else:
        yield exact, "f16"
    yield exact, "f32"


def _is_ready(folder: Path) -> bool:
    try:
        sizes = json.loads((folder / READY).read_bytes())["sizes"]
        return all((folder / name).stat().st_size == size for name, size in sizes.items())
    except (FileNotFoundError, ValueError):
        return False


def _tokenizer(path: Path, max_tokens: int) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(path))
    tokenizer.no_padding()
    tokenizer.enable_truncation(max_tokens)
    return tokenizer


def _sample(name: str) -> list[str]:
    return (files(__package__) / "data" / name).read_text(encoding="utf-8").splitlines()
