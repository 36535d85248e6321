"""Invented patents with planted topics, graphs and term trends, as rows of PatentsView's tables.

Every random draw is a hash of (seed, purpose, patent), so chunks are independent and the result does not depend on
their size. Patents fall into fields of about 400, and each field into one of twelve topics.
"""

from itertools import product
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from patent_atlas.arrays import ranges

FIRST_ID = 90_000_001
"""Far beyond any number the USPTO has issued."""
LAST_YEAR = 2024
TOPICS = {
    "H01M": "battery anode cathode electrolyte lithium separator cell charger collector graphite binder pouch",
    "G06N": "neuron classifier tensor gradient inference dataset perceptron label feature kernel vector predictor",
    "A61B": "catheter stent artery probe tissue implant suture lumen balloon guidewire vessel scalpel",
    "F03D": "turbine rotor blade nacelle wind tower hub gearbox airfoil yaw pitch generator",
    "H04W": "antenna uplink beacon handover carrier spectrum radio packet channel receiver modem bandwidth",
    "C12N": "enzyme plasmid gene protein yeast primer vaccine peptide genome antibody microbe ferment",
    "B25J": "robot gripper arm wrist actuator joint servo manipulator linkage finger gantry elbow",
    "G02B": "lens prism mirror waveguide laser aperture fiber photon grating polarizer beam eyepiece",
    "A01G": "soil seed irrigation greenhouse crop root fertilizer harvest orchard mulch sprinkler trellis",
    "E21B": "drill borehole casing wellhead mud packer reservoir derrick perforation slurry oil gas",
    "H01L": "wafer transistor gate silicon dopant trench oxide lithography junction die epitaxy mask",
    "A47J": "kettle coffee grinder oven toaster blender brew skillet steam whisk espresso griddle",
}
RISING, NEW, FALLING = "quantum teapot", "gravity zipper", "clockwork abacus"
_PLAIN = "unit layer frame signal surface housing module circuit sensor valve panel shaft port chamber plate support"
_LINKS = [" the", " a", " of the", " and a", " with a", " for the", " in the", " to a", ", and the", ". The", " is a"]
_SLOTS = 80
Numbers = NDArray[Any]


