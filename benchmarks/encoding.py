"""Encoding real abstracts: a default build beside sentence-transformers, ONNX Runtime and OpenVINO.

Ours is the `text_vectors` step of a build, with loading the prepared model and storing the vectors. Each peer is timed
already loaded, on all cores, in the faster of its arrangements.
"""

import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from tokenizers import Tokenizer

from benchmarks.harness import measure, project
from patent_atlas import Atlas
from patent_atlas.embeddings import fast_encoder
from patent_atlas.embeddings.encoder import patent_text
from patent_atlas.embeddings.network import ov
from patent_atlas.embeddings.text_model import DEFAULT_REVISION, TextModel, hub_file
from patent_atlas.parallel import CORES
from patent_atlas.settings.embeddings import DEFAULT_MODEL, TextSettings
from patent_atlas.sources.sample import Sample
from patent_atlas.store.vectors import Floats, dequantise, unit

SIZE = 5000
JUDGED = 2000
"""How many of the texts are also encoded in float32, to judge quality."""
TRIAL = 48
"""How many texts decide a peer's arrangement."""
PEER_SECONDS = 10
BASELINE = "ONNX Runtime fp32"
Encode = Callable[[list[str]], Floats]


def _patents(work: Path) -> pl.DataFrame:
    source = Sample(project(work / "sample", "sample"))
    source.fetch()
    rows = pl.read_parquet(source.files()[0]).unique("patent_id", keep="first").sort("patent_id")
    rows = rows.drop_nulls(["patent_abstract", "cpc_group"]).sample(SIZE, seed=1, shuffle=True)
    return rows.select(
        patent_id=pl.int_range(9_000_000, 9_000_000 + SIZE).cast(pl.String),
        date=pl.lit("2020-01-07"),
        title="patent_title",
        abstract="patent_abstract",
        subclass=pl.col("cpc_group").list.first().str.head(4),
    )


def _through_runtime(infer: Callable[[dict[str, Any]], Floats], batch: int, workers: int) -> Encode:
    """Length-sorted batches through a runtime that gives each token's state."""
    tokenizer = Tokenizer.from_file(str(hub_file(DEFAULT_MODEL, "tokenizer.json", DEFAULT_REVISION)))
    tokenizer.no_padding()
    tokenizer.enable_truncation(TextSettings().max_tokens)

    def pool(tokens: list[list[int]]) -> Floats:
        ids = np.array([each + [0] * (len(tokens[-1]) - len(each)) for each in tokens], np.int64)
        mask = (ids > 0).astype(np.int64)
        states = infer({"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)})
        return unit((mask[:, None].astype(np.float32) @ states)[:, 0])

    def encode(texts: list[str]) -> Floats:
        tokens = [each.ids for each in tokenizer.encode_batch_fast(texts)]
        order = np.argsort([len(each) for each in tokens])
        batches = [[tokens[row] for row in order[start : start + batch]] for start in range(0, len(order), batch)]
        with ThreadPoolExecutor(workers) as threads:
            return np.vstack(list(threads.map(pool, batches)))[np.argsort(order)]

    return encode


def _peers() -> Iterator[tuple[str, list[Encode]]]:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    onnx = hub_file("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")

    def on_onnxruntime(batch: int, workers: int) -> Encode:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = CORES // workers
        session = onnxruntime.InferenceSession(onnx, options, providers=["CPUExecutionProvider"])
        return _through_runtime(lambda feed: session.run(None, feed)[0], batch, workers)

    def on_openvino(batch: int, workers: int) -> Encode:
        options = {"NUM_STREAMS": workers, "INFERENCE_PRECISION_HINT": precision, "ENABLE_HYPER_THREADING": True}
        compiled = ov.Core().compile_model(ov.Core().read_model(onnx.read_bytes()), "CPU", options)
        return _through_runtime(lambda feed: compiled.create_infer_request().infer(feed)[0], batch, workers)

    arrangements = [(1, CORES), (4, CORES), (4, 1)]
    yield BASELINE, [on_onnxruntime(*each) for each in arrangements]
    precision = "bf16" if "BF16" in ov.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES") else "f32"
    yield f"OpenVINO {precision}", [on_openvino(*each) for each in arrangements]

    import torch
    from sentence_transformers import SentenceTransformer

    torch.set_num_threads(CORES)
    for name, kind in (("fp32", torch.float32), ("bf16", torch.bfloat16)):
        model = SentenceTransformer(DEFAULT_MODEL, revision=DEFAULT_REVISION, device="cpu").to(kind)
        yield (
            f"sentence-transformers {name}",
            [partial(model.encode, batch_size=batch, normalize_embeddings=True) for batch in (4, 16)],
        )


def _precision(vectors: Floats, labels: Any) -> float:
    """The share of each patent's 10 nearest that are in its CPC subclass."""
    cosines = vectors @ vectors.T
    np.fill_diagonal(cosines, -1)
    return float((labels[np.argsort(-cosines, axis=1)[:, :10]] == labels[: len(vectors), None]).mean())


def run(data: Path, work: Path) -> pl.DataFrame:
    patents = _patents(work)
    texts, labels = patents.select(patent_text()).to_series().to_list(), patents["subclass"].rank("dense").to_numpy()
    model = TextModel.named(TextSettings(), work)
    fast_encoder.load(model)
    with tempfile.TemporaryDirectory(dir=work) as folder:
        atlas = Atlas.init(Path(folder) / "project", "table", patents.drop("subclass"))
        built = measure(lambda: atlas.build(2020, only="text_vectors"))
        output = atlas.store.snapshot("text_vectors", "2020")
        ours = dequantise(output.array("text_codes"), output.array("text_scales"))
        preparing = measure(lambda: fast_encoder.prepare(model, Path(folder) / "prepared")).seconds
    speed = len(set(texts)) / built.value.filter(asset="text_vectors")["seconds"].sum()
    results = {"ours": (ours, speed, built.peak_gib)}
    for name, arrangements in _peers():
        seconds = [measure(partial(encode, texts[:TRIAL])).seconds for encode in arrangements]
        some = texts[:JUDGED] if name == BASELINE else texts[: int(TRIAL * PEER_SECONDS / min(seconds))]
        timed = measure(partial(arrangements[int(np.argmin(seconds))], some))
        results[name] = (unit(timed.value.astype(np.float32)), len(some) / timed.seconds, timed.peak_gib)
    exact = results[BASELINE][0]
    return pl.DataFrame(
        {
            "encoder": name,
            "texts": len(vectors),
            "texts_a_second": rate,
            "ours_times_faster": speed / rate,
            "cosine_to_fp32": f"{(vectors[:JUDGED] * exact[: len(vectors)]).sum(axis=1).mean():.4f}",
            "precision_at_10": f"{_precision(vectors[:JUDGED], labels):.4f}" if len(vectors) >= JUDGED else None,
            "peak_gib": peak,
            "seconds_to_prepare": preparing if name == "ours" else None,
        }
        for name, (vectors, rate, peak) in results.items()
    )
