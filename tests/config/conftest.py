import os

import pytest


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A scratch home with a deck's config directory, for what needs no daemon."""
    for name in [name for name in os.environ if name.startswith(("DOT_AGENT_DECK_", "XDG_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("DOT_AGENT_DECK_HOME", str(tmp_path))
    (tmp_path / "config").mkdir()
    return tmp_path
