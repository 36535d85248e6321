import random
from datetime import date, timedelta

import polars as pl
import pytest

from helpers import build_directly
from patent_atlas import Atlas

_NOUNS = "valve rotor sensor gasket nozzle piston antenna battery pump lens filter magnet cable hinge spindle duct"
NOUNS = _NOUNS.split()


def invent(first=2012, last=2019, per_year=lambda year: 200, seed=0):
    """Weekly grants of many firms about the same things at the same rates."""
    draw = random.Random(seed)
    rows = []
    for year in range(first, last + 1):
        for number in range(per_year(year)):
            phrases = [f"{draw.choice(NOUNS)} {draw.choice(NOUNS)}" for _ in range(4)]
            rows.append(
                {
                    "id": f"d{year}-{number}",
                    "date": date(year, 1, 3) + timedelta(weeks=number * 52 // per_year(year)),
                    "text": "A {} has a {} and a {} in the {}.".format(*phrases),
                    "assignees": f"Firm {draw.randrange(150)}",
                    "inventors": f"Person {year} {number}",
                    "cpc": draw.choice(["F16K1/00", "H01M4/02"]),
                }
            )
    return rows


def plant(rows, phrase, chance, seed=1):
    """Add a sentence with the phrase to each row with the chance that the function gives it."""
    draw = random.Random(f"{phrase}{seed}")
    for row in rows:
        if draw.random() < chance(row):
            row["text"] += f" It has a {phrase}."
    return rows


def planted_rows():
    """A corpus that triples in size, with three true trends and four decoys."""
    rows = invent(per_year=lambda year: 120 + 35 * (year - 2012))
    plant(rows, "quantum teapot", lambda row: 0.01 + 0.1 * (row["date"].year >= 2017))
    plant(rows, "gravity zipper", lambda row: 0.12 * (row["date"].year >= 2018 and row["cpc"] == "H01M4/02"))
    plant(rows, "clockwork abacus", lambda row: 0.14 if row["date"].year < 2016 else 0.005)
    plant(rows, "steady lantern", lambda row: 0.1)
    plant(rows, "shared ladder", lambda row: 0.03)
    for number in range(30):
        copy = {"text": "A copied widget has a valve.", "inventors": "One Person", "assignees": f"Heir {number}"}
        rows.append({**rows[-1], **copy, "id": f"copy-{number}", "date": date(2019, 1, 3) + timedelta(weeks=number)})
    for number, row in enumerate(invent(2019, 2019, lambda year: 100, seed=5)):
        firm = ["Acme Corp.", "ACME CORPORATION", "Acme, Inc.", "The Acme Company"][number % 4]
        text = row["text"] + " It has a private gizmo and a shared ladder."
        rows.append({**row, "id": f"acme-{number}", "assignees": firm, "inventors": f"Staff {number}", "text": text})
    return rows


def build_table(folder, rows, **settings):
    atlas = Atlas.init(folder, "table", pl.DataFrame(rows), settings)
    dates = [row["date"].year for row in rows if row.get("date")] or [atlas.settings.corpus.first_year]
    build_directly(atlas, "term_trends", years=range(atlas.settings.corpus.first_year, max(dates) + 1))
    return atlas


@pytest.fixture(scope="session")
def corpora():
    """The functions above, for tests that make a corpus of their own."""
    return type("Corpora", (), {f.__name__: staticmethod(f) for f in (invent, plant, planted_rows, build_table)})


@pytest.fixture(scope="session")
def planted(tmp_path_factory):
    return build_table(tmp_path_factory.mktemp("planted") / "project", planted_rows())


@pytest.fixture
def of_texts(tmp_path):
    """Builds a project from a few texts of one day."""

    def build(texts, **terms):
        rows = [{"id": f"doc-{n:03}", "date": date(2020, 1, 7), "text": text} for n, text in enumerate(texts)]
        return build_table(tmp_path / "project", rows, terms=terms)

    return build
