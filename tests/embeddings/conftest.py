import numpy as np
import polars as pl
import pytest
import torch

from helpers import build_directly
from patent_atlas import Atlas


@pytest.fixture(autouse=True)
def one_torch_thread():
    """On tensors this small, torch's threads only wait for each other."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="session")
def indexed(tmp_path_factory):
    """300 invented patents in 3 CPC classes. Their vectors and citations tell the class; their inventors do not."""
    random, classes = np.random.default_rng(0), ["A01B1/00", "G06N3/08", "H04W4/02"]
    rows = [
        {
            "patent_id": f"{9_000_000 + n}",
            "date": f"{2020 + n // 150 * 2}-02-04",
            "title": "=1+1" if n == 0 else f"Valve {n}",
            "abstract": f"A valve with {n} ports.",
            "cpc": [classes[n % 3]],
            "cites": [f"{4_000_000 + 3 * k + n % 3}" for k in random.choice(12, 4, replace=False)] if n else [],
            "inventors": [f"Person {'ABCDEFGHIJ'[k]} Doe" for k in random.choice(10, 2, replace=False)],
            "embedding": (np.eye(16)[n % 3] + random.normal(0, 0.1, 16)).tolist(),
        }
        for n in range(300)
    ]
    settings = {"text": {"model": "precomputed"}, "graph": {"dimensions": 16, "device": "cpu"}}
    atlas = Atlas.init(tmp_path_factory.mktemp("indexed"), "table", pl.DataFrame(rows), settings)
    build_directly(atlas, "search_index", years=range(2020, 2023))
    return atlas
