import pytest

from tests.units.decks import Project
from tests.units.repos import ISOLATED, repository


@pytest.fixture(autouse=True)
def isolated_git(monkeypatch):
    for name, value in ISOLATED.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def repo(tmp_path):
    return repository(tmp_path / "app", {".gitignore": ".env\nbuild/\n__pycache__/\n"})


@pytest.fixture
def app(deck):
    return Project(deck)
