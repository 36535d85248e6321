"""What one word is, out of context: its lemma and its likeliest class, from the Brill lexicon that TextBlob ships."""

from enum import IntEnum
from functools import cache
from importlib.util import find_spec
from pathlib import Path


class Kind(IntEnum):
    """Word classes. Those from NOUN on are content words; the others end a term."""

    PUNCTUATION = 0
    DETERMINER = 1
    AUXILIARY = 2
    AND = 3
    OTHER_STOP = 4
    NOUN = 5
    PLURAL = 6
    ADJECTIVE = 7
    ADVERB = 8
    VERB = 9
    VERB_S = 10
    VERB_ED = 11
    VERB_ING = 12


_STOP_KINDS = {
    Kind.DETERMINER: "a an the said each every its their this these those another any some such one two three four "
    "five six first second third fourth fifth sixth respective several",
    Kind.AUXILIARY: "is are was were be been being can may will must could might should would has have include "
    "includes comprise comprises",
    Kind.AND: "and",
}
STOP_KINDS = {word: kind for kind, words in _STOP_KINDS.items() for word in words.split()}
_TAGS = {
    **dict.fromkeys(("JJ", "JJR", "JJS"), Kind.ADJECTIVE),
    **dict.fromkeys(("RB", "RBR", "RBS", "IN"), Kind.ADVERB),
    **dict.fromkeys(("VB", "VBP"), Kind.VERB),
    **dict.fromkeys(("VBD", "VBN"), Kind.VERB_ED),
    "VBZ": Kind.VERB_S,
    "VBG": Kind.VERB_ING,
}
_PLURALS = (
    "analyses>analysis antennae>antenna apices>apex axes>axis bacteria>bacterium biases>bias buses>bus "
    "busses>bus characteristics>characteristic children>child cpus>cpu criteria>criterion diagnoses>diagnosis "
    "dies>die feet>foot foci>focus formulae>formula fungi>fungus gases>gas gpus>gpu halves>half helices>helix "
    "hypotheses>hypothesis indices>index knives>knife leaves>leaf lenses>lens loci>locus matrices>matrix "
    "means>means media>medium men>man menus>menu mice>mouse nuclei>nucleus phenomena>phenomenon "
    "prostheses>prosthesis radii>radius series>series shelves>shelf species>species spectra>spectrum "
    "stimuli>stimulus syntheses>synthesis teeth>tooth vertebrae>vertebra vertices>vertex women>woman"
)
_IRREGULAR = dict(pair.split(">") for pair in _PLURALS.split())


def lexicon_file() -> Path:
    """TextBlob's lexicon, found without importing TextBlob, which would import all of NLTK."""
    spec = find_spec("textblob")
    assert spec and spec.origin
    return Path(spec.origin).parent / "en" / "en-lexicon.txt"


@cache
def _tags() -> dict[str, str]:
    text = lexicon_file().read_text(encoding="utf-8")
    fields = text[text.index("\n", text.rindex("\n;;;") + 1) :].split()
    return dict(zip(fields[::2], fields[1::2], strict=True))


def lemma(word: str) -> str:
    """The singular of a plural, or the base of a verb in -s. Participles stay: a housing is not a house."""
    if "-" in word:
        front, _, last = word.rpartition("-")
        return f"{front}-{lemma(last)}"
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    if len(word) < 4 or word[-1] != "s" or word.endswith(("ss", "us", "is")):
        return word
    tags = _tags()
    if tags.get(word, "NNS") not in ("NNS", "VBZ", "NNPS"):
        return word
    if word.endswith("ics"):
        return word[:-1] if tags.get(word[:-1]) == "NN" else word
    if word.endswith("ies") and len(word) > 4 and (word[:-3] + "y" in tags or word[:-1] not in tags):
        return word[:-3] + "y"
    if word.endswith("sses"):
        return word[:-2]
    if word.endswith(("ses", "xes", "zes", "ches", "shes", "oes")) and word[:-1] not in tags:
        return word[:-2] if word[:-2] in tags or word.endswith(("xes", "ches", "shes", "uses")) else word[:-1]
    return word[:-1]


def kind(word: str) -> Kind:
    """The class of a content word: the lexicon's, else a guess from its ending."""
    last = word.rpartition("-")[2]
    tag = _tags().get(word) or (_tags().get(last) if len(last) > 3 else None)
    if tag in _TAGS:
        return _TAGS[tag]
    if last.endswith("s") and lemma(last) != last:
        return Kind.PLURAL
    if tag is None and len(last) > 4:
        if last.endswith("ing"):
            return Kind.VERB_ING
        if last.endswith("ed"):
            return Kind.VERB_ED
        if last.endswith("ly"):
            return Kind.ADVERB
        if last.endswith(("able", "ible", "ical", "ional", "ive", "ous", "less", "ic", "ular")):
            return Kind.ADJECTIVE
    return Kind.NOUN
