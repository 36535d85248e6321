"""Placing patents on a plane, so that similar ones lie together."""

import numpy as np

from patent_atlas.retrieval.text_space import main_axes
from patent_atlas.store.vectors import Floats

LANDMARKS = 1200
NEIGHBOURS = 4


def project(vectors: Floats, first: int) -> Floats:
    """Coordinates in [0, 1] by t-SNE of unit vectors.

    t-SNE places a sample of landmarks, which favours the `first` rows (the seeds). Each other patent goes between
    its nearest landmarks, which keeps the time linear.
    """
    from sklearn.manifold import TSNE

    random = np.random.default_rng(0)
    if len(vectors) < 4:
        return np.array([[0.2, 0.5], [0.8, 0.5], [0.5, 0.8]], np.float32)[: len(vectors)]
    vectors = main_axes(vectors)
    priority = random.random(len(vectors)) - (np.arange(len(vectors)) < min(first, LANDMARKS // 3))
    chosen = np.sort(np.argsort(priority)[:LANDMARKS])
    # The noise parts identical vectors, for which t-SNE's distances and starting layout are undefined.
    landmarks = vectors[chosen] + random.normal(0, 1e-4, (len(chosen), vectors.shape[1])).astype(np.float32)
    perplexity = min(25, (len(chosen) - 1) / 3)
    placed = TSNE(perplexity=perplexity, max_iter=500, angle=0.7, random_state=0).fit_transform(landmarks)
    points = np.empty((len(vectors), 2), np.float32)
    for start in range(0, len(vectors), 4096):
        cosines = vectors[start : start + 4096] @ landmarks.T
        nearest = np.argpartition(-cosines, NEIGHBOURS - 1, axis=1)[:, :NEIGHBOURS]
        around = placed[nearest]
        anchor = placed[cosines.argmax(axis=1)][:, None]
        # Landmarks far from the nearest one are ignored, or the point would fall in the gap between two islands.
        close = np.linalg.norm(around - anchor, axis=2) <= 0.12 * np.ptp(placed)
        weights = np.exp(15 * np.take_along_axis(cosines, nearest, axis=1)) * close + 1e-12
        points[start : start + 4096] = (around * weights[..., None]).sum(axis=1) / weights.sum(axis=1)[:, None]
    points += random.normal(0, 0.004 * np.ptp(placed), points.shape)
    points[chosen] = placed
    return (points - points.min(axis=0)) / np.ptp(points, axis=0).clip(1e-9)
