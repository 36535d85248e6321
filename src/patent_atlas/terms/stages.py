"""The five stages from text to trends. Each one's work is in the module of its name, imported when it runs."""

from importlib import import_module
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from patent_atlas.store.hashing import file_digest
from patent_atlas.store.output import Output
from patent_atlas.store.stage import WHOLE, Stage, Task
from patent_atlas.terms.lexicon import lexicon_file
from patent_atlas.terms.stoplists import own_entries, stop_list

if TYPE_CHECKING:
    from patent_atlas.project import Project

_MODULES = {
    "term_counts": "counting",
    "tfidf_matrix": "tfidf",
    "reduced_features": "reduction",
    "term_series": "series",
    "term_trends": "trending",
}
_QUERIED = ("term_series", "reduced_features", "tfidf_matrix", "families", "patents", "assignees", "classifications")


def _build(task: Task) -> None:
    import_module(f"patent_atlas.terms.{_MODULES[task.stage.name]}").build(task)


def _chosen(project: "Project", names: str) -> dict[str, Any]:
    return {name: getattr(project.settings.terms, name) for name in names.split()}


def _token_settings(project: "Project") -> dict[str, Any]:
    return {
        "types": project.settings.corpus.types,
        "normalise": project.settings.terms.normalise,
        "stop_everywhere": stop_list(project, "stop_everywhere"),
        "keep_phrases": own_entries(project, "keep_phrases"),
        "lexicon": file_digest(lexicon_file()),
    }


def _matrix_settings(project: "Project") -> dict[str, Any]:
    stopped = stop_list(project, "stop_alone") + stop_list(project, "stop_phrases")
    ceiling = min(project.settings.terms.admission, 4)  # Of the automatic min_documents.
    return {**_chosen(project, "max_words min_documents"), "admission": ceiling, "stop_terms": stopped}


def _feature_settings(project: "Project") -> dict[str, Any]:
    return _chosen(project, "features admission recent_years")


def list_settings(project: "Project") -> dict[str, Any]:
    """The settings that decide the default lists."""
    return _chosen(project, "max_word_share max_phrase_share admission recent_years base_years caution min_assignees")


def _faults(**sound: Any) -> list[str]:
    return [name.replace("_", " ") for name, holds in sound.items() if not holds]


def _check_tokens(output: Output) -> list[str]:
    offsets = output.array("offsets")
    return _faults(
        the_offsets_do_not_cover_the_patents=len(offsets) == output.rows + 1,
        the_offsets_do_not_cover_the_tokens=offsets[-1] == len(output.array("tokens")),
    )


def _check_matrix(output: Output) -> list[str]:
    keys, frequency = output.array("keys"), output.array("document_frequency")
    return _faults(
        the_keys_are_not_in_order=(keys[1:] > keys[:-1]).all(),
        a_term_is_in_more_documents_than_there_are=(frequency <= output.meta["documents"]).all(),
        a_term_was_not_found_again=output.array("words").all(),
        a_norm_is_not_finite=np.isfinite(output.array("norms")).all(),
    )


def _check_features(output: Output) -> list[str]:
    admitted = output.array("admitted") <= output.meta["last_month"]
    return _faults(
        an_admitted_term_was_dropped=output.array("kept")[admitted].all(),
        a_score_is_not_finite=np.isfinite(output.array("popularity")).all(),
    )


def _check_series(output: Output) -> list[str]:
    offsets, counts, totals = output.array("offsets"), output.array("counts"), output.table()["families"]
    peaks = [counts[start:end].max(initial=0) for start, end in pairwise(offsets)]
    return _faults(a_term_is_in_more_families_than_its_month_has=(peaks <= totals.to_numpy()).all())


def _check_trends(output: Output) -> list[str]:
    return _faults(a_score_is_not_finite=output.table()["score"].is_finite().all())


STAGES: tuple[Stage, ...] = (
    Stage(
        name="term_counts",
        meaning="Each patent's title and abstract as content words, from which its 1-3-word terms are counted.",
        build=_build,
        reads={"patents": ("type", "title", "abstract")},
        yearly=True,
        version=3,
        settings=_token_settings,
        schema={
            "tokens": "Each content word: its spelling's number, the run it is in, and the noun phrase it ends.",
            "offsets": "Where each patent's tokens start. A patent outside corpus.types has none.",
            "word_keys": "For each spelling, the 64-bit key of its lemma or stem.",
            "spellings": "The spellings, end to end, in UTF-8.",
            "spelling_offsets": "Where each spelling starts.",
        },
        check=_check_tokens,
    ),
    Stage(
        name="tfidf_matrix",
        meaning="The vocabulary with its idf, each patent's norm, and the patents that have each term.",
        build=_build,
        reads={"term_counts": WHOLE},
        pins=("term_counts",),
        settings=_matrix_settings,
        schema={
            "keys": "The terms' 64-bit keys, ascending. A term's id is its place here.",
            "document_frequency": "The patents that have each term.",
            "words": "Each term's length in words.",
            "noun_phrase": "Whether the term often ends a noun phrase.",
            "idf": "ln(documents / document frequency) + 1.",
            "norms": "The length of each patent's tf-idf vector, with nested terms counted once.",
            "offsets": "Where each term's postings start.",
            "postings": "Position, count and use (twice the uncovered occurrences, plus 1 for a noun phrase).",
        },
        check=_check_matrix,
    ),
    Stage(
        name="reduced_features",
        meaning="The top terms by mean, variance and entropy of tf-idf, and every term admitted by its recent use.",
        build=_build,
        reads={"tfidf_matrix": WHOLE, "families": WHOLE, "patents": ("date",)},
        version=2,
        settings=_feature_settings,
        schema={
            "term_id": "The term's id in tfidf_matrix.",
            "term": "Its spelling, for the first 1,000 rows.",
            "mean": "Its mean tf-idf over all families. Rows are in this order.",
            "variance": "The variance of its tf-idf.",
            "entropy": "The entropy of its tf-idf, as a distribution over families.",
            "admitted": "The month in which its trailing count first reached terms.min_families.",
        },
        check=_check_features,
    ),
    Stage(
        name="term_series",
        meaning="For each month, the number of families that use each feature, and the number in all.",
        build=_build,
        reads={
            "tfidf_matrix": WHOLE,
            "reduced_features": WHOLE,
            "assignees": ("row", "assignee_id", "name"),
            "inventors": ("row", "inventor_id", "name"),
        },
        schema={
            "month": "The first day of the month.",
            "families": "The families first granted in it.",
            "terms": "The features that they use. The arrays term_ids and counts list them, month by month.",
        },
        check=_check_series,
    ),
    Stage(
        name="term_trends",
        meaning="The popular, emerging and declining lists, and in `fits` the damped trend of every admitted term.",
        build=_build,
        reads=dict.fromkeys(_QUERIED, WHOLE),
        pins=_QUERIED,
        version=3,
        settings=list_settings,
        schema={
            "kind": "popular, emerging or declining.",
            "index": "The emergence index: share, porter or net-growth.",
            "rank": "The place on that list, from 1.",
            "term": "The term, as its patents most often spell it.",
            "score": "Its score; higher is stronger on every list.",
        },
        check=_check_trends,
    ),
)
