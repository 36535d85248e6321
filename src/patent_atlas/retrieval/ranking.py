"""What every ranker returns."""

from dataclasses import dataclass

from patent_atlas.corpus.view import Positions
from patent_atlas.store.vectors import Floats


@dataclass(frozen=True)
class Ranking:
    """Patents, best first. A patent's `parts`, one for each kind of evidence, add up to its score."""

    positions: Positions
    scores: Floats
    parts: dict[str, Floats]

    def take(self, rows: Positions | slice) -> "Ranking":
        return Ranking(self.positions[rows], self.scores[rows], {name: p[rows] for name, p in self.parts.items()})
