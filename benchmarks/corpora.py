"""The labelled corpora that retrieval is measured on, each built as a project and kept in the work folder."""

import shutil
import zipfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import project
from patent_atlas import Atlas
from patent_atlas.corpus.view import Filters, Mask, Positions
from patent_atlas.retrieval.index import SearchIndex
from patent_atlas.sources.sample import Sample


def _built(atlas: Atlas) -> Atlas:
    if "built" not in atlas.status().filter(asset="search_index")["state"]:
        atlas.build(only="search_index")
    return atlas


def cpc_corpus(work: Path) -> Atlas:
    """30,000 utility patents drawn from the real sample."""
    path = work / "sample-30000.parquet"
    if not path.exists():
        source = Sample(project(work / "sample", "sample"))
        source.fetch()
        rows = pl.read_parquet(source.files()[0]).unique("patent_id", keep="first").sort("patent_id")
        rows = rows.filter(patent_type="utility", withdrawn="0").drop_nulls(["patent_abstract", "cpc_group"])
        rows[np.random.default_rng(0).permutation(rows.height)[:30_000]].write_parquet(path)
    return _built(project(work / "cpc", "sample", path))


def narrow_corpus(work: Path, codes: tuple[str, ...]) -> Atlas:
    """The part of `cpc_corpus` under a few CPC codes, where one topic is a large share of the corpus."""
    folder = work / "-".join(codes)
    if not folder.exists():
        # A copy keeps the text vectors.
        settings = shutil.copytree(cpc_corpus(work).root, folder) / "atlas.toml"
        settings.write_text(settings.read_text().replace("# cpc = []", f"cpc = {list(codes)}", 1))
    return _built(Atlas.open(folder))


def hard_negative_corpus(data: Path, work: Path) -> tuple[Atlas, pl.DataFrame]:
    """The three technologies labelled by Bergeaud and Verluise, as one corpus, with its labels."""
    labels = pl.read_parquet(data / "labels-bergeaud-verluise.parquet")
    labels = labels.with_columns(patent_id="F" + pl.col("family_id") + "X")
    documents = labels.select("patent_id", "title", "abstract").unique("patent_id", keep="first", maintain_order=True)
    return _built(project(work / "hard-negatives", "table", documents)), labels


def hidden_citation_corpus(data: Path, work: Path, seed: int) -> tuple[Atlas, pl.DataFrame]:
    """The ultrasound corpus with a fifth of its citations hidden, and those citations."""
    original, name = data / "ultrasound-patentsview", "g_us_patent_citation.tsv"
    citations = pl.read_csv(zipfile.ZipFile(original / f"{name}.zip").read(name), separator="\t", infer_schema=False)
    hidden = pl.Series(np.random.default_rng(seed).random(citations.height) < 0.2)
    source = work / f"hidden-{seed}-source"
    if not source.exists():
        source.mkdir()
        for path in original.glob("*.zip"):
            if not path.name.startswith(name):
                shutil.copyfile(path, source / path.name)
        citations.filter(~hidden).write_csv(source / name, separator="\t")
    return _built(project(work / f"hidden-{seed}", "patentsview", source)), citations.filter(hidden)


def choi_corpus(data: Path, work: Path) -> tuple[Atlas, pl.DataFrame]:
    """The two topics labelled for Choi et al., with their citations and CPC codes, as one corpus."""
    labels = pl.read_parquet(data / "labels-choi.parquet")
    documents = labels.select("patent_id", "date", "title", "abstract", "cpc", "cites")
    return _built(
        project(work / "choi", "table", documents.unique("patent_id", keep="first", maintain_order=True))
    ), labels


def hidden_targets(index: SearchIndex, hidden: pl.DataFrame) -> dict[int, Positions]:
    """For each citing patent, its hidden references that are in the corpus and that no visible citation gives away."""
    links, targets = index.links["citation"], {}
    for citing, cited in hidden.group_by("patent_id").agg("citation_patent_id").sort("patent_id").iter_rows():
        position = index.find(citing)
        found = [each for each in map(index.find, cited) if each is not None and each != position]
        if len(unseen := np.setdiff1d(found, links.entities[position]).astype(np.int64)):
            targets[position] = unseen
    return targets


def citation_candidates(index: SearchIndex, position: int) -> Mask:
    """Every patent but the citing one and those it is seen to cite."""
    visible = index.links["citation"].entities[position]
    return index.allowed(Filters(), np.array([position]), visible[visible < index.size])
