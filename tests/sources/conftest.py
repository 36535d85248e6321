import pytest
from sources.publisher import Publisher


@pytest.fixture(autouse=True)
def no_real_key(monkeypatch):
    monkeypatch.delenv("USPTO_API_KEY", raising=False)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")


@pytest.fixture
def publisher():
    with Publisher() as running:
        yield running
