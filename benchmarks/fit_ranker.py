"""Fit the default ranker's weights and confidence curve: `python -m benchmarks.fit_ranker DATA WORK`.

It uses no topic that the retrieval benchmark reports: other CPC groups (none inside a reported one) in the whole
sample and in two narrow parts of it, the citing
patents at odd positions under another choice of hidden citations, and the two topics of Choi et al.
"""

import json
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from benchmarks import corpora
from patent_atlas.corpus.view import Filters, Mask, Positions
from patent_atlas.evaluation.retrieval import cpc_topics, draw_seeds
from patent_atlas.landscapes.confidence import confidence, held_out_ranks
from patent_atlas.progress import progress
from patent_atlas.retrieval import auto
from patent_atlas.retrieval.evidence import Evidence, Pool
from patent_atlas.retrieval.index import SearchIndex
from patent_atlas.retrieval.search import first_of_families
from patent_atlas.retrieval.seeds import Examples

REPORTED_GROUPS = 50


@dataclass(frozen=True)
class Trial:
    """One query with its answer. `teaches` is the group of weights that is fitted on it."""

    teaches: str
    index: SearchIndex
    seeds: Positions
    members: Positions
    hidden_codes: tuple[str, ...] = ()
    negatives: Positions = field(default_factory=lambda: np.empty(0, np.int64))
    allowed: Mask | None = None
    marked: tuple[int, ...] = ()

    def pool(self) -> Pool:
        index = self.index
        allowed = self.allowed
        if allowed is None:
            allowed = index.allowed(Filters()) & ~index.relatives(np.concatenate([self.seeds, self.negatives]))
        kinds = auto.kinds_of_evidence(index, None, [] if self.teaches == "confidence" else ["cpc"])
        pool = auto.gather_pool(
            Examples(index, self.seeds, marked=self.marked), Examples(index, self.negatives), kinds, 0, allowed
        )
        if self.teaches == "cpc":
            # The topic's own codes would give the answer away, so the weight is learnt from the other codes.
            pool.kinds = [*kinds, "cpc"]
            codes = pool.links["cpc"]
            own = [index.links["cpc"].label(code).split("/")[0] in self.hidden_codes for code in codes.columns]
            codes.matrix.data[np.array(own)[codes.matrix.indices]] = 0
            codes.own = (codes.matrix**2).sum(axis=1)
        return pool

    def reviewed(self, marks: int) -> "Trial":
        """The trial after a reviewer has marked its first results."""
        found = auto.rank_pool(self.pool()).positions[:marks]
        good = np.isin(found, self.members)
        marks = {
            "seeds": np.union1d(self.seeds, found[good]),
            "marked": tuple(found[good]),
            "negatives": np.sort(found[~good]),
        }
        return replace(self, teaches="contrast", **marks)


def cpc_trials(index: SearchIndex) -> Iterator[Trial]:
    groups = cpc_topics(index, 50, 500)
    reported, others = list(groups)[:REPORTED_GROUPS], list(groups.items())[REPORTED_GROUPS:]
    narrow = [
        each for each in cpc_topics(index, 40, 500, subgroups=True).items() if each[0].split("/")[0] not in reported
    ]
    for number, (code, members) in enumerate(others[:260] + narrow[:100]):
        seeds = draw_seeds(index, members, (10, 1, 10, 3, 25)[number % 5], number)
        yield Trial("text", index, seeds, members, (code.split("/")[0],))
    tiny = [each for each in cpc_topics(index, 4, 12, subgroups=True).items() if each[0].split("/")[0] not in reported]
    for number, (code, members) in enumerate(tiny[:100]):
        yield Trial("text", index, draw_seeds(index, members, 1, number), members, (code.split("/")[0],))
    for number in range(260, len(others) - 1, 2):
        both = [members for _, members in others[number : number + 2]]
        yield Trial(
            "text", index, np.union1d(*(draw_seeds(index, each, 6, number) for each in both)), np.union1d(*both)
        )


