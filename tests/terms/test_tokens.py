import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import SHARED, needs_shared
from patent_atlas.terms.concepts import count_concepts
from patent_atlas.terms.counting import BulkTokenizer
from patent_atlas.terms.lexicon import lemma
from patent_atlas.terms.stoplists import built_in
from patent_atlas.terms.tokens import Tokenizer

STOP = built_in("stop_everywhere")


def words(text, tokenizer=None):
    tokenizer = tokenizer or Tokenizer(STOP)
    return [tokenizer.forms[word] for word in tokenizer.read([text]).expand()[0][:-1]]


def test_lemmas():
    plurals = "batteries lenses lens caches switches processes viruses data axes media housings optics oxidases x-rays"
    singulars = "battery lens lens cache switch process virus data axis medium housing optics oxidase x-ray"
    assert list(map(lemma, plurals.split())) == singulars.split()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Light-emitting non-volatile X-ray", ["light", "emitting", "non-volatile", "x-ray"]),
        ("the user's I/O and/or 5G", ["the", "user", "i/o", "and", ".", "or", "5g"]),
        ("Café α-helix 半导体 ﬁlm", ["cafe", "α-helix", "半导体", "film"]),
        ("CO.sub.2 at 3.5 &mgr;m", ["co2", "at", ".", ".", "."]),
        ("the max_size field", ["the", "max_size", "field"]),
    ],
)
def test_words(text, expected):
    assert words(text) == expected


def test_one_key_for_a_concept_and_none_across_a_break():
    keys = Tokenizer(STOP).phrase_keys
    assert len(set(keys(["Light-emitting diodes", "light emitting diode"]))) == 1
    assert len(set(keys(["drive motor", "motor drive", "driving motor"]))) == 3
    assert keys(["pump of oil", "pump, oil", "pump 12 oil", "", None]) == [None] * 5
    assert len(set(Tokenizer(STOP, normalise="stem").phrase_keys(["computing devices", "computer device"]))) == 1


def test_a_kept_phrase_holds_its_stop_word():
    assert words("an Internet-of-Things hub", Tokenizer(STOP, ["internet of things"])) == [
        "an",
        "internet of things",
        "hub",
    ]


@given(st.lists(st.lists(st.text("ab é-.,1\n\t\u00a0\x1c语", max_size=30) | st.none(), max_size=5), max_size=3))
def test_the_compiled_tokenizer_reads_as_the_plain_one(batches):
    plain, bulk = Tokenizer(STOP), BulkTokenizer(STOP)
    for texts in batches:
        (ours, our_offsets), (theirs, their_offsets) = bulk.read(texts).encode(), plain.read(texts).encode()
        assert [(bulk.forms[t >> 4], t & 12) for t in ours] == [(plain.forms[t >> 4], t & 12) for t in theirs]
        np.testing.assert_array_equal(our_offsets, their_offsets)


def test_the_compiled_table_grows():
    text = " ".join(f"w{number}x" for number in range(9000))
    assert words(f"{text} {text}", BulkTokenizer(STOP)) == text.split() * 2


def test_concepts_are_whole_noun_phrases():
    text = (
        "Seed drill. A first hollow steel feed tube guide supports the seed trays, and a nut and bolt assembly "
        "locks the second hollow steel feed tube guide to a seed tray."
    )
    assert count_concepts([text, None, ""]).rows() == [
        ("hollow steel feed tube guide", 2),
        ("seed tray", 2),
        ("nut and bolt assembly", 1),
        ("seed drill", 1),
    ]
    assert count_concepts([]).schema == {"concept": pl.String, "count": pl.Int64}


@needs_shared
def test_concepts_of_the_papers_robots():
    seeds = pl.read_csv(SHARED / "paper-examples.csv").filter(type="Robot Initial")
    found = count_concepts(seeds["title"] + ". " + seeds["abstract"]).head(3)
    assert found["concept"].to_list() == ["outer casing", "inner body", "coupling rod"]
    assert np.abs(found["count"].to_numpy() - [19, 12, 9]).max() <= 3
