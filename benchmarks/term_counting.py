"""Text to a 1-3-gram tf-idf matrix on the sample: the `build` command against scikit-learn."""

import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.harness import project, race
from patent_atlas.corpus.view import Corpus
from patent_atlas.store.tables import in_scope

STAGES = ("term_counts", "tfidf_matrix")


def run(data: Path, work: Path) -> pl.DataFrame:
    """Ours runs in a new process each time, so no word is remembered; its stages include reading and publishing."""
    atlas = project(work / "sample", "sample")
    atlas.build(only="tfidf_matrix")  # This compiles the kernels.
    copy = work / "term-counting"
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(atlas.root, copy)

    def build() -> float:
        for stage in STAGES:
            shutil.rmtree(copy / "data" / stage)
        command = [sys.executable, "-m", "patent_atlas", "-C", copy, "build", "--only", STAGES[-1], "--format", "csv"]
        steps = pl.read_csv(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout, infer_schema=False)
        return float(steps.filter(pl.col("asset").is_in(STAGES))["seconds"].cast(float).sum())

    matrix = atlas.store.snapshot("tfidf_matrix")
    years = {year: atlas.store.snapshot("patents", year) for year in atlas.store.partitions("patents")}
    patents = pl.concat(Corpus(lambda table: years).scans("patents")).filter(in_scope(atlas.settings.corpus.types))
    texts = patents.select(pl.concat_str("title", "abstract", separator=". ", ignore_nulls=True)).collect().to_series()
    vectorizer = TfidfVectorizer(ngram_range=(1, 3), stop_words="english", min_df=matrix.meta["min_documents"])
    ours, peer = race({"ours": build, "peer": lambda: vectorizer.fit_transform(texts.to_list()).shape[1]}, 3).values()
    shutil.rmtree(copy)
    rows = [
        ("ours: the whole command, with lemmas and postings", ours.seconds, matrix.rows, ours.peak_gib),
        ("its two stages alone", ours.value, matrix.rows, ours.peak_gib),
        ("scikit-learn, without lemmas", peer.seconds, peer.value, peer.peak_gib),
    ]
    table = pl.DataFrame(rows, schema=["method", "seconds", "terms", "peak_gib"], orient="row")
    return table.with_columns(documents=len(texts), speed_over_scikit_learn=peer.seconds / pl.col("seconds"))
