import logging
import shutil

import pytest
from hypothesis import settings

from helpers import build_directly
from patent_atlas import Atlas

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def ingested(tmp_path_factory):
    """1,200 invented patents of 2013-2024. Tests may build further assets into it but must not change its input."""
    folder = tmp_path_factory.mktemp("synthetic")
    atlas = Atlas.init(folder, "synthetic", settings={"source": {"size": 1200, "span": 12}})
    build_directly(atlas, "families")
    return atlas


@pytest.fixture(scope="session")
def built(ingested):
    """The same project with every stage built."""
    build_directly(ingested, "search_index", "term_trends")
    return ingested


@pytest.fixture
def copy(built, tmp_path):
    """A copy of the built project, for a test to change."""
    return Atlas.open(shutil.copytree(built.root, tmp_path / "copy"))


@pytest.fixture(autouse=True)
def notes_reach_caplog():
    """The command line takes the logger over; each test gets it back as a library user has it."""
    log = logging.getLogger("patent_atlas")
    log.handlers, log.propagate = [], True
    log.setLevel(logging.INFO)
