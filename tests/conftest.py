import os
import signal
import tempfile

import pytest
from hypothesis import settings

from tests.harness import Deck

# A suite that is started in the background ignores SIGINT, and so would every program that it tests.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Most tests spend their time waiting for other processes."""
    return (os.cpu_count() or 1) + 1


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
def deck():
    # Not pytest's own directory: screens wrap and cut paths, so the length must not change from run to run.
    with tempfile.TemporaryDirectory(prefix="dad-test-", ignore_cleanup_errors=True) as root:
        deck = Deck(root)
        yield deck
        deck.close()
