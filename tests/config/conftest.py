import pytest


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A scratch home with a deck's config directory, for what needs no daemon."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("DOT_AGENT_DECK_HOME", str(tmp_path))
    (tmp_path / "config").mkdir()
    return tmp_path