def narrow_trials(work: Path) -> Iterator[Trial]:
    reported = list(cpc_topics(SearchIndex.open(corpora.cpc_corpus(work)), 50, 500))[:REPORTED_GROUPS]
    for codes in (("H01M", "G06T", "A61K"), ("G11C", "G02F", "C07")):
        index = SearchIndex.open(corpora.narrow_corpus(work, codes))
        for code, members in cpc_topics(index, 150, 1000).items():
            for number, count in enumerate((10, 3, 25) * (code not in reported)):
                yield Trial("text", index, draw_seeds(index, members, count, number), members)


def citation_trials(data: Path, work: Path) -> Iterator[Trial]:
    atlas, hidden = corpora.hidden_citation_corpus(data, work, 1)
    index = SearchIndex.open(atlas)
    for position, targets in corpora.hidden_targets(index, hidden).items():
        if position % 2:
            allowed = corpora.citation_candidates(index, position)
            yield Trial("citation", index, np.array([position]), targets, allowed=allowed)
            if position % 4 == 1:
                allowed = index.allowed(Filters(), targets[:1], index.links["citation"].patents[targets[0]])
                yield Trial("citation", index, targets[:1], np.array([position]), allowed=allowed)
    atlas, labels = corpora.choi_corpus(data, work)
    index = SearchIndex.open(atlas)
    for ids in labels.filter("valid").group_by("topic").agg("patent_id").sort("topic")["patent_id"]:
        members = Examples.find(index, ids).positions
        for number in range(60):
            yield Trial("citation", index, draw_seeds(index, members, (1, 3, 10, 25)[number % 4], number), members)


def group_of(measure: str) -> str:
    kind = measure.split(".")[0]
    return "contrast" if "contrast" in measure else kind if kind in ("citation", "cpc") else "text"


def floors(measure: str) -> tuple[float | None, float | None]:
    """The least that a measure may weigh, with many seeds and with one.

    Likeness to the seeds never counts against a patent. Near copies of a seed should come first, which topics alone
    do not teach. And few topics have citations, so the direct citation measures are not left to the fit alone.
    """
    if measure.startswith("citation"):
        return (0, 0) if "feedback" in measure else (0.2, 0.15)
    near = {
        "text.plain": (0, 0.3),
        "terms.centre": (0, 0.2),
        "text.ordinary": (None, 0),
        "terms.ordinary": (None, None),
    }
    return near.get(measure, (None if "feedback" in measure else 0, 0))


def fit_group(group: str, cases: list[tuple[Trial, Evidence, Mask, float]], weights: dict[str, list[float]]) -> None:
    """Add one group's weights, the others held fixed. The loss is a smooth log rank of each relevant patent."""
    cases = [case for case in cases if case[0].teaches == group and 0 < case[2].sum() < len(case[2])]
    names = sorted({name for _, evidence, _, _ in cases for name in evidence if group_of(name) == group})
    fixed = {name: weight for name, weight in weights.items() if name not in names}
    problems = []
    for _, evidence, relevant, seeds in cases:
        values = np.stack([evidence.get(name, np.zeros(len(relevant), np.float32)) for name in names], axis=1)
        problems.append(
            (
                np.hstack([values * part for part in auto.blend(seeds)]),
                sum(auto.weigh(evidence, fixed, seeds).values()),
                relevant,
            )
        )
    penalty = np.repeat([1e-3, 2e-3] if group != "citation" else [5e-2, 1e-2], len(names))

    def loss(trial_weights: np.ndarray) -> tuple[float, np.ndarray]:
        total, gradient = 0.0, np.zeros_like(trial_weights)
        for values, offset, relevant in problems:
            scores = (values @ trial_weights.astype(np.float32) + offset).astype(np.float64)
            odds = np.exp((scores - scores.max()).clip(-200))
            others = odds[~relevant].sum()
            beaten = 3 * others / odds[relevant] / max(relevant.sum(), 30)
            pull = beaten / (1 + beaten) / relevant.sum()
            slopes = odds / others * pull.sum()
            slopes[relevant] = -pull
            total += np.log1p(beaten).mean()
            gradient += slopes.astype(np.float32) @ values
        return total / len(problems) + penalty @ trial_weights**2, gradient / len(
            problems
        ) + 2 * penalty * trial_weights

    bounds = [(floors(name)[part], 0 if part and "ordinary" in name else None) for part in range(2) for name in names]
    found = minimize(loss, np.zeros(2 * len(names)), jac=True, method="L-BFGS-B", bounds=bounds).x.round(3)
    weights.update(zip(names, found.reshape(2, -1).T.tolist(), strict=True))