class World:
    """The invented patents, with a method for each table. A larger `citing` lengthens their lists of references."""

    def __init__(self, size: int, span: int, seed: int, citing: float = 12.3) -> None:
        self.size, self.span, self.seed, self.citing = size, span, seed, citing
        self.fields = max(len(TOPICS), size // 400)
        everyone = np.arange(size)
        self.field = (self.draw(0, everyone) * self.fields).astype(np.int64)
        self.by_field = np.argsort(self.field, kind="stable")
        self.field_start = np.searchsorted(self.field[self.by_field], np.arange(self.fields))
        self.rank = np.empty(size, np.int64)
        self.rank[self.by_field] = everyone - self.field_start[self.field[self.by_field]]
        syllables = ["".join(letters) for letters in product("bdfgklmnprtvz", "aiou")]
        coined = ["".join(parts) + end for end in ("x", "n", "tor", "m") for parts in product(syllables, repeat=3)]
        shuffled = np.random.default_rng(0).permutation(coined).tolist()
        self.topical = 12 * len(TOPICS)
        self.words = " " + pl.Series(" ".join([*TOPICS.values(), _PLAIN]).split() + shuffled)
        self.pieces = pl.concat([self.words, pl.Series(_LINKS)])

    def draw(self, purpose: int, *keys: Numbers) -> Numbers:
        """A uniform number in [0, 1) for each key, from the SplitMix64 mixer."""
        state = np.array([self.seed * 1000 + purpose], np.uint64)
        for key in keys:
            state = (state + key.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
            state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            state ^= state >> np.uint64(27)
        return ((state * np.uint64(0x94D049BB133111EB)) >> np.uint64(11)) * 2.0**-53

    def zipf(self, limit: float, purpose: int, *keys: Numbers) -> Numbers:
        return np.exp(self.draw(purpose, *keys) * np.log(limit + 1)).astype(np.int64) - 1

    def repeat(self, patents: Numbers, counts: Numbers) -> tuple[Numbers, Numbers]:
        """Each patent `counts` times, with a sequence number."""
        counts = counts.astype(np.int64)
        return np.repeat(patents, counts), ranges(np.zeros_like(counts), counts)

    def favoured(self, ranks: Numbers, purpose: int, *keys: Numbers) -> Numbers:
        """Round ranks down to multiples of a random power of two, which gives degrees a heavy tail."""
        bits = np.minimum(-np.log2(1 - self.draw(purpose, *keys)) * 1.2, 7).astype(np.int64)
        return ranks >> bits << bits

    def original(self, patents: Numbers) -> Numbers:
        """The patent whose text, inventors and assignee each one has: itself, but for continuations."""
        continues = (self.rank[patents] % 25 == 24).astype(np.int64)
        return self.by_field[self.field_start[self.field[patents]] + self.rank[patents] - 3 * continues]

    def age(self, patents: Numbers) -> Numbers:
        """From 0 to 1 across the span. Later years have more grants."""
        return np.log1p(2 * (patents + 0.5) / self.size) / np.log(3)

    def text(self, patents: Numbers, phrases: Numbers, purpose: int) -> pl.Series:
        owner, slot = self.repeat(patents, phrases)
        key, field = owner * _SLOTS + slot, self.field[owner]
        # A third of the slots return to one of the patent's first phrases, as abstracts do.
        key = np.where(self.draw(purpose, key) < 0.33, owner * _SLOTS + slot % 4, key)
        local = self.draw(2, key) < 0.5
        phrase = np.where(local, (field + 1) * 10**9 + self.zipf(2000, 3, key), self.zipf(3e8, 3, key))
        length = 1 + np.searchsorted([0.4, 0.85], self.draw(4, phrase))
        pieces = np.empty((len(key), 4), np.int64)
        pieces[:, 0] = len(self.words) + np.where(slot == 0, 0, self.draw(5, owner, slot) * len(_LINKS))
        for place in range(3):
            chance = self.draw(6 + place, phrase)
            topical = field % len(TOPICS) * 12 + (chance * 1e6).astype(np.int64) % 12
            general = self.topical + self.zipf(len(self.words) - self.topical, 10 + place, phrase)
            pieces[:, place + 1] = np.where(local & (chance < 0.8), topical, general)
        used = np.arange(4) <= length[:, None]
        rows = pl.DataFrame(
            {"piece": self.pieces.gather(pieces[used]), "text": np.cumsum(slot == 0).repeat(length + 1)}
        )
        joined = rows.set_sorted("text").group_by("text", maintain_order=True).agg("piece")["piece"].list.join("")
        return joined.str.strip_prefix(" the ")

    def patents(self, patents: Numbers) -> pl.DataFrame:
        start = np.datetime64(f"{LAST_YEAR - self.span + 1}-01-01")
        dates = start + (self.age(patents) * (np.datetime64(f"{LAST_YEAR + 1}-01-01") - start).astype(int)).astype(int)
        titles = "Invented " + self.text(self.original(patents), np.full(len(patents), 2), 1)
        return _frame(patents, patent_type="utility", patent_date=dates, patent_title=titles, withdrawn=0)

    def abstracts(self, patents: Numbers) -> pl.DataFrame:
        originals = self.original(patents)
        phrases = 12 + 28 * (self.draw(13, originals) + self.draw(14, originals))
        text = "An invented " + self.text(originals, phrases, 15) + "."
        years_left = (1 - self.age(originals)) * self.span
        chances = (
            0.002 + 0.08 * np.exp(-years_left / 2),
            0.04 * (years_left < 2.5),
            0.1 * np.minimum(years_left / 8, 1),
        )
        for purpose, (term, chance) in enumerate(zip((RISING, NEW, FALLING), chances, strict=True), start=16):
            text += pl.Series(["", f" It has a {term}."]).gather((self.draw(purpose, originals) < chance).astype(int))
        return _frame(patents, patent_abstract=text)

    def citations(self, patents: Numbers) -> pl.DataFrame:
        owner, place = self.repeat(patents, self.citing * (-np.log(1 - self.draw(20, patents))) ** 1.6)
        stray = self.draw(21, owner, place) < 0.15
        near = np.where(stray, (self.draw(22, owner, place) * owner).astype(np.int64), owner)
        field, rank = self.field[near], self.rank[near]
        back = self.favoured(rank - 1 - (150 * self.draw(23, owner, place) ** 1.5).astype(np.int64), 24, owner, place)
        inside = FIRST_ID + self.by_field[self.field_start[field] + np.maximum(back, 0)]
        cited = np.where(back >= 0, inside, FIRST_ID - 1 - field * 300 + back)
        return _frame(owner, citation_sequence=place, citation_patent_id=_labels("", cited))

    def inventors(self, patents: Numbers) -> pl.DataFrame:
        owner, place = self.repeat(patents, 1 - 2.0 * np.log(1 - self.draw(25, self.original(patents))))
        origin = self.original(owner)
        peer = (self.rank[origin] * 0.42 + 12 * self.draw(26, origin, place)).astype(int)
        person = self.favoured(peer, 27, origin, place) * self.fields + self.field[origin]
        names = {"disambig_inventor_name_first": "Invented", "disambig_inventor_name_last": _labels("Person ", person)}
        return _frame(owner, inventor_sequence=place, inventor_id=_labels("invented-", person), **names)

    def assignees(self, patents: Numbers) -> pl.DataFrame:
        firm = self.zipf(max(200, self.size / 20), 28, self.original(patents)) * 3 + self.field[patents] % 3
        names = {
            "disambig_assignee_organization": _labels("Invented Firm ", firm),
            **{f"disambig_assignee_individual_name_{part}": None for part in ("first", "last")},
        }
        return _frame(patents, assignee_sequence=0, assignee_id=_labels("firm-", firm), **names)

    def classifications(self, patents: Numbers) -> pl.DataFrame:
        owner, place = self.repeat(patents, 1 + 11 * self.draw(29, patents))
        subclass = pl.Series(list(TOPICS)).gather(self.field[owner] % len(TOPICS))
        codes = subclass + _labels("", self.field[owner] // len(TOPICS) + 1) + _labels("/", 10 + 2 * place)
        return _frame(owner, cpc_sequence=place, cpc_group=codes)


def _frame(owners: Numbers, **columns: Any) -> pl.DataFrame:
    return pl.DataFrame({"patent_id": _labels("", FIRST_ID + owners), **columns})


def _labels(prefix: str, numbers: Numbers) -> pl.Series:
    return prefix + pl.Series(numbers).cast(pl.String)
