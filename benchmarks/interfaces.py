"""What a user waits for on the demo: whole commands, a re-rank in the explorer, and a report of 20,000 patents."""

import shutil
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks import corpora
from benchmarks.harness import command, measure
from patent_atlas import Atlas
from patent_atlas.landscapes.definition import read_definition
from patent_atlas.retrieval.index import SearchIndex
from patent_atlas.web.app import make_app


def run(data: Path, work: Path) -> pl.DataFrame:
    atlas = Atlas.open(Atlas.demo(work / "demo").folder)
    seeds = read_definition(atlas, "neural-networks").seeds
    client, request = make_app(atlas).test_client(), {"numbers": " ".join(seeds)}
    hits = [hit["patent_id"] for hit in client.post("/api/rank", json=request).json["hits"]]
    marked = (request | {"relevant": hits[:count:2], "irrelevant": hits[1:count:2]} for count in range(4, 30, 4))
    waits = {
        "--help": partial(command, atlas, "--help"),
        "similar, 10 seeds": partial(command, atlas, "similar", *seeds[:10]),
        "similar --text": partial(command, atlas, "similar", "--text", "detecting fraud in card payments"),
        "terms emerging": partial(command, atlas, "terms", "emerging"),
        "terms emerging --to 2019": partial(command, atlas, "terms", "emerging", "--to", "2019"),
        "explorer re-rank, new marks": lambda: client.post("/api/rank", json=next(marked)),
    }
    rows = [(name, measure(wait, repeats=5).seconds) for name, wait in waits.items()]

    large = corpora.cpc_corpus(work)
    large.build(only="term_trends")
    index = SearchIndex.open(large)
    seeds = index.ids(range(0, index.size, 6))
    for method in ("snn", "auto"):
        large.store.withdraw("landscapes", "large")
        took = measure(partial(large.landscape, "large", seeds, method=method))
        rows.append((f"landscape --method {method}, {len(seeds):,} seeds, {took.value.height:,} results", took.seconds))
    shutil.rmtree(large.root / "reports", ignore_errors=True)
    rows.append(("report of that landscape", measure(partial(command, large, "report", "large")).seconds))
    (large.root / "landscapes" / "large.toml").unlink()
    return pl.DataFrame(rows, schema=["wait", "seconds"], orient="row")