def fit_round(trials: list[Trial], measure: Callable[[Pool], Evidence], weights: dict[str, list[float]]) -> None:
    cases = []
    for trial in progress("measuring", items=trials, total=len(trials)):
        pool = trial.pool()
        evidence = {name: values[pool.first :] for name, values in measure(pool).items()}
        cases.append((trial, evidence, np.isin(pool.positions[pool.first :], trial.members), pool.count(pool.seeds)))
    for group in dict.fromkeys(trial.teaches for trial in trials):
        fit_group(group, cases, weights)


def fit_confidence(trials: list[Trial]) -> dict[str, float]:
    """The curve under which the first 600 results of each trial are likeliest."""
    cases = []
    for trial in progress("calibrating", items=trials, total=len(trials)):
        pool = trial.pool()
        found = auto.rank_pool(pool)
        found = found.take(first_of_families(trial.index, found.positions))
        cases.append(
            (found.scores, held_out_ranks(pool), trial.index.size, np.isin(found.positions[:600], trial.members))
        )
    # The last two bounds let the seeds decide in corpora and fields unlike these, and allow for a few wrong seeds.
    bounds = {"slope": (0.3, 4), "log_size": (-3, 2), "log_size_sd": (0.8, 3), "noise": (0.03, 0.5)}

    def loss(values: np.ndarray) -> float:
        total, model = 0.0, dict(zip(bounds, values, strict=True))
        for *query, relevant in cases:
            chances = confidence(*query, model)[:600].clip(1e-4, 0.995)
            total -= np.log(np.where(relevant, chances, 1 - chances)).mean()
        return total / len(cases)

    found = minimize(loss, [1, -0.9, 0.8, 0.03], bounds=list(bounds.values()), options={"maxiter": 15}).x
    return dict(zip(bounds, found.round(3).tolist(), strict=True))


def main(data: Path, work: Path) -> None:
    topics = list(cpc_trials(SearchIndex.open(corpora.cpc_corpus(work))))
    with_codes = [replace(trial, teaches="cpc") for trial in topics[:360:4]]
    narrow = list(narrow_trials(work))
    trials = [*topics, *narrow, *citation_trials(data, work), *with_codes]
    model = auto.fitted()
    model.update(first={}, second={})

    def first(pool: Pool) -> Evidence:
        return auto.seed_evidence(pool, pool.seeds)

    def second(pool: Pool) -> Evidence:
        evidence = first(pool)
        scores = sum(auto.weigh(evidence, model["first"], pool.count(pool.seeds)).values())
        return evidence | auto.feedback_evidence(pool, pool.seeds, scores)

    fit_round(trials, first, model["first"])
    fit_round(trials, second, model["second"])
    reviews = [trial.reviewed((10, 30, 60)[number % 3]) for number, trial in enumerate([*topics[:360:4], *narrow[::2]])]
    fit_round(reviews, first, model["first"])
    fit_round(reviews, second, model["second"])
    model["confidence"] = fit_confidence(
        topics[:360:6] + [replace(trial, teaches="confidence") for trial in topics[1:360:4]]
    )
    parts = (
        f' "{name}": {{\n'
        + ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in part.items())
        + "\n }"
        for name, part in model.items()
    )
    auto.MODEL.write_text("{\n" + ",\n".join(parts) + "\n}\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
