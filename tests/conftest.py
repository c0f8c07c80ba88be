import os

import pytest
from hypothesis import settings

from tests.harness import Deck

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def scratch_home(tmp_path_factory, monkeypatch):
    """Nothing that runs in the tests' own process can reach the real HOME, deck or tmux."""
    home = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.startswith(("DOT_AGENT_DECK_", "XDG_", "TMUX")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("TMUX_TMPDIR", str(home))


@pytest.fixture
def deck(tmp_path_factory):
    deck = Deck(tmp_path_factory.mktemp("deck"))
    yield deck
    deck.close()
