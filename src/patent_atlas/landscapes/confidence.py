"""The default landscape's confidence: a logistic function of the score, placed where held-out seeds say it lies.

The seeds are taken as a sample of the field. If held-out seeds rank around 5,000th, thousands of patents are as good
as they are. So a landscape's size follows the field, and not the number of seeds.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from patent_atlas.corpus.view import Positions
from patent_atlas.retrieval.auto import score_pool
from patent_atlas.retrieval.evidence import Pool
from patent_atlas.store.vectors import Floats

FOLDS = 4
THRESHOLDS = 40
CEILING = 0.99
FITTED_CORPUS = 30_000


def held_out_ranks(pool: Pool) -> Positions:
    """How many of the candidates' families beat each seed when it is not used as one. Marks are no fair sample."""
    sample = pool.seeds[~pool.marked[pool.seeds]]
    folds = min(FOLDS, len(sample)) if len(sample) > 1 and pool.fresh.any() else 0
    ranks = [np.empty(0, np.int64)]
    for fold in range(folds):
        held = sample[fold::folds]
        scores = np.sum(list(score_pool(pool, np.setdiff1d(pool.seeds, held)).values()), axis=0)
        ranks.append(np.searchsorted(np.sort(-scores[pool.fresh]), -scores[held]))
    return np.concatenate(ranks)


def confidence(
    scores: Floats, held_out: Positions, corpus_size: int, model: Mapping[str, float]
) -> NDArray[np.float64]:
    """The chance that each family belongs, for `scores` in falling order.

    Each possible threshold implies a field, and is weighted by how likely that field is to yield the held-out ranks
    and by how usual its size is. A share `noise` of the seeds may have nothing to do with the field.
    """
    if not len(scores):
        return np.empty(0)
    thresholds = np.linspace(scores[-1] - 1, scores[0] + 1, THRESHOLDS, dtype=np.float64)
    chances = 1 / (1 + np.exp((model["slope"] * (thresholds[:, None] - scores)).clip(max=200)))
    sizes = chances.sum(axis=1)
    # A small corpus is usually a chosen one, so its fields are no smaller than those the model was fitted on.
    usual = min(np.exp(model["log_size"]) * max(corpus_size, FITTED_CORPUS) ** 0.5, corpus_size / 4)
    likelihood = -0.5 * (np.log(sizes / usual) / model["log_size_sd"]) ** 2
    drawn = chances[:, held_out.clip(max=len(scores) - 1)] / sizes[:, None]
    likelihood += np.log((1 - model["noise"]) * drawn + model["noise"] / len(scores)).sum(axis=1)
    weights = np.exp(likelihood - likelihood.max())
    return np.asarray(CEILING * weights / weights.sum() @ chances)
